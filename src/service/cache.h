/*
 * The column cache: pieces of tables that stay on the device between queries.
 *
 * The backend decides what is valid, since only it can read the visibility map, the WAL and the
 * pages. This side keeps the pieces, matches them to a reading of the map, and bounds their size.
 */
#ifndef GPUJOIN_CACHE_H
#define GPUJOIN_CACHE_H

#include "service/buffer.h"
#include "service/derived.h"

/* The size is that of each device's part. */
extern void cache_open(uint64_t size);
extern uint64_t cache_used(uint32_t ordinal);
/* Where a piece belongs: a table's segments are dealt to the devices in turn. */
extern uint32_t cache_device_of(const PieceHead *head);

/* Keeps an uploaded chunk if there is room. It may swap `columns` for equal ones that it has. */
extern bool cache_admit(Stream *stream, const PieceHead *head, Column **columns, uint32_t count);

/*
 * Fills in the query's resident pages and adds them to the input. If pieces must be revalidated
 * first, it only writes them to the buffer, over the query, and returns their size.
 */
extern uint64_t cache_lookup(Stream *stream, SharedBuffer **buffer, Input *input);
extern void cache_revalidate(Stream *stream, const char *payload, uint64_t size);

/* Both give the caller a reference. Only with one device; what is kept displaces no column. */
extern Derived *cache_find_derived(DerivedKey key);
extern bool cache_keep_derived(Stream *stream, DerivedKey key, Derived *derived);

/* Returns the bytes freed. */
extern uint64_t cache_forget(Stream *stream, const TableKey *pattern);
/* Writes CachedColumnReports to the buffer, and returns their size. */
extern uint64_t cache_list(SharedBuffer **buffer);

#endif
