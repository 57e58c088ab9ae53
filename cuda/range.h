/*
 * The bounds of a range as decimals, so that its operators are plain comparisons.
 *
 * A value counts double, which leaves the odd numbers for exclusive bounds. An empty range starts
 * after every other and ends before it: it overlaps none, and all contain it.
 */
#ifndef GPUJOIN_RANGE_H
#define GPUJOIN_RANGE_H

#include "numeric.h"
#include "program.h"

#define RANGE_VALUE_BITS 122
#define RANGE_INFINITY ((Wide) 1 << (RANGE_VALUE_BITS + 2))
#define RANGE_EMPTY_START (RANGE_INFINITY + 1)

/* The last byte of a stored range. It starts with its type, and has its finite bounds between. */
#define STORED_EMPTY 1
#define STORED_LOWER_INCLUSIVE 2
#define STORED_UPPER_INCLUSIVE 4
#define STORED_LOWER_INFINITE 8
#define STORED_UPPER_INFINITE 16

INLINE bool
range_element(Wide value, Wide *doubled)
{
	*doubled = (Wide) ((UnsignedWide) value << 1);
	return decimal_fits(value, RANGE_VALUE_BITS);
}

/* Finds the digits of the numeric at an offset, and returns the offset after it. */
INLINE uint32_t
stored_numeric(const uint8_t *data, uint32_t at, uint32_t *digits)
{
	/* An odd byte is a whole header. One of four bytes is aligned, after zeros. */
	if (data[at] % 2 == 1)
	{
		*digits = at + 1;
		return at + data[at] / 2;
	}
	at = ROUND_UP(at, 4);
	*digits = at + 4;
	return at + *(const uint32_t *) (data + at) / 4;
}

/* Elements have this size, or are numerics if it is 0. Fails for one that does not fit. */
INLINE bool
range_bound(const Bytes *range, int size, bool upper, Wide *bound)
{
	const uint8_t *data = bytes_data(range);
	const uint32_t *words = (const uint32_t *) data + 1;
	int flags = data[range->size - 1];
	bool is_second = upper && (flags & STORED_LOWER_INFINITE) == 0;
	Wide value;

	if (flags & (STORED_EMPTY | (upper ? STORED_UPPER_INFINITE : STORED_LOWER_INFINITE)))
	{
		*bound = flags & STORED_EMPTY ? -RANGE_EMPTY_START : RANGE_INFINITY;
		*bound = upper ? *bound : -*bound;
		return true;
	}
	if (size == 0)
	{
		uint32_t digits;
		uint32_t end = stored_numeric(data, sizeof(uint32_t), &digits);

		if (is_second)
			end = stored_numeric(data, end, &digits);
		if (!disk_to_decimal(data + digits, end - digits, RANGE_SCALE, &value))
			return false;
	}
	else if (size == sizeof(int32_t))
		value = (int32_t) words[is_second];
	else
		value = (int64_t) ((uint64_t) words[2 * is_second + 1] << 32 | words[2 * is_second]);
	if (!range_element(value, bound))
		return false;
	if ((flags & (upper ? STORED_UPPER_INCLUSIVE : STORED_LOWER_INCLUSIVE)) == 0)
		*bound += upper ? -1 : 1;
	return true;
}

/*
 * One bound of a range that is made of two doubled elements, or infinities. A discrete range is
 * brought to the form [), which fails unless an element that moves is below `limit` in size.
 */
INLINE bool
range_make_bound(int flags, int64_t limit, Wide lower, Wide upper, Wide *bound)
{
	bool lower_is_open = lower != -RANGE_INFINITY && (flags & MAKE_LOWER_INCLUSIVE) == 0;
	bool upper_is_open = upper != RANGE_INFINITY && (flags & MAKE_UPPER_INCLUSIVE) == 0;
	bool upper_moves = limit > 0 && upper != RANGE_INFINITY && !upper_is_open;

	if (lower > upper || (upper_moves && decimal_size(upper) / 2 >= (UnsignedWide) limit) ||
		(limit > 0 && lower_is_open && decimal_size(lower) / 2 >= (UnsignedWide) limit))
		return false;
	lower += !lower_is_open ? 0 : limit > 0 ? 2 : 1;
	upper += upper_moves - upper_is_open;
	if (lower > upper)
		upper = -(lower = RANGE_EMPTY_START);
	*bound = flags & MAKE_UPPER ? upper : lower;
	return true;
}

#endif
