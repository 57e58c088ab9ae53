/*
 * What the backend and the service tell each other about the column cache.
 *
 * A table is cut into segments of consecutive pages. A piece is some all-visible pages of one
 * segment, decoded together. docs/cache.md says when a piece may stand in for its pages.
 */
#ifndef GPUJOIN_CACHE_MESSAGES_H
#define GPUJOIN_CACHE_MESSAGES_H

#include "portable.h"

/* An eighth of the pages that one page of the visibility map covers. */
#define SEGMENT_PAGES 4084
#define PAGE_SET_WORDS ((SEGMENT_PAGES + 63) / 64)

typedef struct PageSet
{
	uint64_t words[PAGE_SET_WORDS];
} PageSet;

static inline bool
page_set_has(const PageSet *set, uint32_t page)
{
	return (set->words[page / 64] >> (page % 64)) & 1;
}

static inline void
page_set_add(PageSet *set, uint32_t page)
{
	set->words[page / 64] |= (uint64_t) 1 << (page % 64);
}

static inline void
page_set_remove(PageSet *set, uint32_t page)
{
	set->words[page / 64] &= ~((uint64_t) 1 << (page % 64));
}

static inline uint32_t
page_set_count(const PageSet *set)
{
	uint32_t count = 0;

	for (int word = 0; word < PAGE_SET_WORDS; word++)
		count += set->words[word] == UINT64_MAX ? 64 : __builtin_popcountll(set->words[word]);
	return count;
}

/* Keys have no padding, so that they compare as bytes. */
typedef struct TableKey
{
	uint32_t database;
	uint32_t database_xmin;
	uint32_t relation;
	uint32_t tablespace;
	uint32_t file_number;
} TableKey;

typedef struct ColumnKey
{
	int32_t attnum;
	uint32_t type;
	int32_t typmod;
	uint32_t collation;
	uint64_t missing_value[4]; /* its SHA-256, or zeros */
} ColumnKey;

/* A reading of a page of the visibility map. */
typedef struct Stamp
{
	uint64_t map_lsn;
	uint64_t wal_position; /* read just before the map */
} Stamp;

typedef struct SegmentMap
{
	Stamp stamp;
	PageSet visible;
	PageSet resident; /* filled in by the service */
} SegmentMap;

/* Followed by the ColumnKeys and then the SegmentMaps. */
typedef struct ResidentQuery
{
	TableKey table;
	uint32_t class_xmin;
	uint32_t column_count;
	uint32_t segment_count;
	uint64_t revalidated; /* the backend has done what it could; leave stale pieces out */
} ResidentQuery;

static inline uint64_t
resident_query_size(uint64_t column_count, uint64_t segment_count)
{
	return sizeof(ResidentQuery) + column_count * sizeof(ColumnKey) +
		   segment_count * sizeof(SegmentMap);
}

typedef struct PieceEntry
{
	uint64_t lsn;
	uint32_t page; /* within the segment */
	uint32_t end_row;
} PieceEntry;

/* Makes a chunk a piece. Followed by the ColumnKeys and then the PieceEntries. */
typedef struct PieceHead
{
	TableKey table;
	uint32_t class_xmin;
	uint32_t segment;
	uint32_t page_count;
	Stamp stamp;
} PieceHead;

/*
 * A piece older than the map. The service sends a list of these, each followed by its PieceEntries.
 * The backend returns the TableKey, and then each with `valid` and the stamp brought up to date.
 */
typedef struct StalePiece
{
	uint64_t id;
	uint32_t segment;
	uint32_t page_count;
	Stamp stamp;
	PageSet valid;
} StalePiece;

#define REVALIDATION_HEAD_SIZE ROUND_UP(sizeof(TableKey), sizeof(uint64_t))

typedef struct CachedColumnReport
{
	TableKey table;
	int32_t attnum;
	uint64_t pages;
	uint64_t rows;
	uint64_t bytes;
	uint64_t refused; /* a piece of the table found no room the last time that one was offered */
} CachedColumnReport;

#endif
