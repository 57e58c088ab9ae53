/*
 * The one walk over a tree.
 *
 * The tree lies over a table's list: leaf i has the reaches of the row at position i, and a node
 * the greatest of its four children's. A walk only narrows a range of positions, so it needs no
 * stack, and can stop anywhere.
 */
#ifndef GPUJOIN_WALK_H
#define GPUJOIN_WALK_H

#include "launch.h"
#include "tile.h"

/* Bounds a walk through nodes that prune badly. It may then stop at a leaf that is out of reach. */
#define MOST_WALK_STEPS 256
#define ALL_SIBLINGS ((1u << TREE_FAN) - 1)

/* Those of the side that is looking. */
typedef struct Reaches
{
	int64_t of[MOST_REACHES];
	int count;
} Reaches;

/* Depth first, with a bit in `pending` for each sibling that was reached and not yet entered. */
typedef struct Walk
{
	uint64_t pending;
	uint32_t node; /* the first of the siblings that are next */
	int level;
} Walk;

/* A bit for each of a node's siblings. Those past the level's end may be among them. */
INLINE uint32_t
siblings_reached(const JoinTable *table, Reaches reaches, int level, uint32_t node)
{
	const SiblingReaches *siblings =
		tree_siblings(&table->tree, reaches.count, table->rows, level, node);
	uint32_t missed = 0;

	for (int at = 0; at < reaches.count; at++)
		missed |= four_words_below(siblings[at].of, reaches.of[at]);
	return missed ^ ALL_SIBLINGS;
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

/* Tests the next siblings, as far as they lie within the positions. */
INLINE void
walk_test(Walk *walk, const JoinTable *table, Reaches reaches, uint32_t cursor, uint32_t end)
{
	uint32_t first = cursor >> TREE_BITS * walk->level;
	uint32_t last = (end - 1) >> TREE_BITS * walk->level;
	uint32_t within = (2u << LESSER(last - walk->node, TREE_FAN - 1u)) -
					  (1u << (GREATER(first, walk->node) - walk->node));

	walk->pending |= (uint64_t) (within & siblings_reached(table, reaches, walk->level, walk->node))
					 << TREE_FAN * walk->level;
}

/* Enters the first pending node. Returns false if that is a leaf, or if there is none. */
INLINE bool
walk_enter(Walk *walk)
{
	uint32_t bit = lowest_bit(walk->pending | SIGN_BIT);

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
	uint64_t pending =
		walk.pending | (was_cut ? (uint64_t) ALL_SIBLINGS << TREE_FAN * walk.level : 0);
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

#endif
