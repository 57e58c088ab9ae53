/*
 * Finds the pages of a table that a stretch of WAL mentions.
 */
#ifndef GPUJOIN_WAL_H
#define GPUJOIN_WAL_H

#include "access/xlogdefs.h"
#include "protocol/cache_messages.h"
#include "utils/relcache.h"

/* Returns false if the WAL is gone, or if a record there replaces pages without naming them. */
extern bool wal_mentioned_pages(Relation table, XLogRecPtr start, XLogRecPtr end, PageSet *segments,
								uint32 segment_count);

#endif
