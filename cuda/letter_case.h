/*
 * Changes the case of ASCII letters. What becomes of any other character depends on the collation.
 */
#ifndef GPUJOIN_LETTER_CASE_H
#define GPUJOIN_LETTER_CASE_H

#include "program.h"

#define EACH_BYTE ((uint64_t) 0x0101010101010101)
#define HIGH_BITS (0x80 * EACH_BYTE)
#define LETTERS 26

/* Eight bytes at once, as an operation's TEXT_* flags say. */
INLINE uint64_t
word_in_case(uint64_t word, int flags)
{
	uint64_t first = flags & TEXT_TO_LOWER ? 'A' : 'a';
	uint64_t low_bits = word & ~HIGH_BITS;
	/* A sum has its high bit on if the byte has reached the first letter, or passed the last. */
	uint64_t reached = low_bits + (0x80 - first) * EACH_BYTE;
	uint64_t passed = low_bits + (0x80 - first - LETTERS) * EACH_BYTE;

	return flags & TEXT_CHANGES_CASE ? word ^ (reached & ~passed & ~word & HIGH_BITS) >> 2 : word;
}

/* Whether the device knows what a change of case does to the text. */
INLINE bool
case_is_known(const Bytes *text, int flags)
{
	uint64_t all = 0;

	for (uint32_t word = 1; (flags & TEXT_ASCII_ONLY) && word < bytes_words(text->size); word++)
		all |= ((const uint64_t *) text)[word];
	return (all & HIGH_BITS) == 0;
}

/* Returns the text itself if nothing changes, a copy in `space`, or NULL if that is too long. */
INLINE const Bytes *
text_in_case(const Bytes *text, int flags, uint64_t *space)
{
	const uint64_t *words = (const uint64_t *) text;
	uint32_t count = bytes_words(text->size);
	bool changes = false;

	for (uint32_t word = 1; word < count && !changes; word++)
		changes = word_in_case(words[word], flags) != words[word];
	if (!changes)
		return text;
	if (count > SHORT_STRING_WORDS)
		return NULL;
	for (uint32_t word = 1; word < count; word++)
		space[word] = word_in_case(words[word], flags);
	((Bytes *) space)->size = text->size;
	bytes_seal((Bytes *) space);
	return (const Bytes *) space;
}

#endif
