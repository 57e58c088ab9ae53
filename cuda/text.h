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
text_starts_with(const Bytes *text, const Bytes *prefix)
{
	if (prefix->size > text->size)
		return false;
	for (uint32_t at = 0; at < prefix->size; at++)
		if (bytes_data(text)[at] != bytes_data(prefix)[at])
			return false;
	return true;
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
