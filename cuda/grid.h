/*
 * The grid over a tree, which spares a small row its walk.
 *
 * Each pair of reaches is an interval on one axis. A cell lists the sets of sibling leaves that a
 * row inside it could reach. If those are too many it has parts, or else at least narrows the walk.
 * A row that lies across cells walks as if there were no grid.
 */
#ifndef GPUJOIN_GRID_H
#define GPUJOIN_GRID_H

#include "grid_axis.h"
#include "walk.h"

/* The leaves of fewer stay in a near cache. */
#define LEAST_ROWS_TO_PREFETCH 8192

typedef struct GridSpot
{
	uint32_t cell;		   /* or NO_ROW */
	uint32_t fractions[2]; /* of the row's lower corner, within that cell */
	uint32_t spread;	   /* the bits in which those of its upper corner differ */
} GridSpot;

INLINE GridSpot
grid_locate(const Grid *grid, Reaches reaches)
{
	GridSpot spot = {0, {0, 0}, 0};
	uint64_t spread = 0;

	for (int axis = 0; axis < reaches.count / 2; axis++)
	{
		uint64_t low = axis_place(grid->axes + axis, reaches.of[2 * axis]);

		spread |= low ^ axis_place(grid->axes + axis, ~reaches.of[2 * axis + 1]);
		spot.cell =
			spot.cell * axis_columns(grid->axes + axis) + (uint32_t) (low >> PLACE_FRACTION_BITS);
		spot.fractions[axis] = (uint32_t) low;
	}
	spot.cell = spread >> PLACE_FRACTION_BITS == 0 ? spot.cell : NO_ROW;
	spot.spread = (uint32_t) spread;
	return spot;
}

/* The smallest cell that holds the whole row. */
INLINE uint32_t
grid_descend(const Grid *grid, int reaches, GridSpot spot)
{
	int bits = split_bits(reaches);

	for (int shift = PLACE_FRACTION_BITS - bits; shift >= 0; shift -= bits)
	{
		const GridCell *cell = grid->cells + spot.cell;
		uint32_t part = 0;

		if (cell->set_count != CELL_SPLIT || spot.spread >> shift != 0)
			break;
		for (int axis = 0; axis < reaches / 2; axis++)
			part = part << bits | (spot.fractions[axis] >> shift & ((1u << bits) - 1));
		spot.cell = cell->crowd.first_part + part;
	}
	return spot.cell;
}

INLINE bool
cell_is_listed(const GridCell *cell)
{
	return cell->set_count <= CELL_SETS;
}

INLINE void
cell_prefetch_leaves(const JoinTable *table, int reaches, const GridCell *cell)
{
	if (table->rows < LEAST_ROWS_TO_PREFETCH || !cell_is_listed(cell))
		return;
	for (uint32_t set = 0; set < cell->set_count; set++)
		for (int at = 0; at < reaches; at += 2)
			prefetch_line(tree_siblings(&table->tree, reaches, table->rows, 0, cell->sets[set]) +
						  at);
}

/* A bit for each leaf of the cell's sets that is within reach. */
INLINE uint32_t
cell_leaves_reached(const JoinTable *table, const GridCell *cell, Reaches reaches)
{
	uint32_t reached = 0;

	for (uint32_t set = 0; set < cell->set_count; set++)
	{
		uint32_t existing = (1u << LESSER(table->rows - cell->sets[set], TREE_FAN)) - 1;

		reached |= (existing & siblings_reached(table, reaches, 0, cell->sets[set]))
				   << TREE_FAN * set;
	}
	return reached;
}

INLINE uint32_t
cell_position(const GridCell *cell, uint32_t bit)
{
	return cell->sets[bit / TREE_FAN] + bit % TREE_FAN;
}

#endif
