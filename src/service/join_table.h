/*
 * Chooses and builds the table for a finished inner side.
 */
#ifndef GPUJOIN_JOIN_TABLE_H
#define GPUJOIN_JOIN_TABLE_H

#include "service/task.h"

/* The most that a build needs beside the rows. A radix table is chosen only if there is room. */
#define JOIN_TABLE_BYTES_A_ROW 56
/* A filter by an inner side that passes more of its rows than this is not worth having. */
#define SELECTIVE 0.7

/* Builds the table of the run's store. Leaves `columns` and `matched` to each launch that uses it.
 */
extern bool join_table_build(PipelineRun *run);
/* Brings back the keys that an earlier scan deleted. */
extern void join_table_restore(PipelineRun *run);
/* The share of an inner side's source that reached its table, as a guess at the share of hits. */
extern double join_table_selectivity(const PipelineRun *run);
static inline uint64_t
join_table_marks_size(const JoinTable *table)
{
	return (table->rows / 32 + 1) * sizeof(uint32_t);
}

/* Returns the ids of an IdSource for some of the rows' columns, or NULL on failure. */
extern uint32_t *join_table_number(const RowStore *rows, const ColumnId *keys, int key_count,
								   Owner *owner, Arguments *arguments, uint32_t *distinct);

#endif
