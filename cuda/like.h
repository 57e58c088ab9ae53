/*
 * LIKE, for text in UTF-8 or in an encoding of one byte a character.
 */
#ifndef GPUJOIN_LIKE_H
#define GPUJOIN_LIKE_H

#include "letter_case.h"
#include "text.h"
#include "tile.h"

INLINE bool
is_literal(const uint8_t *pattern, uint32_t step, uint32_t steps)
{
	return step < steps && pattern[step] != '%' && pattern[step] != '_' && pattern[step] != '\\';
}

/*
 * Skips, a word at a time, the places where the pattern's next two bytes cannot start. In UTF-8 a
 * character's first byte occurs nowhere else in one.
 */
INLINE uint32_t
skip_to_literal(const Bytes *string, uint32_t at, const uint8_t *pattern, uint32_t step,
				uint32_t steps, int flags)
{
	const uint64_t *words = (const uint64_t *) bytes_data(string);
	const uint64_t low_bits = 0x7f * EACH_BYTE;
	bool has_second = is_literal(pattern, step + 1, steps) && pattern[step + 1] != ' ';
	uint64_t first = pattern[step] * EACH_BYTE;
	uint64_t second = has_second ? pattern[step + 1] * EACH_BYTE : 0;

	for (; at < string->size; at += 8 - at % 8)
	{
		uint64_t word = word_in_case(words[at / 8], flags);
		uint64_t differing = (word ^ first) | (has_second ? (word ^ second) >> 8 : 0);
		uint64_t starts =
			~(((differing & low_bits) + low_bits) | differing | low_bits) >> at % 8 * 8;

		if (starts != 0)
			return LESSER(at + lowest_bit(starts) / 8, string->size);
	}
	return string->size;
}

/*
 * The string is followed by `spaces`, and changes case if the flags say so. The pattern does not
 * end in its escape character. Only the last % is ever retried, and each retry starts further into
 * the text, so the loop ends.
 */
INLINE bool
like_matches_altered(const Bytes *string, uint32_t spaces, const Bytes *wanted, int flags)
{
	bool utf8 = flags & TEXT_UTF8;
	const uint8_t *text = bytes_data(string);
	const uint8_t *pattern = bytes_data(wanted);
	uint32_t size = string->size;
	uint32_t steps = wanted->size;
	uint32_t at = 0;
	uint32_t step = 0;
	uint32_t retry_at = 0;
	uint32_t retry_step = 0; /* just after the last %, or 0 */

	while (at < size + spaces)
	{
		uint8_t symbol = step < steps ? pattern[step] : 0;
		bool escaped = symbol == '\\';

		if (step == retry_step && step > 0 && at < size && is_literal(pattern, step, steps) &&
			(at = retry_at = skip_to_literal(string, at, pattern, step, steps, flags)) ==
				size + spaces)
			return false;
		if (symbol == '%')
		{
			if (++step == steps)
				return true;
			retry_step = step;
			retry_at = at;
		}
		else if (symbol == '_')
		{
			step++;
			at = next_character(text, at, size, utf8);
		}
		else if (step < steps &&
				 pattern[step + escaped] ==
					 (spaces == 0 || at < size ? word_in_case(text[at], flags) : ' '))
		{
			step += 1 + escaped;
			at++;
		}
		else if (retry_step == 0)
			return false;
		else
		{
			step = retry_step;
			at = retry_at = next_character(text, retry_at, size, utf8);
		}
	}
	while (step < steps && pattern[step] == '%')
		step++;
	return step == steps;
}

OUTLINE bool
like_matches(const Bytes *string, const Bytes *wanted, bool utf8)
{
	return like_matches_altered(string, 0, wanted, utf8 ? TEXT_UTF8 : 0);
}

#endif
