#include "compat.h"

#include "feed/loader.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "compile/chain.h"
#include "executor/executor.h"
#include "feed/table.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "settings.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#define LOADER_NAME "gpujoin loader"

static Load load;
static bool load_is_open;
static bool has_requested;
static ExecutorEnd_hook_type previous_end_hook;

static void
loader_launch(void)
{
	BackgroundWorker worker = {.bgw_name = LOADER_NAME,
							   .bgw_type = LOADER_NAME,
							   .bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "gpujoin",
							   .bgw_function_name = "gpujoin_loader_main"};

	if (backlog_needs_loader())
		RegisterDynamicBackgroundWorker(&worker, NULL);
}

void
loader_request(const Load *wanted)
{
	backlog_add(wanted);
	has_requested = true;
}

/* Any sooner, the loader would take a core from the statement that asked for it. */
static void
end_executor(QueryDesc *query)
{
	(previous_end_hook != NULL ? previous_end_hook : standard_ExecutorEnd)(query);
	if (has_requested)
		loader_launch();
	has_requested = false;
}

void
loader_install(void)
{
	backlog_install();
	previous_end_hook = ExecutorEnd_hook;
	ExecutorEnd_hook = end_executor;
}

/* A load that is still open has met an error, which would only come again. */
static void
hand_over(int code, Datum argument)
{
	if (load_is_open)
		hint_set_unloadable(load.hint);
	backlog_resign();
	loader_launch();
}

/* DROP DATABASE and its kin hold this lock while they wait for all connections to end. */
static void
exit_if_database_is_wanted(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL)
		return;
	ereport(DEBUG1, errmsg("gpujoin leaves database %u, which is locked", MyDatabaseId));
	load_is_open = false;
	backlog_drop_database(MyDatabaseId);
	proc_exit(0);
}

static CacheRoom
free_room(Connection *connection)
{
	Reply reply = connection_request(connection, (Request){.kind = REQUEST_DEVICE});
	const DeviceReport *devices = (const DeviceReport *) connection->line.buffer;
	CacheRoom room = {PG_UINT64_MAX, (uint32) reply.value};

	for (uint32 at = 0; at < room.devices; at++)
		room.bytes = Min(room.bytes, devices[at].cache_size - devices[at].cache_used);
	return room;
}

/* Leaves out the columns that have been dropped since the load was asked for. */
static TableRequest
request_for(Relation table, Connection *connection)
{
	TupleDesc row_type = RelationGetDescr(table);
	AttrNumber *attributes = palloc((row_type->natts + 1) * sizeof(AttrNumber));
	int count = 0;

	for (int number = 0; number <= row_type->natts; number++)
		if (load_has_attribute(&load, number) &&
			(number == PRESENCE_ATTRIBUTE || !TupleDescAttr(row_type, number - 1)->attisdropped))
			attributes[count++] = (AttrNumber) number;
	return (TableRequest){table, GetActiveSnapshot(), attributes, count, connection};
}

static void
conclude(const TableRequest *request, const char *obstacle)
{
	const char *name = RelationGetRelationName(request->table);
	HintKey loaded = hint_key(request->table, request->attributes, request->column_count);

	if (hint_share(loaded) >= load.share - LEAST_MISSING_SHARE)
		ereport(DEBUG1, errmsg("gpujoin has loaded \"%s\"", name));
	else
	{
		hint_set_unloadable(load.hint);
		ereport(LOG, errmsg("gpujoin could not load \"%s\": %s", name,
							obstacle != NULL ? obstacle : not_vacuumed_reason));
	}
}

/* Returns whether pieces are left. */
static bool
load_piece(Relation table, Connection *connection, BlockNumber *page)
{
	TableRequest request = request_for(table, connection);
	const char *obstacle = cache_bypass_reason(table, request.snapshot);

	if (request.column_count == 0 || hint_key(table, NULL, 0).file != load.hint.file)
		return false;
	pgstat_report_activity(STATE_RUNNING, psprintf("loading %s", RelationGetRelationName(table)));
	if (obstacle == NULL && connection_open(connection) &&
		!table_load_piece(&request, free_room(connection), page))
		obstacle = no_room_reason;
	if (!connection_is_sound(connection))
		obstacle = failure_reason(connection->failure);
	if (obstacle == NULL && *page != InvalidBlockNumber)
		return true;
	conclude(&request, obstacle);
	return false;
}

/* Gives way to DDL. If the table is still wanted after that, it will be asked for again. */
static bool
load_piece_in_transaction(Connection *connection, BlockNumber *page)
{
	Relation table;
	bool goes_on = false;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	exit_if_database_is_wanted();
	if (ConditionalLockRelationOid(load.relation, AccessShareLock) &&
		(table = try_table_open(load.relation, NoLock)) != NULL)
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		goes_on = load_piece(table, connection, page);
		PopActiveSnapshot();
		table_close(table, NoLock);
	}
	else
		ereport(DEBUG1, errmsg("gpujoin leaves table %u, which is locked or gone", load.relation));
	CommitTransactionCommand();
	return goes_on;
}

/* The backend that asked for the load has found that it may use the cache. */
static void
override_settings(void)
{
	SetConfigOption("gpujoin.use_cache", "on", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("gpujoin.cache_on_standby", "on", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("lock_timeout", "100ms", PGC_SUSET, PGC_S_OVERRIDE);
}

void
gpujoin_loader_main(Datum argument)
{
	Connection *connection;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	if (!backlog_take(&load))
		return;
	load_is_open = true;
	before_shmem_exit(hand_over, 0);
	BackgroundWorkerInitializeConnectionByOid(load.database, InvalidOid, 0);
	override_settings();
	connection = connection_create();
	do
	{
		BlockNumber page = 0;

		load_is_open = true;
		while (load_piece_in_transaction(connection, &page))
			CHECK_FOR_INTERRUPTS();
		connection_close(connection);
		load_is_open = false;
		if (page > 0)
			replan_in_all_backends(load.relation);
	} while (backlog_take(&load));
}
