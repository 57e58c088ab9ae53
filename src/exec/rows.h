/*
 * Reads the rows of a chunk that the service has sent: results, groups or questions.
 */
#ifndef GPUJOIN_ROWS_H
#define GPUJOIN_ROWS_H

#include "compile/task.h"
#include "executor/tuptable.h"

typedef struct RowsColumn
{
	KdsColumn data;
	Encoding encoding;
	int position; /* in the slot */
} RowsColumn;

typedef struct Rows
{
	RowsColumn *columns;
	int value_count; /* the columns after these are a group's totals */
	uint32 count;
	uint32 next;
} Rows;

/* For a chunk with these of the chain's columns, or with the task's groups. */
extern Rows rows_of_columns(const Chain *chain, List *numbers);
extern Rows rows_of_groups(const Task *task);
extern void rows_open(Rows *rows, char *chunk);

/* Each puts the next row in the slot of the chain's columns. Values may point into the chunk. */
extern void rows_read(Rows *rows, TupleTableSlot *slot);
extern void rows_read_group(Rows *rows, const Task *task, TupleTableSlot *slot);

#endif
