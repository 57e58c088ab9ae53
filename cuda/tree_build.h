/*
 * Packing a tree. Sorts put the rows in an order that keeps neighbours together, and the nodes are
 * then filled in from the leaves up.
 *
 * The order follows a Hilbert curve through the ranks of two coordinates, so that neither outliers
 * nor clusters can crowd the rows into a few cells.
 */
#ifndef GPUJOIN_TREE_BUILD_H
#define GPUJOIN_TREE_BUILD_H

#include "item_launch.h"
#include "tile.h"

/* A NULL is out of reach of all but a row that reaches everything. */
INLINE int64_t
stored_reach(const JoinTable *table, int reach, uint32_t row)
{
	const KdsColumn *column = table->columns + table->key_count + reach;

	return kds_is_null(column, row) ? INT64_MIN : kds_value(column, row).low;
}

/* Two reaches are a point themselves. Four are two intervals, which their middles stand for. */
INLINE uint64_t
coordinate(const JoinTable *table, int axis, uint32_t row)
{
	int64_t word = table->tree.reaches == 2 ? stored_reach(table, axis, row)
											: stored_reach(table, 2 * axis, row) / 4 -
												  stored_reach(table, 2 * axis + 1, row) / 4;

	return (uint64_t) word ^ SIGN_BIT;
}

INLINE uint64_t
hilbert_distance(uint32_t x, uint32_t y, int bits)
{
	uint64_t distance = 0;

	for (int bit = bits - 1; bit >= 0; bit--)
	{
		uint32_t right = x >> bit & 1;
		uint32_t up = y >> bit & 1;
		/* The lower quadrants are mirrored in one diagonal or the other. */
		uint32_t turn = up ? 0 : x ^ y ^ (0 - right);

		distance = distance << 2 | right << 1 | (right ^ up);
		x ^= turn;
		y ^= turn;
	}
	return distance;
}

/* Gives the row at a position its key for the next sort. */
INLINE void
tree_give_key(const TreeBuild *build, uint32_t position)
{
	const JoinTable *table = &build->table;
	bool is_first = build->order == ORDER_BY_X || build->order == ORDER_BY_INDEX;
	uint32_t row = is_first ? (build->rows[position] = position) : build->rows[position];
	uint64_t *key = build->keys + position;

	switch (build->order)
	{
		case ORDER_BY_X:
			*key = coordinate(table, 0, row);
			break;
		case ORDER_BY_Y:
			build->ranks[row] = position;
			*key = coordinate(table, 1, row);
			break;
		case ORDER_BY_CURVE:
			*key = hilbert_distance(build->ranks[row], position, 64 - leading_zeros(table->rows));
			break;
		case ORDER_BY_INDEX:
			*key = (uint64_t) kds_value(table->columns + build->rank_key, row).low;
			break;
		default:
			*key = build->first_rows[row] == NO_ROW ? table->rows
													: table->offsets[build->first_rows[row]];
	}
}

INLINE void
note_greater(uint64_t *greatest, uint64_t word)
{
	if (word > READ_CACHED(uint64_t, greatest))
		atomic_max64(greatest, word);
}

INLINE void
tree_fill_leaf(const TreeBuild *build, uint32_t position)
{
	const JoinTable *table = &build->table;
	const KdsColumn *spaces = table->columns + table->tree.space_key;
	SiblingReaches *leaves =
		tree_siblings(&table->tree, table->tree.reaches, table->rows, 0, position);
	uint32_t row = table->list[position];
	uint32_t stride = tree_sample_stride(table->rows);

	for (int at = 0; at < table->tree.reaches; at++)
	{
		int64_t reach = leaves[at].of[position % TREE_FAN] = stored_reach(table, at, row);

		if (position % stride == 0)
			build->survey->samples[position / stride][at] = reach;
		if (position == table->rows - 1)
			build->survey->samples[tree_sample_count(table->rows) - 1][at] = reach;
	}
	if (table->tree.space_key == 0 || kds_is_null(spaces, row))
		return;
	note_greater(&build->survey->most_space, (uint64_t) kds_value(spaces, row).low);
	note_greater(&build->survey->least_space_inverted, (uint32_t) ~kds_value(spaces, row).low);
}

INLINE void
tree_fill_node(const TreeBuild *build, uint32_t node)
{
	const Tree *tree = &build->table.tree;
	uint32_t rows = build->table.rows;
	uint32_t children = LESSER(tree_level_size(rows, build->level - 1) - node * TREE_FAN, TREE_FAN);
	const SiblingReaches *below =
		tree_siblings(tree, tree->reaches, rows, build->level - 1, node * TREE_FAN);
	SiblingReaches *own = tree_siblings(tree, tree->reaches, rows, build->level, node);

	for (int at = 0; at < tree->reaches; at++)
	{
		int64_t greatest = INT64_MIN;

		for (uint32_t child = 0; child < children; child++)
			greatest = GREATER(greatest, below[at].of[child]);
		own[at].of[node % TREE_FAN] = greatest;
	}
}

#endif
