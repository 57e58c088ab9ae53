/*
 * Columns on the device, and the rows of them that a pipeline has yet to read.
 */
#ifndef GPUJOIN_CHUNK_H
#define GPUJOIN_CHUNK_H

#include "service/device.h"

/* Immutable, and shared by the cache and by the tasks that read it. */
typedef struct Column
{
	uint32_t references;
	uint64_t size;
	KdsHeader header;
	KdsColumn data;
	uint32_t device;
	bool is_cached; /* under the cache's lock */
} Column;

/* Rows to read, and a reference to each column of their chunks. */
typedef struct Input
{
	Column **columns; /* chunk by chunk */
	SourceRange *ranges;
	uint32_t column_count; /* in all */
	uint32_t chunk_count;
	uint32_t range_count;
	bool transient; /* some chunk is not in the cache, and is freed once it is read */
} Input;

extern bool chunk_is_whole(const ChunkHead *chunk, uint64_t size);
/* Copies a chunk to the device. On failure no column is left. */
extern bool chunk_upload(Stream *stream, const ChunkHead *chunk, Column **columns);
/* Allocates the columns of a chunk with a shared heap, as they are in a copy at `address`. */
extern KdsColumn *chunk_bind(const ChunkHead *chunk, char *address);

extern Column *column_retain(Column *column);
extern void column_release(Stream *stream, Column *column);

/* Takes new references. The ranges that follow belong to this chunk. */
extern void input_add_chunk(Input *input, Column *const *columns, uint32_t count);
extern void input_add_range(Input *input, uint32_t first_row, uint32_t end_row);
extern void input_append(Input *input, const Input *more);
/* Removes and returns the chunks that are on one device. Those with no column are on the first. */
extern Input input_take_device(Input *input, uint32_t ordinal);
extern uint64_t input_rows(const Input *input);
/* Numbers the ranges' morsels, and returns how many there are. */
extern uint32_t input_cut(Input *input, uint32_t morsel_rows);
extern void input_clear(Stream *stream, Input *input);

#endif
