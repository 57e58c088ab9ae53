/*
 * Puts rows in the order of a radix table's partitions.
 */
#ifndef GPUJOIN_RADIX_SORT_H
#define GPUJOIN_RADIX_SORT_H

#include "service/task.h"

typedef struct RadixSort
{
	PipelineRun *run;
	const JoinTable *table;
	KeyedRows rows; /* with host addresses; afterwards, the ordered rows */
	uint32_t chunk_count;
	uint32_t row_count;
	/* The passes write to these in turn. The second may be what the first pass reads. */
	KdsColumn *copies[2];

	SourceRange whole;
	uint32_t *ends; /* of each partition */
	void *counters;
	uint32_t *codes;
} RadixSort;

/* The least inner side that is partitioned. */
extern uint64_t radix_least_rows(const Task *task);
/* A copy's size, with the sort's own share, for columns with these widths, bases and null maps. */
extern uint64_t radix_copy_size(const KdsColumn *columns, uint32_t count, uint64_t rows);
/* Points the columns at a new block, and returns it, or NULL on failure. */
extern void *radix_allocate_copy(Owner *owner, KdsColumn *columns, uint32_t count, uint64_t rows);

extern bool radix_sort(RadixSort *sort);
/* Frees the ends and the codes. */
extern void radix_sort_end(RadixSort *sort);
/* Adds rows to a launch's arguments. */
extern KeyedRows radix_describe(Arguments *arguments, KeyedRows rows, uint32_t chunk_count);

static inline uint32_t
blocks_for(uint64_t rows)
{
	return (rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

#endif
