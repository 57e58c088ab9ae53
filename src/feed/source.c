#include "compat.h"

#include "feed/source.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "feed/builder.h"
#include "feed/index_scan.h"
#include "feed/replay.h"
#include "miscadmin.h"
#include "pgstat.h"

#define FIRST_CHUNK_ROWS 64
#define CHUNK_GROWTH 8

struct Source
{
	MemoryContext memory;
	ChainNode *leaf;
	AttrNumber *attributes; /* the leaf's */
	Encoding *encodings;
	int column_count;
	bool has_layout;
	TableRequest request;
	Pace pace;
	FeedTotals *totals;

	List *members; /* those left, starting with the current one */
	TableFeed *table;
	MemoryContext table_memory;

	Builder *builder;
	uint64 chunk_rows;
	uint64 rows_fed;
	uint64 most_rows; /* of a sample */
	bool is_recorded;

	bool may_find_tree;
	OrderedScan *ordered;
};

Source *
source_begin(const TaskPipeline *pipeline, Connection *connection, uint64 task, Pace pace,
			 FeedTotals *totals)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin source", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Source *source = palloc(sizeof(Source));
	ChainNode *leaf = pipeline->source;
	int count = list_length(pipeline->source_columns);
	Encoding *encodings = palloc(count * sizeof(Encoding));

	*source = (Source){memory,
					   leaf,
					   palloc(count * sizeof(AttrNumber)),
					   encodings,
					   count,
					   .request = {.snapshot = leaf->state->state->es_snapshot,
								   .column_count = count,
								   .connection = connection,
								   .task = task,
								   .pipeline = pipeline->index},
					   .pace = pace,
					   .totals = totals};
	for (int at = 0; at < count; at++)
	{
		const ChainColumn *column =
			chain_column(pipeline->task->chain, list_nth_int(pipeline->source_columns, at));

		source->attributes[at] = column->attribute;
		encodings[at] = column->encoding;
	}
	source->may_find_tree = pipeline->spec.tree_may_stay;
	source->most_rows = pipeline->sample_rows > 0 ? pipeline->sample_rows : PG_UINT64_MAX;
	/* What a sample was found to do holds only for the same rows. */
	source->is_recorded = pipeline->is_provisional || pipeline->task->has_samples;
	if (leaf->members != NIL && !OidIsValid(leaf->index))
		source->members = members_needed(leaf->members);
	if (leaf->members != NIL && !OidIsValid(leaf->index) && pipeline->sample_rows == 0)
		source->table_memory =
			AllocSetContextCreate(memory, "gpujoin table", ALLOCSET_DEFAULT_SIZES);
	else
	{
		source->builder = builder_create(encodings, count);
		source->chunk_rows = pace.may_stop_early ? FIRST_CHUNK_ROWS : PG_UINT32_MAX;
	}
	MemoryContextSwitchTo(caller);
	return source;
}

static AttrNumber *
table_attributes(const Source *source, const Member *member)
{
	AttrNumber *attributes = palloc(source->column_count * sizeof(AttrNumber));

	for (int at = 0; at < source->column_count; at++)
		attributes[at] = member_attribute(member, source->attributes[at]);
	return attributes;
}

/* Each attribute is read once, and the service makes the pipeline's columns of those. */
static void
lay_out(Source *source, const Member *member, AttrNumber *attributes)
{
	TableRequest *request = &source->request;
	Size size = source->column_count * sizeof(ColumnOrigin);
	ColumnOrigin *layout = palloc(size);
	int count = 0;

	for (int at = 0; at < source->column_count; at++)
	{
		AttrNumber attribute = attributes[at];
		int read = 0;

		layout[at] = (ColumnOrigin){NOT_FED, encoding_kind(source->encodings[at]),
									attribute == KIND_ATTRIBUTE ? member->kind : 0};
		if (attribute < 0)
			continue;
		while (read < count && attributes[read] != attribute)
			read++;
		attributes[read] = attribute;
		count = Max(count, read + 1);
		layout[at].fed = read;
	}
	request->column_count = count;
	if (count == 0 && source->column_count > 0)
		attributes[request->column_count++] = PRESENCE_ATTRIBUTE;
	source->has_layout |= count < source->column_count;
	if (source->has_layout)
		connection_send(request->connection,
						(Request){REQUEST_LAYOUT, request->pipeline, .size = size}, layout);
}

static void
begin_table(Source *source, const Member *member)
{
	AttrNumber *attributes = table_attributes(source, member);

	lay_out(source, member, attributes);
	source->request.table = member_table(member);
	source->request.attributes = attributes;
	source->table = table_feed_begin(&source->request, &source->pace, source->totals);
}

/* Returns whether the table has more. The scan never runs, so its instruments are kept here. */
static bool
feed_table(Source *source, const Member *member)
{
	Instrumentation *instrument = member->scan->ps.instrument;
	MemoryContext caller = MemoryContextSwitchTo(source->table_memory);
	uint64 rows_before = source->table != NULL ? table_feed_rows(source->table) : 0;
	uint64 rows;
	bool more;

	if (instrument != NULL)
		InstrStartNode(instrument);
	if (source->table == NULL)
		begin_table(source, member);
	more = table_feed_round(source->table);
	rows = table_feed_rows(source->table) - rows_before;
	if (pgstat_should_count_relation(member_table(member)))
		pending_rows_read(member_table(member)) += (int64) rows;
	if (instrument != NULL)
		InstrStopNode(instrument, (double) rows);
	MemoryContextSwitchTo(caller);
	return more;
}

/* Tables that are wholly resident take no room, so any number of them go in one run. */
static bool
feed_tables(Source *source)
{
	uint64 streamed = source->totals->pages_streamed;

	while (source->members != NIL && source->totals->pages_streamed == streamed &&
		   connection_is_sound(source->request.connection) &&
		   !feed_table(source, linitial(source->members)))
	{
		MemoryContextReset(source->table_memory);
		source->table = NULL;
		source->members = list_delete_first(source->members);
	}
	return source->members != NIL;
}

static void
append_row(Source *source, TupleTableSlot *row, const AttrNumber *attributes, int kind)
{
	builder_reserve(source->builder, 1);
	for (int column = 0; column < source->column_count; column++)
	{
		AttrNumber attribute = attributes[column];
		bool is_null = attribute == NO_ATTRIBUTE;
		Datum datum = attribute > 0					? slot_getattr(row, attribute, &is_null)
					  : attribute == RANK_ATTRIBUTE ? Int64GetDatum((int64) source->rows_fed)
					  : attribute == KIND_ATTRIBUTE ? Int32GetDatum(kind)
													: BoolGetDatum(true);

		builder_append(source->builder, column, &datum, is_null ? &is_null : NULL, 1);
	}
	builder_advance(source->builder, 1);
	source->rows_fed++;
}

static void
send_rows(const Source *source)
{
	Connection *connection = source->request.connection;

	if (builder_rows(source->builder) > 0)
		connection_request(connection,
						   (Request){REQUEST_FEED, source->request.pipeline, source->request.task,
									 builder_pack(source->builder, connection, 0)});
}

static bool
feed_rows(Source *source)
{
	MemoryContext caller = MemoryContextSwitchTo(source->leaf->state->state->es_query_cxt);
	bool more = true;

	while (more && builder_rows(source->builder) < source->chunk_rows &&
		   !builder_is_full(source->builder))
	{
		TupleTableSlot *row = source->ordered != NULL
								  ? ordered_scan_next(source->ordered)
								  : replay_next(source->leaf, source->is_recorded);

		if (!TupIsNull(row))
			append_row(source, row, source->attributes, 0);
		more = !TupIsNull(row) && source->rows_fed < source->most_rows;
	}
	MemoryContextSwitchTo(caller);
	source->chunk_rows = Min(source->chunk_rows * CHUNK_GROWTH, PG_UINT32_MAX);
	send_rows(source);
	return more;
}

/* The table's first rows, which are the same each time. */
static void
sample_table(Source *source, const Member *member)
{
	Instrumentation *instrument = member->scan->ps.instrument;
	Relation table = member_table(member);
	TableScanDesc scan =
		table_beginscan_strat(table, source->request.snapshot, 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(table, NULL);
	const AttrNumber *attributes = table_attributes(source, member);
	uint64 rows_before = source->rows_fed;

	if (instrument != NULL)
		InstrStartNode(instrument);
	while (source->rows_fed < source->most_rows &&
		   connection_is_sound(source->request.connection) &&
		   table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		append_row(source, row, attributes, member->kind);
		if (builder_is_full(source->builder))
			send_rows(source);
	}
	if (instrument != NULL)
		InstrStopNode(instrument, (double) (source->rows_fed - rows_before));
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
}

static void
feed_sample(Source *source)
{
	ListCell *cell;

	foreach(cell, source->members)
		if (source->rows_fed < source->most_rows)
			sample_table(source, lfirst(cell));
	send_rows(source);
}

/* The table's resident pages stand for its rows, and so can find a tree that its index once gave.
 */
static bool
find_resident_tree(Source *source)
{
	TableRequest request = source->request;
	AttrNumber *attributes = palloc(request.column_count * sizeof(AttrNumber));
	Request naming = {REQUEST_RUN, request.pipeline, .flags = RUN_ONLY_NAMES};

	/* No page has the ranks, so any other column holds their place. */
	for (int at = 0; at < request.column_count; at++)
		attributes[at] =
			source->attributes[source->attributes[at] == RANK_ATTRIBUTE ? at == 0 : at];
	request.attributes = attributes;
	naming.flags |= table_claim_whole(&request) ? RUN_LAST : 0;
	return connection_request(request.connection, naming).value > 0;
}

/* The scan node never runs, so its instruments are kept here. */
static bool
feed_through_index(Source *source)
{
	Instrumentation *instrument = source->leaf->state->instrument;
	MemoryContext caller = MemoryContextSwitchTo(source->memory);
	uint64 rows_before = source->rows_fed;
	bool more = false;

	if (instrument != NULL)
		InstrStartNode(instrument);
	source->request.table = ((ScanState *) source->leaf->state)->ss_currentRelation;
	if (source->ordered == NULL && !(source->may_find_tree && find_resident_tree(source)))
		source->ordered = ordered_scan_begin(source->request.table, source->leaf->index,
											 source->request.snapshot);
	if (source->ordered != NULL)
		more = feed_rows(source);
	if (instrument != NULL)
		InstrStopNode(instrument, (double) (source->rows_fed - rows_before));
	MemoryContextSwitchTo(caller);
	return more;
}

bool
source_feed(Source *source)
{
	if (OidIsValid(source->leaf->index))
		return feed_through_index(source);
	if (source->leaf->members == NIL)
		return feed_rows(source);
	if (source->builder == NULL)
		return feed_tables(source);
	feed_sample(source);
	return false;
}

void
source_end(Source *source)
{
	if (source->ordered != NULL)
		ordered_scan_end(source->ordered);
	MemoryContextDelete(source->memory);
}
