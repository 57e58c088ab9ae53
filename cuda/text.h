/*
 * Lengths and parts of text in UTF-8 or in an encoding of one byte a character.
 */
#ifndef GPUJOIN_TEXT_H
#define GPUJOIN_TEXT_H

#include "program.h"

/* The bytes from `start` up to `end`. */
typedef struct TextPart
{
	uint32_t start;
	uint32_t end;
} TextPart;

INLINE bool
continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

INLINE uint32_t
next_character(const uint8_t *text, uint32_t at, uint32_t size, bool utf8)
{
	at++;
	while (utf8 && at < size && continues_character(text[at]))
		at++;
	return at;
}

INLINE uint32_t
text_length(const Bytes *text, bool utf8)
{
	uint32_t length = text->size;

	for (uint32_t at = 0; utf8 && at < text->size; at++)
		length -= continues_character(bytes_data(text)[at]);
	return length;
}

/* Stops at the end of the text, and stays put for a negative count. */
INLINE uint32_t
text_skip(const Bytes *text, uint32_t at, int64_t characters, bool utf8)
{
	if (!utf8)
		return (uint32_t) LESSER(at + GREATER(characters, 0), (int64_t) text->size);
	for (; characters > 0 && at < text->size; characters--)
		at = next_character(bytes_data(text), at, text->size, true);
	return at;
}

INLINE bool
text_has_at(const Bytes *text, uint32_t start, const Bytes *wanted)
{
	if (wanted->size > text->size - start)
		return false;
	for (uint32_t at = 0; at < wanted->size; at++)
		if (bytes_data(text)[start + at] != bytes_data(wanted)[at])
			return false;
	return true;
}

/* Finds a field, from 1 up. Returns how many it went through, which is all for one that is absent.
 */
INLINE int64_t
text_find_field(const Bytes *text, const Bytes *delimiter, int64_t wanted, TextPart *part)
{
	int64_t field = 1;

	part->start = 0;
	for (part->end = 0; part->end < text->size;)
		if (delimiter->size == 0 || !text_has_at(text, part->end, delimiter))
			part->end++;
		else if (field == wanted)
			break;
		else
		{
			part->start = part->end += delimiter->size;
			field++;
		}
	if (field != wanted)
		part->start = part->end;
	return field;
}

/* A delimiter can overlap itself, so even a field that counts from the end is found from the start.
 */
INLINE void
text_split(const Bytes *text, const Bytes *delimiter, int64_t field, TextPart *part)
{
	int64_t fields = text_find_field(text, delimiter, field, part);

	if (field < 0)
		text_find_field(text, delimiter, fields + field + 1, part);
}

/* Finds the part that an operation keeps. `b` and `c` are its other arguments, if it has them. */
INLINE bool
text_find_part(int code, bool utf8, const Bytes *text, int64_t b, int64_t c, TextPart *part)
{
	part->start = 0;
	part->end = text->size;
	switch (code)
	{
		case OP_SUBSTRING:
			part->start = text_skip(text, 0, b - 1, utf8);
			part->end = text_skip(text, part->start, b + c - GREATER(b, 1), utf8);
			return c >= 0;
		case OP_SUFFIX:
			part->start = text_skip(text, 0, b - 1, utf8);
			return true;
		case OP_LEFT:
			part->end = text_skip(text, 0, b < 0 ? text_length(text, utf8) + b : b, utf8);
			return true;
		case OP_RIGHT:
			part->start = text_skip(text, 0, b < 0 ? -b : text_length(text, utf8) - b, utf8);
			return b != INT32_MIN;
		case OP_SPLIT_PART:
			text_split(text, value_bytes(word_value(b)), c, part);
			return c != 0;
		default:
			while (part->end > 0 && bytes_data(text)[part->end - 1] == ' ')
				part->end--;
			return true;
	}
}

/* Returns the text itself if the part is all of it, a copy in `space`, or NULL if it is too long.
 */
INLINE const Bytes *
text_take_part(const Bytes *text, TextPart part, uint64_t *space)
{
	Bytes *copy = (Bytes *) space;
	uint32_t size = part.end - part.start;

	if (size == text->size)
		return text;
	if (bytes_words(size) > SHORT_STRING_WORDS)
		return NULL;
	space[bytes_words(size) - 1] = 0;
	copy->size = size;
	for (uint32_t at = 0; at < size; at++)
		((uint8_t *) (copy + 1))[at] = bytes_data(text)[part.start + at];
	bytes_seal(copy);
	return copy;
}

#endif
