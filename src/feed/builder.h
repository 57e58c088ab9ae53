/*
 * Gathers Datums column by column, and packs them as a chunk in the narrowest form that holds them.
 */
#ifndef GPUJOIN_BUILDER_H
#define GPUJOIN_BUILDER_H

#include "compile/encoding.h"
#include "connection.h"

typedef struct Builder Builder;

extern Builder *builder_create(const Encoding *encodings, int column_count);

/* Rows are added in three steps: make room, append to every column, and count them. */
extern void builder_reserve(Builder *builder, uint32 rows);
/* `nulls` may be NULL. The Datums are copied, and may be toasted. */
extern void builder_append(Builder *builder, int index, const Datum *datums, const bool *nulls,
						   uint32 rows);
extern void builder_advance(Builder *builder, uint32 rows);

extern uint32 builder_rows(const Builder *builder);
extern bool builder_is_full(const Builder *builder);
extern bool builder_has_strings(const Builder *builder);

/*
 * Empties the builder into the connection's buffer, and leaves `piece_size` bytes at the end for
 * the caller to fill. Returns the chunk's size, or 0 after failing the connection.
 */
extern uint64 builder_pack(Builder *builder, Connection *connection, uint64 piece_size);

#endif
