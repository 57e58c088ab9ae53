/*
 * The column cache. Tables have one segment, and a set of their pages is a word.
 */
#include "execute.h"
#include "pieces.h"
#include "service/cache.h"

#define PAGES 16
#define ALL_PAGES 0xffff
#define MAP_LSN 100

static Rows *
new_table(void)
{
	Rows *rows = rows_new("wt");

	while (rows->count < PAGES * PAGE_ROWS)
		ADD_ROW(rows, NUMBER(rows->count), TEXT(scratch_format("row %u", rows->count)));
	return rows;
}

static Rows *
rows_on_pages(const Rows *table, uint64_t pages)
{
	Rows *rows = rows_new("wt");

	for (uint32_t row = 0; row < table->count; row++)
		if ((pages >> (row / PAGE_ROWS)) & 1)
			rows_add(rows, row_at(table, row));
	return rows;
}

static bool
offer_piece(const Rows *table, PieceHead head, uint32_t first_page)
{
	Reply reply =
		client_request((Request){.kind = REQUEST_FEED}, pack_piece(table, head, first_page));

	CHECK_EQUAL(reply.kind, REPLY_DONE);
	return reply.value;
}

static bool
offer(const Rows *table, uint32_t relation, uint32_t first_page, uint32_t pages)
{
	return offer_piece(
		table, (PieceHead){.table = table_key(relation), .page_count = pages, .stamp = {MAP_LSN}},
		first_page);
}

static ResidentQuery
query_of(uint32_t relation)
{
	return (ResidentQuery){.table = table_key(relation), .column_count = 2, .segment_count = 1};
}

static Reply
look_up(uint64_t task, ResidentQuery query, uint64_t map_lsn, uint64_t visible)
{
	Message message = {0};

	message_append(&message, &query, sizeof(query));
	append_column_keys(&message, query.column_count);
	for (uint32_t segment = 0; segment < query.segment_count; segment++)
		message_append(&message, &(SegmentMap){.stamp = {map_lsn}, .visible = {{visible}}},
					   sizeof(SegmentMap));
	return client_request((Request){.kind = REQUEST_RESIDENT, .task = task}, message);
}

static uint64_t
resident_pages(Reply reply)
{
	const char *payload = client_payload();

	CHECK_EQUAL(reply.kind, REPLY_DONE);
	return ((const SegmentMap *) (payload + reply.size))[-1].resident.words[0];
}

static uint64_t
pages_of(uint32_t relation)
{
	return resident_pages(look_up(0, query_of(relation), MAP_LSN, ALL_PAGES));
}

static Execution
begin_scan(const Rows *table)
{
	Plan *plan = plan_new();

	plan_output(plan, column_of(table, 0, 0));
	plan_output(plan, column_of(table, 0, 1));
	plan_result(plan, table, 0);
	return execution_begin(plan);
}

static void
check_scan(const Rows *table, uint64_t map_lsn, uint64_t visible, uint64_t wanted)
{
	Execution scan = begin_scan(table);

	CHECK_EQUAL(resident_pages(look_up(scan.task, query_of(1), map_lsn, visible)), wanted);
	execution_run(&scan, 0, RUN_LAST);
	CHECK_SAME_ROWS(scan.rows, rows_on_pages(table, wanted));
	client_end();
}

TEST(cache_serves_each_visible_page_once)
{
	const Rows *table = new_table();

	check_scan(table, MAP_LSN, ALL_PAGES, 0);
	CHECK(offer(table, 1, 0, 8) && offer(table, 1, 4, 8));
	check_scan(table, MAP_LSN, ALL_PAGES, 0x0fff);
	check_scan(table, MAP_LSN, 0xa6b5, 0x06b5);
	CHECK_EQUAL(pages_of(2), 0);
}

TEST(cache_adds_to_input_that_is_waiting)
{
	Rows *table = new_table();
	Execution scan = begin_scan(table);

	CHECK(offer(table, 1, 0, 4) && offer(table, 1, 4, 8));
	execution_feed(&scan, 0, pack_rows(table, 12 * PAGE_ROWS, table->count));
	CHECK_EQUAL(resident_pages(look_up(scan.task, query_of(1), MAP_LSN, 0xf5b)), 0xf5b);
	execution_run(&scan, 0, RUN_LAST);
	CHECK_SAME_ROWS(scan.rows, rows_on_pages(table, 0xff5b));
}

TEST(cache_needs_every_column_and_keeps_each_once)
{
	const Rows *table = new_table();
	ResidentQuery query = query_of(1);
	uint64_t size;

	CHECK(offer(table, 1, 0, PAGES));
	size = cache_used(0);
	CHECK(offer(table, 1, 0, PAGES));
	CHECK_EQUAL(cache_used(0), size);
	query.column_count = 1;
	CHECK_EQUAL(resident_pages(look_up(0, query, MAP_LSN, ALL_PAGES)), ALL_PAGES);
	query.column_count = 3;
	CHECK_EQUAL(resident_pages(look_up(0, query, MAP_LSN, ALL_PAGES)), 0);
}

TEST(cache_drops_superseded_and_truncated_pieces)
{
	const Rows *table = new_table();
	ResidentQuery truncated = query_of(1);
	uint64_t size;

	CHECK(offer(table, 2, 0, PAGES));
	size = cache_used(0);
	CHECK(offer(table, 1, 2, 3) && offer(table, 1, 0, PAGES));
	CHECK_EQUAL(cache_used(0), 2 * size);
	truncated.segment_count = 0;
	CHECK_EQUAL(look_up(0, truncated, MAP_LSN, 0).kind, REPLY_DONE);
	CHECK_EQUAL(cache_used(0), size);
}

TEST(cache_has_stale_pieces_revalidated)
{
	const Rows *table = new_table();
	TableKey key = table_key(1);
	ResidentQuery insistent = query_of(1);
	Message revalidation = {0};
	Reply reply;
	StalePiece piece;

	CHECK(offer(table, 1, 0, PAGES));
	insistent.revalidated = true;
	CHECK_EQUAL(resident_pages(look_up(0, insistent, MAP_LSN + 1, ALL_PAGES)), 0);
	reply = look_up(0, query_of(1), MAP_LSN + 1, ALL_PAGES);
	CHECK_EQUAL(reply.kind, REPLY_STALE);
	CHECK_EQUAL(reply.size, sizeof(StalePiece) + PAGES * sizeof(PieceEntry));

	piece = *(const StalePiece *) client_payload();
	CHECK_EQUAL(piece.valid.words[0], ALL_PAGES);
	piece.valid.words[0] = 0x7fe3;
	piece.stamp.map_lsn++;
	message_append(&revalidation, &key, sizeof(key));
	message_append(&revalidation, NULL, REVALIDATION_HEAD_SIZE - sizeof(key));
	message_append(&revalidation, &piece, sizeof(piece));
	CHECK_EQUAL(client_request((Request){.kind = REQUEST_REVALIDATE}, revalidation).kind,
				REPLY_DONE);
	check_scan(table, MAP_LSN + 1, ALL_PAGES, 0x7fe3);
}

TEST(cache_ties_a_piece_without_lsns_to_its_catalog_row)
{
	ResidentQuery query = query_of(1);

	CHECK(offer_piece(new_table(),
					  (PieceHead){.table = query.table, .class_xmin = 7, .page_count = PAGES}, 0));
	query.class_xmin = 7;
	CHECK_EQUAL(resident_pages(look_up(0, query, 0, ALL_PAGES)), ALL_PAGES);
	query.class_xmin = 8;
	CHECK_EQUAL(resident_pages(look_up(0, query, 0, ALL_PAGES)), 0);
	CHECK_EQUAL(cache_used(0), 0);
}

TEST(cache_evicts_the_least_recently_used)
{
	const Rows *table = new_table();
	uint64_t size;

	CHECK(offer(table, 1, 0, PAGES) && offer(table, 2, 0, PAGES));
	cache_open(size = cache_used(0));
	CHECK_EQUAL(pages_of(1), ALL_PAGES);
	CHECK(offer(table, 3, 0, PAGES));
	CHECK_EQUAL(cache_used(0), size);
	CHECK_EQUAL(pages_of(1), ALL_PAGES);
	CHECK_EQUAL(pages_of(2), 0);
	CHECK_EQUAL(pages_of(3), ALL_PAGES);
}

TEST(cache_keeps_the_start_of_a_table_too_large_for_it)
{
	const Rows *table = new_table();
	const CachedColumnReport *reports;

	CHECK(offer(table, 1, 0, 8));
	cache_open(cache_used(0));
	CHECK(!offer(table, 1, 8, 8));
	CHECK_EQUAL(pages_of(1), 0xff);
	CHECK_EQUAL(client_request((Request){.kind = REQUEST_CACHE_LIST}, NO_PAYLOAD).size,
				2 * sizeof(CachedColumnReport));
	reports = client_payload();
	CHECK(reports[0].refused && reports[0].pages == 8);
	CHECK_EQUAL(reports[1].rows, 8 * PAGE_ROWS);
	CHECK_EQUAL(reports[0].bytes + reports[1].bytes, cache_used(0));
}

TEST(cache_leaves_a_running_task_its_columns)
{
	Rows *table = new_table();
	Execution scan = begin_scan(table);
	uint64_t size;

	CHECK(offer(table, 1, 0, PAGES));
	cache_open(size = cache_used(0));
	CHECK_EQUAL(resident_pages(look_up(scan.task, query_of(1), MAP_LSN, ALL_PAGES)), ALL_PAGES);
	CHECK(!offer(table, 2, 0, PAGES));
	CHECK_EQUAL(client_forget(table_key(1)), size);
	execution_run(&scan, 0, RUN_LAST);
	CHECK_SAME_ROWS(scan.rows, table);
}

/* Groups keep the addresses of cached strings, and copy the others. */
TEST(cache_outlives_the_groups_that_point_into_it)
{
	const Rows *table = new_table();
	Plan *plan = plan_new();
	Rows *wanted = rows_new("tw");
	Execution grouping;

	plan_load(plan, 0, column_of(table, 0, 1));
	plan_output(plan, in_register(0, VALUE_BYTES));
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, table, 1, 1);
	grouping = execution_begin(plan);
	CHECK(offer(table, 1, 0, 8));
	CHECK_EQUAL(resident_pages(look_up(grouping.task, query_of(1), MAP_LSN, ALL_PAGES)), 0xff);
	execution_run(&grouping, 0, 0);
	CHECK(client_forget(table_key(1)) > 0);
	execution_feed_and_run(&grouping, 0);
	execution_run(&grouping, 1, RUN_LAST);
	for (uint32_t row = 0; row < table->count; row++)
		ADD_ROW(wanted, row_at(table, row)[1], NUMBER(row < 8 * PAGE_ROWS ? 2 : 1));
	CHECK_SAME_ROWS(grouping.rows, wanted);
}

TEST(cache_forgets_what_a_pattern_matches)
{
	const Rows *table = new_table();
	uint64_t size;

	CHECK(offer(table, 1, 0, PAGES));
	size = cache_used(0);
	CHECK(offer(table, 2, 0, PAGES) && offer(table, 3, 0, PAGES));
	CHECK_EQUAL(client_forget((TableKey){.database = 6}), 0);
	CHECK_EQUAL(client_forget((TableKey){.relation = 2}), size);
	CHECK(pages_of(1) == ALL_PAGES && pages_of(2) == 0);
	CHECK_EQUAL(client_forget((TableKey){.database = table_key(1).database}), 2 * size);
}
