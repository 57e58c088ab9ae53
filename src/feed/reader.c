#include "compat.h"

#include "feed/reader.h"

#include "access/heapam.h"
#include "access/visibilitymap.h"
#include "feed/decoder.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/predicate.h"
#include "wait_events.h"

#define SHORT_READ_PAGES 2048
#define SMALL_CHUNK_ROWS 16000

struct Reader
{
	Relation table;
	Snapshot snapshot;
	Connection *connection;
	BufferAccessStrategy strategy;
	Decoder *decoder;
	Worklist *work;
	Buffer map_buffer;
	bool leads;
	bool must_stop;
	BlockNumber pages_read;
	int32 unvacuumed; /* pages of the current claim */

	Builder *streamed;
	Builder *cacheable; /* the all-visible pages of one segment */
	PieceEntry *entries;
	uint32 entry_count;
	uint32 segment;
};

Reader *
reader_create(Relation table, Snapshot snapshot, Connection *connection, const Worklist *work,
			  bool leads)
{
	Reader *reader = palloc(sizeof(Reader));

	*reader =
		(Reader){.table = table, .snapshot = snapshot, .connection = connection, .leads = leads};
	/* As for a sequential scan, a large table does not flush the shared buffers. */
	if (work->pages > (BlockNumber) NBuffers / 4)
		reader->strategy = GetAccessStrategy(BAS_BULKREAD);
	reader->decoder =
		decoder_create(RelationGetDescr(table), worklist_attributes(work), work->column_count);
	reader->streamed = decoder_create_builder(reader->decoder);
	if (worklist_query(work) != NULL)
	{
		reader->cacheable = decoder_create_builder(reader->decoder);
		reader->entries = palloc(Min(work->pages, SEGMENT_PAGES) * sizeof(PieceEntry));
	}
	return reader;
}

/* Only the leader can make room, so it never waits. */
static void
respect_budget(Reader *reader)
{
	Worklist *work = reader->work;

	while (pg_atomic_read_u64(&work->waiting_bytes) > work->byte_budget)
	{
		if (reader->leads || pg_atomic_read_u32(&work->state) != ROUND_OPEN)
		{
			reader->must_stop = true;
			return;
		}
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 1,
				  wait_event(WAIT_BACKLOG));
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

/* Returns whether the cache took the chunk. */
static bool
send_chunk(Reader *reader, uint64 size)
{
	Worklist *work = reader->work;
	Reply reply = connection_request(reader->connection,
									 (Request){REQUEST_FEED, work->pipeline, work->task, size});

	if (reply.kind == REPLY_FAILED)
	{
		pg_atomic_write_u32(&work->failure, reader->connection->failure);
		pg_atomic_write_u32(&work->state, ROUND_CLOSED);
	}
	else if (work->task != 0 && (!reply.value || work->budget_covers_cached))
	{
		pg_atomic_fetch_add_u64(&work->waiting_bytes, (int64) size);
		respect_budget(reader);
	}
	return reply.value;
}

static void
send_streamed(Reader *reader)
{
	if (builder_rows(reader->streamed) > 0)
		send_chunk(reader, builder_pack(reader->streamed, reader->connection, 0));
}

static void
send_piece(Reader *reader)
{
	Worklist *work = reader->work;
	const ResidentQuery *query = worklist_query(work);
	size_t keys_size = work->column_count * sizeof(ColumnKey);
	size_t entries_size = reader->entry_count * sizeof(PieceEntry);
	size_t piece_size = sizeof(PieceHead) + keys_size + entries_size;
	uint64 size;
	bool cached;

	if (reader->entry_count == 0)
		return;
	if ((size = builder_pack(reader->cacheable, reader->connection, piece_size)) > 0)
	{
		PieceHead *head = (PieceHead *) (reader->connection->line.buffer + size - piece_size);

		*head = (PieceHead){query->table, query->class_xmin, reader->segment, reader->entry_count,
							resident_maps(query)[reader->segment].stamp};
		memcpy(head + 1, resident_keys(query), keys_size);
		memcpy((char *) (head + 1) + keys_size, reader->entries, entries_size);
	}
	cached = (!work->loads_one_piece || (double) size - (double) piece_size <=
											work->most_bytes_a_page * reader->entry_count) &&
			 send_chunk(reader, size);
	pg_atomic_fetch_add_u32(cached ? &work->pages_cached : &work->pages_refused,
							(int32) reader->entry_count);
	reader->must_stop |= work->loads_one_piece;
	reader->entry_count = 0;
}

/* Most rows of a changed page are old ones, which their hint bits show to be visible. */
static inline bool
is_long_visible(HeapTupleHeader tuple, Snapshot snapshot)
{
	uint16 settled = HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID;

	return (tuple->t_infomask & settled) == settled &&
		   (HeapTupleHeaderXminFrozen(tuple) ||
			TransactionIdPrecedes(HeapTupleHeaderGetRawXmin(tuple), snapshot->xmin));
}

/* The buffer is locked. This is the test that a sequential scan makes. */
static int
list_visible_tuples(const Reader *reader, Buffer buffer, bool all_visible, HeapTupleHeader *tuples)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	OffsetNumber lines[MaxHeapTuplesPerPage];
	Snapshot snapshot = reader->snapshot;
	bool serializable = CheckForSerializableConflictOutNeeded(reader->table, snapshot);
	bool plain = snapshot->snapshot_type == SNAPSHOT_MVCC && !serializable;
	int listed = 0;
	int count = 0;

	/* All are listed before any is read, so that their cache misses overlap. */
	for (OffsetNumber line = FirstOffsetNumber; line <= last && listed < MaxHeapTuplesPerPage;
		 line++)
		if (ItemIdIsNormal(PageGetItemId(page, line)))
		{
			tuples[listed] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, line));
			__builtin_prefetch(tuples[listed]);
			lines[listed++] = line;
		}
	if (all_visible && !serializable)
		return listed;
	for (int at = 0; at < listed; at++)
	{
		bool visible = plain && is_long_visible(tuples[at], snapshot);

		if (!visible)
		{
			HeapTupleData tuple = {.t_len = ItemIdGetLength(PageGetItemId(page, lines[at])),
								   .t_tableOid = RelationGetRelid(reader->table),
								   .t_data = tuples[at]};

			ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), lines[at]);
			visible = all_visible || HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer);
			if (serializable)
				HeapCheckForSerializableConflictOut(visible, reader->table, &tuple, buffer,
													snapshot);
		}
		tuples[count] = tuples[at];
		count += visible;
	}
	return count;
}

/*
 * Faulting in room for a large chunk is much of a short read's cost, so that reuses a small one.
 * Strings are left together, since PostgreSQL is asked about each chunk's dictionary.
 */
static bool
should_send_streamed(const Reader *reader)
{
	return builder_is_full(reader->streamed) ||
		   (reader->pages_read < SHORT_READ_PAGES &&
			builder_rows(reader->streamed) >= SMALL_CHUNK_ROWS &&
			!builder_has_strings(reader->streamed));
}

/* `cacheable` is whether the page was all-visible when the map was stamped. Returns its rows. */
static int
read_page(Reader *reader, BlockNumber number, bool cacheable)
{
	Buffer buffer =
		ReadBufferExtended(reader->table, MAIN_FORKNUM, number, RBM_NORMAL, reader->strategy);
	Page page = BufferGetPage(buffer);
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	XLogRecPtr lsn;
	int count;

	heap_page_prune_opt(reader->table, buffer);
	/* Pins the map's page now, so that nothing is read from disk under the lock. */
	cacheable = cacheable && VM_ALL_VISIBLE(reader->table, number, &reader->map_buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	check_snapshot_age(reader->snapshot, reader->table, page);
	cacheable = cacheable && PageIsAllVisible(page) &&
				VM_ALL_VISIBLE(reader->table, number, &reader->map_buffer);
	reader->unvacuumed += !cacheable && !PageIsNew(page);
	lsn = cacheable ? BufferGetLSNAtomic(buffer) : InvalidXLogRecPtr;
	count = list_visible_tuples(
		reader, buffer,
		cacheable || (PageIsAllVisible(page) && !reader->snapshot->takenDuringRecovery), tuples);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	if (cacheable || reader->work->task != 0)
		decoder_run(reader->decoder, tuples, count,
					cacheable ? reader->cacheable : reader->streamed);
	ReleaseBuffer(buffer);

	if (cacheable)
		reader->entries[reader->entry_count++] =
			(PieceEntry){lsn, number % SEGMENT_PAGES, builder_rows(reader->cacheable)};
	if (cacheable && builder_is_full(reader->cacheable))
		send_piece(reader);
	reader->pages_read++;
	if (should_send_streamed(reader))
		send_streamed(reader);
	return count;
}

static bool
may_go_on(const Reader *reader)
{
	return !reader->must_stop && pg_atomic_read_u32(&reader->work->state) != ROUND_CLOSED;
}

/* With the cache in use, a claim is a segment. Returns how many pages were read. */
static BlockNumber
read_claim(Reader *reader, uint32 claim, BlockNumber most_pages)
{
	Worklist *work = reader->work;
	const SegmentMap *map =
		worklist_query(work) != NULL ? &resident_maps(worklist_query(work))[claim] : NULL;
	BlockNumber page = worklist_progress(work)[claim];
	BlockNumber pages = 0;
	int64 rows = 0;

	reader->segment = claim;
	reader->unvacuumed = 0;
	for (; page < worklist_claim_end(work, claim) && pages < most_pages && may_go_on(reader);
		 page++)
	{
		bool cacheable = map != NULL && page_set_has(&map->visible, page % SEGMENT_PAGES);

		if (cacheable ? page_set_has(&map->resident, page % SEGMENT_PAGES) : work->loads_one_piece)
			continue;
		CHECK_FOR_INTERRUPTS();
		rows += read_page(reader, page, cacheable);
		pages++;
	}
	send_piece(reader);
	worklist_progress(work)[claim] = page;
	pg_atomic_fetch_add_u32(&work->pages_read, (int32) pages);
	pg_atomic_fetch_add_u32(&work->pages_unvacuumed, reader->unvacuumed);
	pg_atomic_fetch_add_u64(&work->rows_read, rows);
	return pages;
}

bool
reader_run(Reader *reader, Worklist *work, BlockNumber pages)
{
	BlockNumber done = 0;
	uint32 claim;

	reader->work = work;
	reader->must_stop = false;
	while (done < pages && may_go_on(reader) &&
		   (claim = pg_atomic_fetch_add_u32(&work->next_claim, 1)) < work->claim_count)
		done +=
			read_claim(reader, claim, pages < work->claim_pages ? pages - done : work->claim_pages);
	send_streamed(reader);
	if (BufferIsValid(reader->map_buffer))
		ReleaseBuffer(reader->map_buffer);
	reader->map_buffer = InvalidBuffer;
	return pg_atomic_read_u32(&work->next_claim) < work->claim_count &&
		   pg_atomic_read_u32(&work->state) != ROUND_CLOSED;
}
