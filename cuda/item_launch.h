/*
 * The arguments of the kernels other than the pipeline.
 */
#ifndef GPUJOIN_ITEM_LAUNCH_H
#define GPUJOIN_ITEM_LAUNCH_H

#include "launch.h"

/* Rows whose keys are some of their columns. A block takes a morsel of them. */
typedef struct KeyedRows
{
	const KdsColumn *columns; /* for each chunk */
	const SourceRange *ranges;
	const uint32_t *codes; /* if they were kept */
	uint32_t range_count;
	uint32_t column_count;
	uint16_t keys[MAX_JOIN_KEYS];
} KeyedRows;

#define MOST_PASS_BITS 9

/* Orders rows by a group: their partition without its last bits. */
typedef struct RadixPass
{
	JoinTable table;
	KeyedRows from;
	const KdsColumn *to;
	uint32_t *to_codes; /* or NULL */
	uint32_t *cursors;	/* for each group: its rows, then its start, then its end */
	uint8_t shift;
	uint8_t earlier_shift; /* the rows are in order of these groups already */
} RadixPass;

typedef enum ProbeWay
{
	PROBE_ONE_TABLE, /* in shared memory; a partition's other rows go to other blocks */
	PROBE_SEVERAL_TABLES,
	PROBE_GLOBAL_TABLE,
	PROBE_WAYS
} ProbeWay;

typedef struct RadixProbe
{
	JoinTable table;
	KeyedRows from;
	uint32_t *found;
	uint64_t *rows_by_way;
} RadixProbe;

/* A stable sort of rows by the low bits of their keys. It may swap the arrays with the spare ones.
 */
typedef struct RowSort
{
	uint64_t *keys;
	uint64_t *spare_keys;
	uint32_t *rows;
	uint32_t *spare_rows;
	uint32_t count;
	int bits;
} RowSort;

/* The sorts that a tree's rows go through: the first three or the fourth, and then the last. */
typedef enum TreeOrder
{
	ORDER_BY_X,
	ORDER_BY_Y,
	ORDER_BY_CURVE,
	ORDER_BY_INDEX,
	ORDER_BY_KEY /* if there are keys; each one's rows return to their run in the list */
} TreeOrder;

#define TREE_SAMPLES 129

/* What filling the leaves finds out. */
typedef struct TreeSurvey
{
	uint64_t most_space;
	uint64_t least_space_inverted;
	int64_t samples[TREE_SAMPLES][MOST_REACHES]; /* evenly spaced leaves, and then the last one */
} TreeSurvey;

INLINE uint32_t
tree_sample_stride(uint32_t rows)
{
	return (rows - 1) / (TREE_SAMPLES - 1) + 1;
}

INLINE uint32_t
tree_sample_count(uint32_t rows)
{
	return (rows - 1) / tree_sample_stride(rows) + 2;
}

typedef struct TreeBuild
{
	JoinTable table;
	uint64_t *keys;
	uint32_t *rows;
	uint32_t *ranks;
	const uint32_t *first_rows;
	TreeSurvey *survey;
	uint8_t order;
	uint8_t rank_key; /* the column that has the rows' places in an index */
	uint8_t level;
} TreeBuild;

/* A cell that has parts. */
typedef struct GridSplit
{
	uint64_t corner[2];
	uint32_t first;
	uint32_t end;
} GridSplit;

typedef struct GridBuild
{
	JoinTable table;
	GridSplit *splits;
	uint32_t *splits_wanted; /* may pass the most */
	uint32_t most_splits;
	uint32_t top_cells;
	uint32_t first_cell; /* of those at this depth */
	uint32_t end_cell;
	uint8_t depth;
} GridBuild;

#define CELLS_A_BLOCK 512u

#define BLOCK_ROWS 4096
#define MOST_PARTITION_SLOTS 4096

/* Kernels that do the same to each of a range of items. */
typedef enum ItemKernel
{
	KERNEL_TABLE_INSERT, /* TableBuild, for each row */
	KERNEL_TABLE_LIST,
	KERNEL_TABLE_BLOOM, /* TableBuild, for each slot */
	KERNEL_TABLE_RESTORE,
	KERNEL_IDS_CLAIM, /* TableBuild, whose ranks become the ids */
	KERNEL_IDS_SHARE,
	KERNEL_GROUP_REHASH,  /* GroupFinish, for each group */
	KERNEL_GROUP_FINISH,  /* GroupFinish, for each set of totals */
	KERNEL_GROUP_RESULTS, /* ResultLaunch, for each group */
	KERNEL_TREE_KEY,	  /* TreeBuild, for each row */
	KERNEL_TREE_LEAF,
	KERNEL_TREE_NODE, /* TreeBuild, for each node of a level */

	/* From here on a block of threads takes each item. */
	KERNEL_TABLE_RANK, /* TableBuild, for each BLOCK_ROWS rows */
	KERNEL_TABLE_RESERVE,
	KERNEL_GRID_CELLS,		/* GridBuild, for each CELLS_A_BLOCK cells of a depth */
	KERNEL_RADIX_HISTOGRAM, /* RadixPass, for each morsel */
	KERNEL_RADIX_PREFIX,	/* once */
	KERNEL_RADIX_SCATTER,
	KERNEL_RADIX_INSERT, /* TableBuild, for each partition */
	KERNEL_RADIX_PROBE	 /* RadixProbe, for each morsel */
} ItemKernel;

#define FIRST_BLOCK_KERNEL KERNEL_TABLE_RANK

typedef struct ItemLaunch
{
	ItemKernel kernel;
	uint64_t first;
	uint64_t end;
	union
	{
		TableBuild build;
		GroupFinish finish;
		ResultLaunch results;
		RadixPass pass;
		RadixProbe probe;
		TreeBuild tree;
		GridBuild grid;
	};
} ItemLaunch;

#endif
