/*
 * LIKE, for text in UTF-8 or in an encoding of one byte a character.
 */
#ifndef GPUJOIN_LIKE_H
#define GPUJOIN_LIKE_H

#include "text.h"

/*
 * The string is followed by `spaces`. The pattern does not end in its escape character. Only the
 * last % is ever retried, and each retry starts further into the text, so the loop ends.
 */
INLINE bool
like_matches_padded(const Bytes *string, uint32_t spaces, const Bytes *wanted, bool utf8)
{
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
				 pattern[step + escaped] == (spaces == 0 || at < size ? text[at] : ' '))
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
	return like_matches_padded(string, 0, wanted, utf8);
}

#endif
