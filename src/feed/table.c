#include "compat.h"

#include "feed/table.h"

#include "feed/hints.h"
#include "feed/reader.h"
#include "feed/visibility.h"
#include "feed/workers.h"
#include "pgstat.h"
#include "settings.h"
#include "shared_state.h"
#include "storage/predicate.h"

#define MOST_WAITING_BYTES ((uint64) 256 << 20)
/* Without the cache, pieces need not be whole segments, and small claims even out the work. */
#define SMALL_CLAIM_PAGES 256
#define FIRST_ROUND_PAGES 32
#define ROUND_GROWTH 8

struct TableFeed
{
	TableRequest request;
	Pace pace;
	FeedTotals *totals;
	BlockNumber pages;
	BlockNumber pages_resident;
	uint64 rows_resident;
	BlockNumber round_pages; /* while rounds are still small, else 0 */
	Worklist *work;			 /* NULL if every page is resident */
	Reader *reader;
};

const char first_read_reason[] = "first read";
const char not_vacuumed_reason[] = "not vacuumed";
const char no_room_reason[] = "no room in the cache";

/* Reasons are literals, so equal ones have one address. */
static void
note_reason(FeedTotals *totals, const char *reason)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(totals));

	totals->reasons = list_append_unique_ptr(totals->reasons, unconstify(char *, reason));
	MemoryContextSwitchTo(caller);
}

static Worklist *
create_worklist(const TableFeed *feed, const ResidentQuery *query)
{
	const TableRequest *request = &feed->request;
	Worklist head = {.relation = RelationGetRelid(request->table),
					 .task = request->task,
					 .pipeline = request->pipeline,
					 .column_count = request->column_count,
					 .pages = feed->pages,
					 .claim_pages = query != NULL ? SEGMENT_PAGES : SMALL_CLAIM_PAGES,
					 .byte_budget =
						 Min(MOST_WAITING_BYTES, (uint64) gpujoin_settings.work_mem * 1024 / 4),
					 .budget_covers_cached = feed->pace.may_stop_early};
	Worklist *work;

	head.claim_count = (feed->pages - 1) / head.claim_pages + 1;
	head.query_size =
		query != NULL ? resident_query_size(query->column_count, query->segment_count) : 0;
	head.size = sizeof(Worklist) + head.query_size + head.claim_count * sizeof(BlockNumber) +
				head.column_count * sizeof(AttrNumber);
	work = MemoryContextAllocHuge(CurrentMemoryContext, head.size);
	*work = head;
	if (query != NULL)
		memcpy(work + 1, query, head.query_size);
	memcpy(worklist_attributes(work), request->attributes, head.column_count * sizeof(AttrNumber));
	for (uint32 claim = 0; claim < head.claim_count; claim++)
	{
		BlockNumber first = claim * head.claim_pages;
		BlockNumber end = worklist_claim_end(work, claim);
		bool resident =
			query != NULL && page_set_count(&resident_maps(query)[claim].resident) == end - first;

		worklist_progress(work)[claim] = resident ? end : first;
	}
	return work;
}

static void
hint_residency(const TableFeed *feed, BlockNumber pages)
{
	const TableRequest *request = &feed->request;

	hint_set_share(hint_key(request->table, request->attributes, request->column_count),
				   (double) pages / feed->pages);
}

static const ResidentQuery *
use_cache(TableFeed *feed)
{
	const ResidentQuery *query = residency_claim(&feed->request, feed->pages, &feed->rows_resident);

	for (uint32 segment = 0; query != NULL && segment < query->segment_count; segment++)
		feed->pages_resident += page_set_count(&resident_maps(query)[segment].resident);
	hint_residency(feed, feed->pages_resident);
	cache_note_use();
	return query;
}

TableFeed *
table_feed_begin(const TableRequest *request, const Pace *pace, FeedTotals *totals)
{
	TableFeed *feed = palloc(sizeof(TableFeed));
	const char *bypass = cache_bypass_reason(request->table, request->snapshot);
	const ResidentQuery *query = NULL;

	*feed = (TableFeed){*request, *pace, totals,
						.round_pages = pace->may_stop_early ? FIRST_ROUND_PAGES : 0};
	PredicateLockRelation(request->table, request->snapshot);
	pgstat_count_heap_scan(request->table);
	if ((feed->pages = RelationGetNumberOfBlocks(request->table)) == 0)
		return feed;
	if (bypass != NULL)
		note_reason(totals, bypass);
	else
		query = use_cache(feed);
	totals->pages_resident += feed->pages_resident;
	counter_add(COUNTER_PAGES_RESIDENT, feed->pages_resident);
	if (feed->pages_resident < feed->pages && connection_is_sound(request->connection))
	{
		feed->work = create_worklist(feed, query);
		feed->reader =
			reader_create(request->table, request->snapshot, request->connection, feed->work, true);
	}
	return feed;
}

/* Points the worklist at its first unfinished claim, and returns how many there are. */
static uint32
rewind_claims(Worklist *work)
{
	uint32 unfinished = 0;

	for (uint32 claim = work->claim_count; claim-- > 0;)
		if (worklist_progress(work)[claim] < worklist_claim_end(work, claim))
		{
			pg_atomic_write_u32(&work->next_claim, claim);
			unfinished++;
		}
	return unfinished;
}

/* The leader reads too, and between its segments lets the device catch up. */
static void
lead_round(const TableFeed *feed)
{
	Worklist *work = feed->work;

	if (feed->round_pages > 0 || feed->pace.consume == NULL)
		reader_run(feed->reader, work,
				   feed->round_pages > 0 ? feed->round_pages : InvalidBlockNumber);
	else
		while (reader_run(feed->reader, work, SEGMENT_PAGES))
		{
			uint64 bytes = pg_atomic_read_u64(&work->waiting_bytes);

			if (!feed->pace.consume(feed->pace.argument))
			{
				pg_atomic_write_u32(&work->state, ROUND_CLOSED);
				return;
			}
			pg_atomic_fetch_sub_u64(&work->waiting_bytes, (int64) bytes);
		}
	pg_atomic_compare_exchange_u32(&work->state, &(uint32){ROUND_OPEN}, ROUND_DRAINING);
}

static void
run_round(TableFeed *feed)
{
	Worklist *work = feed->work;
	BlockNumber left = feed->pages - feed->pages_resident - pg_atomic_read_u32(&work->pages_read);
	int claims = (int) rewind_claims(work);
	int count = workers_wanted(feed->request.table, left);
	Workers workers;

	count = Min(count, claims - 1);
	pg_atomic_write_u32(&work->state, feed->pace.consume != NULL ? ROUND_OPEN : ROUND_DRAINING);
	pg_atomic_write_u64(&work->waiting_bytes, 0);
	if (count <= 0 || feed->round_pages > 0)
	{
		lead_round(feed);
		return;
	}
	workers = workers_launch(count, work, feed->request.snapshot);
	feed->work = workers.work;
	lead_round(feed);
	feed->work = work;
	count = workers_finish(workers, work);
	feed->totals->workers = Max(feed->totals->workers, count);
}

bool
table_feed_round(TableFeed *feed)
{
	Worklist *work = feed->work;
	BlockNumber read;
	BlockNumber cached;

	if (work == NULL)
		return false;
	read = pg_atomic_read_u32(&work->pages_read);
	cached = pg_atomic_read_u32(&work->pages_cached);
	run_round(feed);
	feed->round_pages =
		feed->round_pages * ROUND_GROWTH < SEGMENT_PAGES ? feed->round_pages * ROUND_GROWTH : 0;

	read = pg_atomic_read_u32(&work->pages_read) - read;
	cached = pg_atomic_read_u32(&work->pages_cached) - cached;
	feed->totals->pages_streamed += read;
	feed->totals->pages_cached += cached;
	counter_add(COUNTER_PAGES_STREAMED, read);
	if (worklist_query(work) != NULL && pg_atomic_read_u32(&work->pages_unvacuumed) > 0)
		note_reason(feed->totals, not_vacuumed_reason);
	if (cached > 0)
	{
		note_reason(feed->totals, first_read_reason);
		hint_residency(feed, feed->pages_resident + pg_atomic_read_u32(&work->pages_cached));
	}
	if (pg_atomic_read_u32(&work->pages_refused) > 0)
		note_reason(feed->totals, no_room_reason);
	if (pg_atomic_read_u32(&work->failure) != FAILURE_NONE)
		return connection_fail(feed->request.connection, pg_atomic_read_u32(&work->failure));
	return rewind_claims(work) > 0;
}

bool
table_claim_whole(const TableRequest *request)
{
	TableFeed feed = {*request, .pages = RelationGetNumberOfBlocks(request->table)};

	return feed.pages > 0 && cache_bypass_reason(request->table, request->snapshot) == NULL &&
		   use_cache(&feed) != NULL && feed.pages_resident == feed.pages;
}

/* What each page may take, if all that are missing are to fit, and any one piece on its device. */
static double
room_a_page(const TableFeed *feed, const ResidentQuery *query, CacheRoom room)
{
	double missing = -(double) feed->pages_resident;

	for (uint32 segment = 0; segment < query->segment_count; segment++)
		missing += page_set_count(&resident_maps(query)[segment].visible);
	return (double) room.bytes / Max(Max(missing / room.devices, Min(missing, SEGMENT_PAGES)), 1);
}

bool
table_load_piece(const TableRequest *request, CacheRoom room, BlockNumber *page)
{
	TableFeed feed = {*request, .pages = RelationGetNumberOfBlocks(request->table)};
	BlockNumber first = *page;
	const ResidentQuery *query;
	Worklist *work;

	*page = InvalidBlockNumber;
	if (feed.pages == 0 || (query = use_cache(&feed)) == NULL || first >= feed.pages)
		return true;
	work = create_worklist(&feed, query);
	work->loads_one_piece = true;
	work->most_bytes_a_page = room_a_page(&feed, query, room);
	for (uint32 claim = 0; claim <= first / SEGMENT_PAGES; claim++)
		worklist_progress(work)[claim] = Min(first, worklist_claim_end(work, claim));
	rewind_claims(work);
	reader_run(reader_create(request->table, request->snapshot, request->connection, work, true),
			   work, InvalidBlockNumber);
	hint_residency(&feed, feed.pages_resident + pg_atomic_read_u32(&work->pages_cached));
	if (rewind_claims(work) > 0)
		*page = worklist_progress(work)[pg_atomic_read_u32(&work->next_claim)];
	return pg_atomic_read_u32(&work->pages_refused) == 0;
}

uint64
table_feed_rows(const TableFeed *feed)
{
	return feed->rows_resident +
		   (feed->work != NULL ? pg_atomic_read_u64(&feed->work->rows_read) : 0);
}
