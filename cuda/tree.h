/*
 * The tree of a GiST depth, and the one walk over it.
 *
 * The tree lies over a table's list: leaf i has the reaches of the row at position i, and a node
 * the greatest of its four children's. A row's candidates are still a range of positions, and the
 * walk only moves its cursor past those that it cannot reach. So a row in flight needs no stack.
 */
#ifndef GPUJOIN_TREE_H
#define GPUJOIN_TREE_H

#include "table.h"

/* Bounds a walk through nodes that prune badly. It may then stop at a leaf that is out of reach. */
#define MOST_WALK_STEPS 256
/* A row that has had this many candidates is worth a whole warp. */
#define MANY_TREE_CANDIDATES 256
/* Most morsels of an offer will be empty, so the row must first have tried this share of them. */
#define LEAST_TRIED_SHARE 256

/*
 * Depth first, with a bit in `pending` for each sibling that was reached and not yet entered. It
 * keeps within the positions from the row's cursor to its end.
 */
typedef struct Walk
{
	uint64_t pending;
	uint32_t node; /* the first of the siblings that are next */
	int level;
} Walk;

INLINE int64_t
row_reach(const Warp *warp, int at, int i)
{
	return (int64_t) ((uint64_t) warp->slots[SLOT_REACHES + 2 * at + 1][i] << 32 |
					  warp->slots[SLOT_REACHES + 2 * at][i]);
}

/* At the lowest siblings that span all the positions. */
INLINE Walk
walk_begin(uint32_t cursor, uint32_t end)
{
	int level = (63 - leading_zeros((cursor ^ (end - 1)) | 1)) / TREE_BITS;
	Walk walk = {0, cursor >> TREE_BITS * level & ~(TREE_FAN - 1), level};

	return walk;
}

/* The node that a pending bit stands for. */
INLINE uint32_t
pending_node(Walk walk, uint32_t bit)
{
	return (walk.node >> TREE_BITS * (bit / TREE_FAN - walk.level) & ~(TREE_FAN - 1)) |
		   bit % TREE_FAN;
}

/* Tests one set of siblings. Returns false at a leaf, or if nothing is left. */
INLINE bool
walk_step(Walk *walk, const JoinTable *table, int reaches, const Warp *warp, int i)
{
	const SiblingReaches *siblings =
		tree_siblings(&table->tree, reaches, table->rows, walk->level, walk->node);
	uint32_t first = warp->slots[SLOT_CURSOR][i] >> TREE_BITS * walk->level;
	uint32_t last = (warp->slots[SLOT_END][i] - 1) >> TREE_BITS * walk->level;
	uint32_t reached = (2u << LESSER(last - walk->node, TREE_FAN - 1u)) -
					   (1u << (GREATER(first, walk->node) - walk->node));
	uint32_t bit;

	for (int at = 0; at < reaches; at++)
		reached &= ~four_words_below(siblings[at].of, row_reach(warp, at, i));
	walk->pending |= (uint64_t) reached << TREE_FAN * walk->level;
	bit = lowest_bit(walk->pending | SIGN_BIT);
	if (walk->pending == 0 || bit < TREE_FAN)
		return false;
	walk->node = pending_node(*walk, bit) * TREE_FAN;
	walk->level = (int) (bit / TREE_FAN) - 1;
	walk->pending &= walk->pending - 1;
	return true;
}

/* Moves the cursor to where the walk stopped. What is still pending brings the end closer too. */
INLINE void
walk_end(Walk walk, bool was_cut, uint32_t *cursor, uint32_t *end)
{
	uint64_t pending = walk.pending | (was_cut ? (uint64_t) 15 << TREE_FAN * walk.level : 0);
	uint32_t first = lowest_bit(pending | SIGN_BIT);
	uint32_t last = 63 - leading_zeros(pending | 1);

	if (pending == 0)
	{
		*cursor = *end;
		return;
	}
	*cursor = GREATER(pending_node(walk, first) << TREE_BITS * (first / TREE_FAN), *cursor);
	*end = LESSER((pending_node(walk, last) + 1) << TREE_BITS * (last / TREE_FAN), *end);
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
			walking[i] = walk_step(&walks[i], &table, reaches, warp, i);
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
