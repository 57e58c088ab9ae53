/*
 * A GiST depth. A row's candidates are still a range of positions in the table's list, and the tree
 * or its grid only moves the row's cursor past those that it cannot reach.
 */
#ifndef GPUJOIN_TREE_H
#define GPUJOIN_TREE_H

#include "grid.h"
#include "table.h"

/* A row that has had this many candidates is worth a whole warp. */
#define MANY_TREE_CANDIDATES 256
/* Most morsels of an offer will be empty, so the row must first have tried this share of them. */
#define LEAST_TRIED_SHARE 256

INLINE int64_t
row_reach(const Warp *warp, int at, int i)
{
	return (int64_t) ((uint64_t) warp->slots[SLOT_REACHES + 2 * at + 1][i] << 32 |
					  warp->slots[SLOT_REACHES + 2 * at][i]);
}

INLINE Reaches
row_reaches(const Warp *warp, int count, int i)
{
	Reaches reaches = {{0}, count};

	for (int at = 0; at < count; at++)
		reaches.of[at] = row_reach(warp, at, i);
	return reaches;
}

/* All rows take each step together, so that their waits for memory overlap. */
INLINE void
walk_tile(const JoinTable *shared_table, int reaches, Warp *warp, const uint8_t *flags, int count)
{
	const JoinTable table = *shared_table;
	uint32_t *cursors = warp->slots[SLOT_CURSOR];
	uint32_t *ends = warp->slots[SLOT_END];
	FLAG_ARRAY uint8_t walking[ITEMS];
	Walk walks[ITEMS];
	Selection selection;

	FOR_ITEMS(i, count)
	{
		walking[i] = flags[i];
		walks[i] = walk_begin(cursors[i], ends[i]);
	}
	for (int step = 0; step < MOST_WALK_STEPS; step++)
	{
		tile_select(&selection, walking, count);
		if (selection.count == 0)
			break;
		FOR_SELECTED(i, rank, &selection)
		{
			walk_test(&walks[i], &table, row_reaches(warp, reaches, i), cursors[i], ends[i]);
			walking[i] = walk_enter(&walks[i]);
		}
	}
	FOR_ITEMS(i, count)
		if (flags[i])
			walk_end(walks[i], walking[i], &cursors[i], &ends[i]);
}

/* Moves the flagged rows, whose cursors are before their ends, to their next candidates or ends. */
OUTLINE void
tree_walk(const JoinTable *table, Warp *warp, uint8_t *flags, int count)
{
	if (table->tree.reaches == 2)
		walk_tile(table, 2, warp, flags, count);
	else
		walk_tile(table, MOST_REACHES, warp, flags, count);
}

/* The same for the one row that every item holds. Returns its cursor. */
INLINE uint32_t
tree_walk_row(const JoinTable *table, Warp *warp, uint32_t cursor, uint32_t *end)
{
	FLAG_ARRAY uint8_t flags[ITEMS];

	FOR_ITEMS(i, 1)
		flags[i] = i == 0;
	warp->slots[SLOT_CURSOR][0] = cursor;
	warp->slots[SLOT_END][0] = *end;
	tree_walk(table, warp, flags, 1);
	*end = warp->slots[SLOT_END][0];
	return warp->slots[SLOT_CURSOR][0];
}

/* Puts a row at the first candidate that its cell lists. Returns false if it must walk instead. */
INLINE bool
enter_cell(const JoinTable *table, int reaches, Warp *warp, int i)
{
	const GridCell *cell = table->tree.grid.cells + warp->slots[SLOT_CELL][i];
	uint32_t listed;

	if (!cell_is_listed(cell))
	{
		warp->slots[SLOT_CURSOR][i] = cell->crowd.first;
		warp->slots[SLOT_END][i] = cell->crowd.end;
		return false;
	}
	listed = cell_leaves_reached(table, cell, row_reaches(warp, reaches, i));
	warp->slots[SLOT_LISTED][i] = listed;
	warp->slots[SLOT_CURSOR][i] = listed != 0 ? cell_position(cell, lowest_bit(listed)) : 0;
	warp->slots[SLOT_END][i] =
		listed != 0 ? cell_position(cell, 63 - leading_zeros(listed)) + 1 : 0;
	return true;
}

/* In three rounds, each of which starts to fetch what the next one reads. */
INLINE void
enter_grid_tile(const JoinTable *table, int reaches, Warp *warp, uint8_t *walking)
{
	const Grid *grid = &table->tree.grid;
	uint32_t *cells = warp->slots[SLOT_CELL];
	GridSpot spots[ITEMS];

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		spots[i] = grid_locate(grid, row_reaches(warp, reaches, i));
		cells[i] = walking[i] ? spots[i].cell : NO_ROW;
		warp->slots[SLOT_LISTED][i] = 0;
		if (cells[i] != NO_ROW)
			prefetch_line(grid->cells + cells[i]);
	}
	FOR_ITEMS_ROLLED(i, warp->count)
		if (cells[i] != NO_ROW)
		{
			cells[i] = grid_descend(grid, reaches, spots[i]);
			cell_prefetch_leaves(table, reaches, grid->cells + cells[i]);
		}
	FOR_ITEMS_ROLLED(i, warp->count)
		if (cells[i] != NO_ROW)
			walking[i] = !enter_cell(table, reaches, warp, i);
}

/* Leaves flagged the rows that must still walk. */
OUTLINE void
tree_enter_grid(const JoinTable *table, Warp *warp, uint8_t *walking)
{
	if (table->tree.reaches == 2)
		enter_grid_tile(table, 2, warp, walking);
	else
		enter_grid_tile(table, MOST_REACHES, warp, walking);
}

INLINE bool
row_is_listed(const JoinTable *table, const Warp *warp, int i)
{
	return table->tree.grid.cells != NULL && warp->slots[SLOT_LISTED][i] != 0;
}

/* Moves an item's reaches from the registers to its slots. Returns false if one is NULL. */
INLINE bool
take_reaches(const JoinTable *table, Warp *warp, int i)
{
	const Tree *tree = &table->tree;
	const Vector *keys = warp->registers + table->key_count;
	const Vector *space = warp->registers + tree->space_key;
	/* Shapes in different spaces raise an error, however far apart they are. */
	bool reaches_all = tree->space_key != 0 && vector_has_value(space, i) &&
					   (space->low[i] > tree->least_space || space->low[i] < tree->most_space);
	bool present = true;

	for (int key = 0; key < tree->reaches; key++)
	{
		uint64_t reach = (uint64_t) (reaches_all ? INT64_MIN : keys[key].low[i]);

		warp->slots[SLOT_REACHES + 2 * key][i] = (uint32_t) reach;
		warp->slots[SLOT_REACHES + 2 * key + 1][i] = (uint32_t) (reach >> 32);
		present &= vector_has_value(keys + key, i);
	}
	return present;
}

/* Ends a lookup: puts each row at its first candidate. */
OUTLINE void
tree_enter(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	uint32_t *cursors = warp->slots[SLOT_CURSOR];
	uint32_t *ends = warp->slots[SLOT_END];
	FLAG_ARRAY uint8_t walking[ITEMS];

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		cursors[i] = take_reaches(&stage->table, warp, i) ? cursors[i] : ends[i];
		walking[i] = warp->live[i] & (cursors[i] < ends[i]);
		warp->slots[SLOT_TRIED][i] = 0;
	}
	if (stage->table.tree.grid.cells != NULL)
		tree_enter_grid(&stage->table, warp, walking);
	tree_walk(&stage->table, warp, walking, warp->count);
	if (!join_keeps_unmatched_outer(stage->join))
		FOR_ITEMS_APART(i, warp->count)
			warp->live[i] &= cursors[i] < ends[i];
	/* This stage's counter is for the candidates, so it takes back the rows that are added to it.
	 */
	warp->rows_out[index] -= tile_count(warp->live, warp->count);
}

INLINE void
tree_count_candidates(Warp *warp, int match, int candidates)
{
	warp->rows_out[match - 1] += candidates;
}

/* Whether an item has anything to learn from the row at a position, which is in its slot. */
INLINE bool
tree_offers(const Stage *stage, const Warp *warp, int i, uint32_t position)
{
	const JoinTable *table = &stage->table;
	const Tree *tree = &table->tree;
	const SiblingReaches *leaves = tree_siblings(tree, tree->reaches, table->rows, 0, position);
	bool reached = true;

	if (!row_is_listed(table, warp, i))
		for (int at = 0; at < tree->reaches; at++)
			reached &= row_reach(warp, at, i) <= leaves[at].of[position % TREE_FAN];
	return reached && !(join_returns_only_inner(stage->join) &&
						row_is_marked(table->matched, warp->slots[stage->relation][i]));
}

/* Takes out of the tile, and flags, the rows whose cursor is not at a candidate. */
OUTLINE void
tree_set_aside(Warp *warp, const Stage *stage, uint8_t *aside)
{
	FOR_ITEMS_ROLLED(i, warp->count)
	{
		aside[i] = warp->live[i] && !tree_offers(stage, warp, i, warp->slots[SLOT_CURSOR][i]);
		warp->live[i] &= !aside[i];
	}
}

/* Brings those back, and leaves each unfinished row's cursor just before its next candidate. */
OUTLINE void
tree_advance(Warp *warp, int index, const uint8_t *aside, const uint8_t *matches)
{
	const Stage *stage = &warp->pipeline->stages[index];
	uint32_t *cursors = warp->slots[SLOT_CURSOR];
	bool first_suffices = join_tests_existence(stage->join);
	FLAG_ARRAY uint8_t walking[ITEMS];

	tree_count_candidates(warp, index, tile_count(warp->live, warp->count));
	FOR_ITEMS_APART(i, warp->count)
	{
		warp->live[i] |= aside[i];
		warp->slots[SLOT_TRIED][i]++;
		walking[i] = warp->live[i] & (cursors[i] + 1 < warp->slots[SLOT_END][i]) &
					 !(matches[i] & first_suffices);
		cursors[i] += walking[i];
	}
	FOR_ITEMS_ROLLED(i, warp->count)
		if (walking[i] && row_is_listed(&stage->table, warp, i))
		{
			uint32_t *listed = &warp->slots[SLOT_LISTED][i];

			*listed &= *listed - 1;
			cursors[i] = cell_position(stage->table.tree.grid.cells + warp->slots[SLOT_CELL][i],
									   lowest_bit(*listed)) -
						 1;
			walking[i] = false;
		}
	tree_walk(&stage->table, warp, walking, warp->count);
	FOR_ITEMS_APART(i, warp->count)
		cursors[i] -= walking[i];
}

/* For a tile of one row and the positions from `first` on. */
OUTLINE void
tree_sift_tile(Warp *warp, const Stage *stage, uint32_t first)
{
	FOR_ITEMS_ROLLED(i, warp->count)
		warp->live[i] = warp->live[i] && tree_offers(stage, warp, i, first + ITEM_INDEX(i));
	warp->slots[SLOT_TRIED][0] += TILE;
}

#endif
