/*
 * A reach is one end of a value, as a word. A pair can match only if each reach of its outer row is
 * at most that of its inner row; an inequality that points the other way inverts both. Values that
 * differ may share a word, which only makes more candidates.
 *
 * The backend uses this too, for the values that it has to compute.
 */
#ifndef GPUJOIN_REACH_H
#define GPUJOIN_REACH_H

#include "network.h"
#include "spatial.h"
#include "tile.h"

#define DECIMAL_RANK_BITS 56

/* Like a float: the leading bits, after a count of those that were dropped. */
INLINE int64_t
decimal_rank(Wide decimal)
{
	Value size = decimal_value(decimal < 0 ? ~decimal : decimal);
	int bits = size.high != 0 ? 128 - leading_zeros(size.high) : 64 - leading_zeros(size.low);
	int64_t dropped = GREATER(bits - DECIMAL_RANK_BITS, 0);
	int64_t rank =
		(dropped << (DECIMAL_RANK_BITS - 1)) + (int64_t) (value_decimal(size) >> dropped);

	return decimal < 0 ? ~rank : rank;
}

INLINE int64_t
scalar_rank(int kind, Value value)
{
	uint64_t prefix = 0;

	if (kind != VALUE_BYTES)
		return kind == VALUE_WORD	 ? value.low
			   : kind == VALUE_FLOAT ? float_key(value.low)
									 : decimal_rank(value_decimal(value));
	for (uint32_t at = 0; at < sizeof(prefix); at++)
		prefix =
			prefix << 8 | (at < value_bytes(value)->size ? bytes_data(value_bytes(value))[at] : 0);
	return (int64_t) (prefix ^ SIGN_BIT);
}

/* For a value that could be anything. */
INLINE int64_t
reach_of_unknown(int flags)
{
	return flags & REACH_INNER ? INT64_MAX : INT64_MIN;
}

INLINE int64_t
reach_of(const Op *op, int subject, Value value, double margin)
{
	bool upper = (op->flag & REACH_GREATER) != 0;
	int64_t end;

	if (subject == SUBJECT_SCALAR)
		end = scalar_rank(op->kind, value);
	else if (subject == SUBJECT_NETWORK)
		end = network_end(value_bytes(value), upper);
	else
	{
		Figure figure = figure_read(subject, value_bytes(value));

		if (op->flag & REACH_SPACE)
			return figure.space;
		if (figure.kind == FIGURE_UNKNOWN || !margin_is_sane(margin))
			return reach_of_unknown(op->flag);
		if (figure.kind == FIGURE_EMPTY)
			return ~reach_of_unknown(op->flag);
		if (op->flag & REACH_ROUNDED)
			figure_round_box(&figure);
		end =
			float_key(float_bits(figure_side(subject, &figure, (op->flag & REACH_SECOND_AXIS) != 0,
											 upper, margin + LEAST_DISTANCE)));
	}
	return upper == ((op->flag & REACH_INNER) != 0) ? end : ~end;
}

#endif
