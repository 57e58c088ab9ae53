/*
 * Turns rows into the chunks that a backend sends, and the service's chunks into rows.
 */
#ifndef GPUJOIN_UNIT_PACKING_H
#define GPUJOIN_UNIT_PACKING_H

#include "protocol/protocol.h"
#include "rows.h"

typedef struct Message
{
	char *data;
	uint64_t size;
} Message;

/* A text column with at most this many values in a chunk has a dictionary. */
#define MOST_ENTRIES 64

/* Each column takes the narrowest width that holds it. */
extern Message pack_rows(const Rows *rows, uint32_t first, uint32_t end);
extern Rows *rows_like_chunk(const ChunkHead *chunk);
extern void unpack_rows(const ChunkHead *chunk, Rows *rows);

/* Adds bytes, or zeros if `data` is NULL, and returns their offset. */
extern uint64_t message_append(Message *message, const void *data, uint64_t size);
extern uint64_t message_append_text(Message *message, const char *text);
extern void message_align(Message *message);

#endif
