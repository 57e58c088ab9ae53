/*
 * An axis of a tree's grid. It maps a word to a place: a column, and a fraction of that column.
 *
 * The map keeps the order of all words, whatever they stand for, and only scales by powers of two.
 * So the words that fall in a cell have bounds that no rounding can break.
 */
#ifndef GPUJOIN_GRID_AXIS_H
#define GPUJOIN_GRID_AXIS_H

#include "launch.h"

#define PLACE_FRACTION_BITS 32

/* The keys of floats crowd away from zero, so those become evenly spaced integers first. */
INLINE uint64_t
axis_integer(const GridAxis *axis, int64_t word)
{
	return (uint64_t) (axis->scale != 0 ? (int64_t) (bits_float(float_rank(word)) * axis->scale)
										: word);
}

INLINE uint64_t
axis_place(const GridAxis *axis, int64_t word)
{
	int64_t within = LESSER(GREATER(word, axis->least), axis->most);

	return (axis_integer(axis, within) - axis->origin) << axis->widening >> axis->narrowing;
}

/* The least integer at or after a place. */
INLINE int64_t
axis_integer_at(const GridAxis *axis, uint64_t place)
{
	return (int64_t) (axis->origin + (((place << axis->narrowing) - 1) >> axis->widening) + 1);
}

/* No word at or after the place is less than this. */
INLINE int64_t
axis_least_from(const GridAxis *axis, uint64_t place)
{
	if (place == 0 || place > axis->last_place)
		return place == 0 ? INT64_MIN : INT64_MAX;
	if (axis->scale == 0)
		return axis_integer_at(axis, place);
	return float_rank(float_bits((double) (axis_integer_at(axis, place) - 1) / axis->scale));
}

/* No word before the place is greater than this. */
INLINE int64_t
axis_most_before(const GridAxis *axis, uint64_t place)
{
	if (place > axis->last_place)
		return INT64_MAX;
	if (axis->scale == 0)
		return axis_integer_at(axis, place) - 1;
	return float_rank(float_bits((double) axis_integer_at(axis, place) / axis->scale));
}

INLINE uint32_t
axis_columns(const GridAxis *axis)
{
	return (uint32_t) (axis->last_place >> PLACE_FRACTION_BITS) + 1;
}

/* The bits of each axis's fraction that choose among the parts of a cell. */
INLINE int
split_bits(int reaches)
{
	return CELL_PART_BITS / (reaches / 2);
}

#endif
