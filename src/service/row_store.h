/*
 * The host's side of a Store: its memory, its growth, and sending its rows to the backend.
 */
#ifndef GPUJOIN_ROW_STORE_H
#define GPUJOIN_ROW_STORE_H

#include "service/arguments.h"
#include "service/memory.h"

typedef struct RowStore
{
	Owner *owner;
	Output *outputs;
	KdsColumn *columns;
	StoreStatus *status; /* followed by has_nulls */
	void *memory;
	Heap heap;
	uint32_t capacity;
	uint16_t column_count;
	bool outbound; /* emptied when full; an inner side is enlarged instead */
} RowStore;

extern void row_store_init(RowStore *store, Owner *owner, Output *outputs, uint16_t column_count,
						   bool outbound);
/* Frees its host memory; the owner frees the rest. */
extern void row_store_free(RowStore *store);

extern uint32_t row_store_rows(const RowStore *store);
extern uint64_t row_store_row_size(const RowStore *store);
/* Whether the last launch had a row that did not fit. */
extern bool row_store_overflowed(const RowStore *store);

extern bool row_store_reserve(RowStore *store, uint64_t rows);
/* Makes an empty outbound store of about this many bytes. */
extern bool row_store_open(RowStore *store, uint64_t size, uint64_t most_rows);
extern bool row_store_replace_heap(RowStore *store, uint64_t size);
/* The least that row_store_grow would allocate. */
extern uint64_t row_store_growth(const RowStore *store);
/* Makes room after an overflow. An outbound store is empty when this is called. */
extern bool row_store_grow(RowStore *store);
/* Drops the null maps that are not needed, once no more rows will come. */
extern void row_store_seal(RowStore *store);

/* A store's counters are mirrored before any other arguments, and the rest is described later. */
extern Store row_store_mirror(RowStore *store, Arguments *arguments);
extern void row_store_describe(const RowStore *store, Arguments *arguments, Store *described);

/* Moves the rows to a buffer as a chunk, and returns its size, or 0 on failure. */
extern uint64_t row_store_export(RowStore *store, SharedBuffer **buffer);

#endif
