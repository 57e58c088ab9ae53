/*
 * gpujoin.prewarm, gpujoin.evict and the function behind gpujoin.cache.
 */
#include "compat.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/visibilitymap.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "compile/chain.h"
#include "feed/forget.h"
#include "feed/hints.h"
#include "feed/table.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "shared_state.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(gpujoin_prewarm);
PG_FUNCTION_INFO_V1(gpujoin_evict);
PG_FUNCTION_INFO_V1(gpujoin_cache);

/* The table and all its partitions or children, locked. Only its owner may move it in or out. */
static List *
owned_tables(FunctionCallInfo fcinfo)
{
	Oid table = PG_GETARG_OID(0);
	char kind;

	shared_state_require();
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the table must not be null"));
	if ((kind = get_rel_relkind(table)) == '\0')
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", table));
	if (!owns_relation(table, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(kind), get_rel_name(table));
	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table or materialized view", get_rel_name(table)));
	LockRelationOid(table, AccessShareLock);
	return find_all_inheritors(table, AccessShareLock, NULL);
}

static List *
named_attributes(Relation table, ArrayType *names)
{
	List *attributes = NIL;
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(names, NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR, &elements, &nulls, &count);
	for (int at = 0; at < count; at++)
	{
		const char *name = nulls[at] ? "" : NameStr(*DatumGetName(elements[at]));
		AttrNumber attribute = get_attnum(RelationGetRelid(table), name);

		if (attribute <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", name,
						   RelationGetRelationName(table)));
		attributes = list_append_unique_int(attributes, attribute);
	}
	return attributes;
}

static List *
all_attributes(Relation table)
{
	List *attributes = list_make1_int(PRESENCE_ATTRIBUTE);

	for (int at = 0; at < RelationGetNumberOfAttributes(table); at++)
		if (!TupleDescAttr(RelationGetDescr(table), at)->attisdropped)
			attributes = lappend_int(attributes, at + 1);
	return attributes;
}

typedef struct Prewarming
{
	Activity *activity;
	TableFeed *feed;
} Prewarming;

static bool
show_rows_loaded(void *argument)
{
	const Prewarming *prewarming = argument;

	prewarming->activity->progress.rows_done = (int64) table_feed_rows(prewarming->feed);
	activity_publish(prewarming->activity);
	return true;
}

/* Returns the pages that are resident afterwards, and says why any others are not. */
static uint64
prewarm_table(Relation table, List *columns, Connection *connection, Activity *activity)
{
	AttrNumber *attributes = palloc(list_length(columns) * sizeof(AttrNumber));
	TableRequest request = {table, GetActiveSnapshot(), attributes, list_length(columns),
							connection};
	FeedTotals *totals = palloc0(sizeof(FeedTotals));
	const char *bypass = cache_bypass_reason(table, request.snapshot);
	Prewarming prewarming = {activity};
	Pace pace = {show_rows_loaded, &prewarming};
	ListCell *cell;

	foreach(cell, columns)
		attributes[foreach_current_index(cell)] = (AttrNumber) lfirst_int(cell);
	activity_set_phase(activity, "loading", 0, (int64) table->rd_rel->reltuples);
	if (bypass != NULL)
		totals->reasons = list_make1(unconstify(char *, bypass));
	else if (columns != NIL)
		for (prewarming.feed = table_feed_begin(&request, &pace, totals);
			 table_feed_round(prewarming.feed);)
			;
	if (!connection_is_sound(connection))
		failure_raise(connection->failure);
	if (totals->pages_cached > 0)
		replan_in_all_backends(RelationGetRelid(table));
	foreach(cell, totals->reasons)
		if (lfirst(cell) != first_read_reason)
			ereport(NOTICE, errmsg("\"%s\" is not wholly resident: %s",
								   RelationGetRelationName(table), (char *) lfirst(cell)));
	return totals->pages_resident + totals->pages_cached;
}

Datum
gpujoin_prewarm(PG_FUNCTION_ARGS)
{
	List *tables = owned_tables(fcinfo);
	Connection *connection = connection_create();
	Activity *activity = activity_begin("prewarm");
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin prewarm", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	uint64 pages = 0;
	ListCell *cell;

	activity->progress.batches = list_length(tables);
	connection_open(connection);
	foreach(cell, tables)
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);
		List *columns = PG_ARGISNULL(1) ? all_attributes(table)
										: named_attributes(table, PG_GETARG_ARRAYTYPE_P(1));

		activity->progress.batch = foreach_current_index(cell) + 1;
		if (table->rd_tableam == GetHeapamTableAmRoutine())
			pages += prewarm_table(table, columns, connection, activity);
		table_close(table, NoLock);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	activity_end(activity);
	connection_close(connection);
	PG_RETURN_INT64(pages);
}

Datum
gpujoin_evict(PG_FUNCTION_ARGS)
{
	List *tables = owned_tables(fcinfo);
	TableKey *patterns = palloc(list_length(tables) * sizeof(TableKey));
	ListCell *cell;

	foreach(cell, tables)
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);

		patterns[foreach_current_index(cell)] =
			(TableKey){.database = MyDatabaseId, .relation = lfirst_oid(cell)};
		hint_forget(table);
		table_close(table, NoLock);
	}
	PG_RETURN_INT64(forget_tables(patterns, list_length(tables)));
}

static const char *
streaming_reason(const CachedColumnReport *report, BlockNumber pages, BlockNumber visible)
{
	if (report->refused)
		return no_room_reason;
	if (visible < pages)
		return not_vacuumed_reason;
	return report->pages < pages ? first_read_reason : NULL;
}

/* A page that has changed stays in its piece until the next VACUUM, but is no longer usable. */
static void
put_column(ReturnSetInfo *result, Relation table, const CachedColumnReport *report)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	BlockNumber visible;
	const char *reason;
	char *name = get_attname(RelationGetRelid(table), (AttrNumber) report->attnum, true);

	visibilitymap_count(table, &visible, NULL);
	reason = streaming_reason(report, pages, visible);
	if (name != NULL && get_attnum(RelationGetRelid(table), name) != InvalidAttrNumber)
		tuplestore_putvalues(result->setResult, result->setDesc,
							 (Datum[]){ObjectIdGetDatum(RelationGetRelid(table)),
									   DirectFunctionCall1(namein, CStringGetDatum(name)),
									   UInt64GetDatum(Min(report->pages, visible)),
									   UInt64GetDatum(pages), UInt64GetDatum(report->rows),
									   UInt64GetDatum(report->bytes),
									   reason != NULL ? CStringGetTextDatum(reason) : 0},
							 (bool[]){false, false, false, false, false, false, reason == NULL});
}

static bool
may_see(Oid table)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
		   owns_relation(table, GetUserId());
}

Datum
gpujoin_cache(PG_FUNCTION_ARGS)
{
	Connection *connection = connection_create();
	Reply reply;

	shared_state_require();
	InitMaterializedSRF(fcinfo, 0);
	connection_open(connection);
	reply = connection_request(connection, (Request){.kind = REQUEST_CACHE_LIST});
	for (uint64 at = 0; at < reply.size / sizeof(CachedColumnReport); at++)
	{
		const CachedColumnReport *report =
			(const CachedColumnReport *) connection->line.buffer + at;
		Relation table;
		TableKey key;

		if (report->table.database != MyDatabaseId ||
			(table = try_table_open(report->table.relation, AccessShareLock)) == NULL)
			continue;
		key = cache_table_key(table);
		if (memcmp(&key, &report->table, sizeof(key)) == 0 && may_see(report->table.relation))
			put_column((ReturnSetInfo *) fcinfo->resultinfo, table, report);
		table_close(table, AccessShareLock);
	}
	connection_close(connection);
	return 0;
}
