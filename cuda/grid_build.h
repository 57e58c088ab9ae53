/*
 * Filling a tree's grid: each cell walks the tree as a row of its own size would.
 */
#ifndef GPUJOIN_GRID_BUILD_H
#define GPUJOIN_GRID_BUILD_H

#include "block.h"
#include "grid.h"

/* Where a single place reaches more sets than this, smaller cells would be crowded too. */
#define MOST_SETS_TO_SPLIT 4

/* Of a row that covers so many places from the corner. */
INLINE Reaches
reaches_of_square(const Grid *grid, int reaches, const uint64_t *corner, uint64_t skipped,
				  uint64_t side)
{
	Reaches square = {{0}, reaches};

	for (int axis = 0; axis < reaches / 2; axis++)
	{
		uint64_t place = corner[axis] + skipped;

		square.of[2 * axis] = axis_least_from(grid->axes + axis, place);
		square.of[2 * axis + 1] = ~axis_most_before(grid->axes + axis, place + side);
	}
	return square;
}

/* Lists the sets that are reached among the positions, or else makes the cell a crowded one. */
INLINE void
cell_fill(GridCell *cell, const JoinTable *table, Reaches reaches, uint32_t first, uint32_t end)
{
	Walk walk = walk_begin(first, end);
	uint32_t count = 0;

	for (int step = 0; step < MOST_WALK_STEPS && count <= CELL_SETS; step++)
	{
		walk_test(&walk, table, reaches, first, end);
		if ((walk.pending & ALL_SIBLINGS) != 0 && count++ < CELL_SETS)
			cell->sets[count - 1] = walk.node;
		if (count > CELL_SETS)
			break;
		walk.pending &= ~(uint64_t) ALL_SIBLINGS;
		if (!walk_enter(&walk))
		{
			cell->set_count = count;
			return;
		}
	}
	walk_end(walk, true, &first, &end);
	cell->crowd.first = count > 0 ? cell->sets[0] : first;
	cell->crowd.end = end;
	cell->set_count = CELL_CROWDED;
}

/* Where the cell lies, and the positions that it can reach. */
INLINE GridSplit
cell_extent(const GridBuild *build, int reaches, uint32_t index, uint64_t side)
{
	const Grid *grid = &build->table.tree.grid;
	GridSplit extent = {{0, 0}, 0, build->table.rows};
	uint32_t rest = index;

	if (index >= build->top_cells)
	{
		extent = build->splits[(index - build->top_cells) / CELL_PARTS];
		rest = (index - build->top_cells) % CELL_PARTS;
	}
	for (int axis = reaches / 2 - 1; axis >= 0; axis--)
	{
		uint32_t columns =
			index >= build->top_cells ? 1u << split_bits(reaches) : axis_columns(grid->axes + axis);

		extent.corner[axis] += rest % columns * side;
		rest /= columns;
	}
	return extent;
}

INLINE void
fill_cell(const GridBuild *build, int reaches, uint32_t index)
{
	const JoinTable *table = &build->table;
	const Grid *grid = &table->tree.grid;
	uint64_t side = (uint64_t) 1 << (PLACE_FRACTION_BITS - build->depth * split_bits(reaches));
	GridSplit extent = cell_extent(build, reaches, index, side);
	GridCell *cell = grid->cells + index;
	GridCell centre;
	uint32_t split;

	cell_fill(cell, table, reaches_of_square(grid, reaches, extent.corner, 0, side), extent.first,
			  extent.end);
	if (cell_is_listed(cell) || READ_FRESH(uint32_t, build->splits_wanted) >= build->most_splits)
		return;
	extent.first = cell->crowd.first;
	extent.end = cell->crowd.end;
	cell_fill(&centre, table, reaches_of_square(grid, reaches, extent.corner, side / 2, 1),
			  extent.first, extent.end);
	if (centre.set_count > MOST_SETS_TO_SPLIT ||
		(split = atomic_add32(build->splits_wanted, 1)) >= build->most_splits)
		return;
	build->splits[split] = extent;
	cell->crowd.first_part = build->top_cells + split * CELL_PARTS;
	cell->set_count = CELL_SPLIT;
}

/* The threads share nothing, but as a kernel of its own it takes no register from the others. */
INLINE void
grid_fill_cells(const GridBuild *build, uint32_t block)
{
	uint32_t first = build->first_cell + block * CELLS_A_BLOCK;

	FOR_THREADS(at, LESSER(build->end_cell - first, CELLS_A_BLOCK))
		if (build->table.tree.reaches == 2)
			fill_cell(build, 2, first + at);
		else
			fill_cell(build, MOST_REACHES, first + at);
}

#endif
