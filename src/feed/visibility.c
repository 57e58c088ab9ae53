#include "compat.h"

#include "feed/visibility.h"

#include "access/visibilitymap.h"
#include "access/xlogrecovery.h"
#include "port/pg_bswap.h"

#define PAGES_A_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define PAGES_A_MAP_PAGE ((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * PAGES_A_BYTE)
#define SEGMENT_BYTES (SEGMENT_PAGES / PAGES_A_BYTE)
#define ALL_VISIBLE_BITS UINT64CONST(0x5555555555555555)

bool
visibility_suits_segments(void)
{
	return PAGES_A_MAP_PAGE % SEGMENT_PAGES == 0;
}

/* Takes the all-visible bit from each of 32 pairs. */
static inline uint64
visible_bits(uint64 pairs)
{
#ifdef WORDS_BIGENDIAN
	pairs = pg_bswap64(pairs);
#endif
	pairs &= ALL_VISIBLE_BITS;
	pairs = (pairs | pairs >> 1) & UINT64CONST(0x3333333333333333);
	pairs = (pairs | pairs >> 2) & UINT64CONST(0x0f0f0f0f0f0f0f0f);
	pairs = (pairs | pairs >> 4) & UINT64CONST(0x00ff00ff00ff00ff);
	pairs = (pairs | pairs >> 8) & UINT64CONST(0x0000ffff0000ffff);
	return (uint32) (pairs | pairs >> 16);
}

static void
read_segment(Page page, BlockNumber first, BlockNumber pages, SegmentMap *map)
{
	uint64 pairs[2 * PAGE_SET_WORDS];

	pairs[lengthof(pairs) - 1] = 0;
	memcpy(pairs, PageGetContents(page) + first % PAGES_A_MAP_PAGE / PAGES_A_BYTE, SEGMENT_BYTES);
	for (int word = 0; word < PAGE_SET_WORDS; word++)
		map->visible.words[word] = visible_bits(pairs[2 * word]) | visible_bits(pairs[2 * word + 1])
																	   << 32;
	for (uint32 beyond = pages - first; beyond < SEGMENT_PAGES; beyond++)
		page_set_remove(&map->visible, beyond);
	map->stamp.map_lsn = PageGetLSN(page);
}

void
visibility_read(Relation table, BlockNumber pages, SegmentMap *maps)
{
	XLogRecPtr position = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetXLogInsertRecPtr();
	Buffer buffer = InvalidBuffer;

	for (uint32 segment = 0; segment < segments_in(pages); segment++)
	{
		maps[segment] = (SegmentMap){.stamp.wal_position = position};
		visibilitymap_get_status(table, segment * SEGMENT_PAGES, &buffer);
		if (!BufferIsValid(buffer))
			continue;
		/* A bit is set before the LSN is, so only the lock makes the two agree. */
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		read_segment(BufferGetPage(buffer), segment * SEGMENT_PAGES, pages, &maps[segment]);
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	}
	if (BufferIsValid(buffer))
		ReleaseBuffer(buffer);
}
