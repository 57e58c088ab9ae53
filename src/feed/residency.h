/*
 * Finds which of a table's pages the cache can stand in for. docs/cache.md says why that is sound.
 */
#ifndef GPUJOIN_RESIDENCY_H
#define GPUJOIN_RESIDENCY_H

#include "connection.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

/* Some columns of a table, and where their rows go. */
typedef struct TableRequest
{
	Relation table;
	Snapshot snapshot;
	const AttrNumber *attributes;
	int column_count;
	Connection *connection;
	uint64 task; /* 0 only fills the cache */
	uint32 pipeline;
} TableRequest;

/* Why the cache may be neither used nor filled, or NULL. */
extern const char *cache_bypass_reason(Relation table, Snapshot snapshot);
/* The same for the planner, which has no snapshot yet. */
extern bool cache_is_likely_to_serve(Relation table);
extern TableKey cache_table_key(Relation table);

/*
 * Adds the resident pages to the pipeline's input, and counts their rows. The result lies in the
 * connection's buffer; it is NULL if the connection failed.
 */
extern const ResidentQuery *residency_claim(const TableRequest *request, BlockNumber pages,
											uint64 *rows);

static inline ColumnKey *
resident_keys(const ResidentQuery *query)
{
	return (ColumnKey *) (query + 1);
}

static inline SegmentMap *
resident_maps(const ResidentQuery *query)
{
	return (SegmentMap *) (resident_keys(query) + query->column_count);
}

#endif
