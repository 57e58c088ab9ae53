/*
 * Reads a table's visibility map, segment by segment.
 */
#ifndef GPUJOIN_VISIBILITY_H
#define GPUJOIN_VISIBILITY_H

#include "protocol/cache_messages.h"
#include "storage/block.h"
#include "utils/relcache.h"

static inline uint32
segments_in(BlockNumber pages)
{
	return ((uint64) pages + SEGMENT_PAGES - 1) / SEGMENT_PAGES;
}

/* Whether each segment lies within one page of the map. */
extern bool visibility_suits_segments(void);
/* Fills in the stamps and the all-visible pages, with nothing resident. */
extern void visibility_read(Relation table, BlockNumber pages, SegmentMap *maps);

#endif
