/*
 * The pages of one table that are left to read. It is one flat block, so that for a round with
 * workers it can be copied to shared memory and back.
 */
#ifndef GPUJOIN_WORKLIST_H
#define GPUJOIN_WORKLIST_H

#include "feed/residency.h"
#include "port/atomics.h"

typedef enum RoundState
{
	ROUND_OPEN,		/* the leader is running the pipeline, so a reader past the budget waits */
	ROUND_DRAINING, /* a reader past the budget stops */
	ROUND_CLOSED
} RoundState;

/* Followed by the ResidentQuery if the cache is in use, each claim's next page, and the attributes.
 */
typedef struct Worklist
{
	Size size;
	Size query_size;
	Oid relation;
	uint64 task;
	uint32 pipeline;
	int column_count;
	BlockNumber pages;
	uint32 claim_pages; /* a reader claims this many at a time */
	uint32 claim_count;
	uint64 byte_budget;
	bool budget_covers_cached;
	bool loads_one_piece;	  /* and reads only pages that can be cached */
	double most_bytes_a_page; /* of that piece */

	pg_atomic_uint32 state;
	pg_atomic_uint32 failure;
	pg_atomic_uint32 next_claim;
	pg_atomic_uint64 waiting_bytes; /* fed, and not yet run */
	pg_atomic_uint64 rows_read;
	pg_atomic_uint32 pages_read;
	pg_atomic_uint32 pages_unvacuumed; /* not counting those that have never held a row */
	pg_atomic_uint32 pages_cached;
	pg_atomic_uint32 pages_refused;
} Worklist;

static inline const ResidentQuery *
worklist_query(const Worklist *work)
{
	return work->query_size > 0 ? (const ResidentQuery *) (work + 1) : NULL;
}

static inline BlockNumber *
worklist_progress(const Worklist *work)
{
	return (BlockNumber *) ((char *) (work + 1) + work->query_size);
}

static inline AttrNumber *
worklist_attributes(const Worklist *work)
{
	return (AttrNumber *) (worklist_progress(work) + work->claim_count);
}

static inline BlockNumber
worklist_claim_end(const Worklist *work, uint32 claim)
{
	return Min(((uint64) claim + 1) * work->claim_pages, work->pages);
}

#endif
