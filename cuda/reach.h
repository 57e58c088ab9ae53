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
reach_of_end(int flags, int64_t end)
{
	return ((flags & REACH_GREATER) != 0) == ((flags & REACH_INNER) != 0) ? end : ~end;
}

/* The flags of a figure's other reaches follow from those of its first. */
INLINE int
flags_of_side(int first_flags, int side)
{
	return first_flags ^ (side % 2 == 1 ? REACH_GREATER : 0) ^ (side >= 2 ? REACH_SECOND_AXIS : 0);
}

INLINE Figure
figure_for_reaches(int flags, int subject, Value value)
{
	Figure figure = figure_read(subject, value_bytes(value));

	if (flags & REACH_ROUNDED)
		figure_round_box(&figure);
	return figure;
}

INLINE int64_t
reach_of_figure(int flags, int subject, const Figure *figure, double margin)
{
	double side = figure_side(subject, figure, (flags & REACH_SECOND_AXIS) != 0,
							  (flags & REACH_GREATER) != 0, margin + LEAST_DISTANCE);

	if (figure->kind == FIGURE_UNKNOWN || !margin_is_sane(margin))
		return reach_of_unknown(flags);
	if (figure->kind == FIGURE_EMPTY)
		return ~reach_of_unknown(flags);
	/* It is not NaN, and the addition makes -0 into 0. */
	return reach_of_end(flags, float_rank(float_bits(side + 0.0)));
}

INLINE int64_t
reach_of(const Op *op, int subject, Value value, double margin)
{
	Figure figure;

	if (subject == SUBJECT_SCALAR)
		return reach_of_end(op->flag, scalar_rank(op->kind, value));
	if (subject == SUBJECT_NETWORK)
		return reach_of_end(op->flag,
							network_end(value_bytes(value), (op->flag & REACH_GREATER) != 0));
	figure = figure_for_reaches(op->flag, subject, value);
	return op->flag & REACH_SPACE ? figure.space
								  : reach_of_figure(op->flag, subject, &figure, margin);
}

#endif
