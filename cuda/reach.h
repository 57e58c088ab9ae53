/*
 * A reach is one end of a value, as a word. A pair can match only if each reach of its outer row is
 * at most that of its inner row; an inequality that points the other way inverts both. Values that
 * differ may share a word, which only makes more candidates.
 *
 * The backend uses this too, for the values that it has to compute.
 */
#ifndef GPUJOIN_REACH_H
#define GPUJOIN_REACH_H

#include "geography.h"
#include "network.h"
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

/* The ends of each axis. Unless its kind is unknown or empty, they are not NaN. */
typedef struct ReachBox
{
	double ends[2][2];
	int kind;
} ReachBox;

INLINE Figure
figure_of_value(int subject, Value value)
{
	return subject == SUBJECT_GEOGRAPHY ? geography_read(value_bytes(value))
										: figure_read(subject, value_bytes(value));
}

INLINE ReachBox
reach_box(int flags, int subject, Value value, double margin)
{
	Figure figure = figure_of_value(subject, value);
	bool is_geography = subject == SUBJECT_GEOGRAPHY;
	ReachBox box;

	if (flags & REACH_ROUNDED)
		figure_round_box(&figure);
	if (is_geography)
		geography_widen(&figure, margin);
	for (int axis = 0; axis < 2; axis++)
		for (int end = 0; end < 2; end++)
			box.ends[axis][end] =
				is_geography ? (end == 1 ? figure.high : figure.low)[axis]
							 : figure_side(subject, &figure, axis, end, margin + LEAST_DISTANCE);
	box.kind = margin_is_sane(is_geography ? fabs(margin) : margin) ? figure.kind : FIGURE_UNKNOWN;
	return box;
}

INLINE int64_t
reach_of_box(int flags, ReachBox box)
{
	bool is_second = (flags & REACH_SECOND_AXIS) != 0;
	double end = flags & REACH_GREATER ? (is_second ? box.ends[1][1] : box.ends[0][1])
									   : (is_second ? box.ends[1][0] : box.ends[0][0]);

	if (box.kind == FIGURE_UNKNOWN || box.kind == FIGURE_EMPTY)
		return box.kind == FIGURE_UNKNOWN ? reach_of_unknown(flags) : ~reach_of_unknown(flags);
	/* The addition makes -0 into 0. */
	return reach_of_end(flags, float_rank(float_bits(end + 0.0)));
}

/* Any but a side of a box. */
INLINE int64_t
reach_of_value(const Op *op, int subject, Value value)
{
	if (subject == SUBJECT_SCALAR)
		return reach_of_end(op->flag, scalar_rank(op->kind, value));
	if (subject == SUBJECT_NETWORK)
		return reach_of_end(op->flag,
							network_end(value_bytes(value), (op->flag & REACH_GREATER) != 0));
	return figure_space(subject, bytes_data(value_bytes(value)));
}

INLINE bool
reach_is_of_box(const Op *op)
{
	return op->constant.low >= SUBJECT_POINT && (op->flag & REACH_SPACE) == 0;
}

#endif
