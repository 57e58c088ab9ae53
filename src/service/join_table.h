/*
 * Chooses and builds the table for a finished inner side.
 */
#ifndef GPUJOIN_JOIN_TABLE_H
#define GPUJOIN_JOIN_TABLE_H

#include "service/row_store.h"

/* Leaves `columns` and `matched` to each launch that uses the table. */
extern bool join_table_build(JoinTable *table, RowStore *rows, int key_count, Arguments *arguments);
/* Returns the ids of an IdSource for some of the rows' columns, or NULL on failure. */
extern uint32_t *join_table_number(const RowStore *rows, const ColumnId *keys, int key_count,
								   Owner *owner, Arguments *arguments, uint32_t *distinct);

#endif
