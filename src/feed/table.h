/*
 * Feeds one heap table: its resident pages at once, and the rest in rounds of bounded size.
 */
#ifndef GPUJOIN_FEED_TABLE_H
#define GPUJOIN_FEED_TABLE_H

#include "feed/residency.h"
#include "nodes/pg_list.h"

/* How the consumer wants its input. */
typedef struct Pace
{
	/* Runs the pipeline while workers read, and returns false to end the round. May be NULL. */
	bool (*consume)(void *argument);
	void *argument;
	bool may_stop_early; /* so the first rounds are small */
} Pace;

typedef struct FeedTotals
{
	uint64 pages_resident;
	uint64 pages_streamed;
	uint64 pages_cached; /* of those streamed */
	int workers;		 /* the most in one round */
	List *reasons;		 /* why pages were streamed */
} FeedTotals;

/* The reasons, besides those for bypassing the cache. */
extern const char first_read_reason[];
extern const char not_vacuumed_reason[];
extern const char no_room_reason[];

typedef struct TableFeed TableFeed;

/* All its memory is in the current context. `totals` lives in that of the query. */
extern TableFeed *table_feed_begin(const TableRequest *request, const Pace *pace,
								   FeedTotals *totals);
/* Feeds a round, and returns whether pages are left. */
extern bool table_feed_round(TableFeed *feed);
extern uint64 table_feed_rows(const TableFeed *feed);
/* Adds only the resident pages to the pipeline's input, and returns whether those are all. */
extern bool table_claim_whole(const TableRequest *request);

typedef struct CacheRoom
{
	uint64 bytes; /* free on every device */
	uint32 devices;
} CacheRoom;

/*
 * Gives the cache the first piece that it lacks from *page on, and moves *page past it, or to
 * InvalidBlockNumber at the end. Returns false, and evicts nothing, if the table will not fit.
 */
extern bool table_load_piece(const TableRequest *request, CacheRoom room, BlockNumber *page);

#endif
