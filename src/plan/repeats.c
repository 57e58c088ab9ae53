#include "plan/query_compat.h"

#include "plan/repeats.h"

#include <math.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "feed/hints.h"
#include "miscadmin.h"
#include "plan/cost.h"
#include "settings.h"
#include "shared_table.h"
#include "utils/timestamp.h"

/* A statement that is cheaper or quicker than this has nothing to gain from a task. */
#define LEAST_COST (3 * TASK_COST)
#define LEAST_SECONDS 0.001
#define LONGEST_PAUSE (10 * USECS_PER_MINUTE)

typedef struct Repeats
{
	uint64 runs;
	uint64 runs_when_due; /* the last time */
	TimestampTz time_when_due;
	bool is_due;
} Repeats;

static SharedTable all_repeats = {"gpujoin repeats", sizeof(Repeats)};
static ExecutorStart_hook_type previous_start_hook;
static ExecutorEnd_hook_type previous_end_hook;

bool
repeats_are_counted(void)
{
	return gpujoin_settings.load_after > 0 && gpujoin_settings.mode == MODE_AUTO &&
		   gpujoin_settings.use_cache && !IsParallelWorker();
}

static bool
is_costly(const PlannedStmt *statement)
{
	return statement->planTree->total_cost >= LEAST_COST && statement->relationOids != NIL;
}

static uint64
signature(const PlannedStmt *statement)
{
	uint64 hash = hash_combine64(MyDatabaseId, ilogb(statement->planTree->total_cost) / 2);
	ListCell *cell;

	foreach(cell, plan_permissions(statement))
	{
		const Permission *entry = lfirst(cell);

		if (!bms_is_empty(entry->selectedCols))
			hash = hash_combine64(hash, (uint64) bms_hash_value(entry->selectedCols) << 32 |
											entry->relid);
	}
	return hash;
}

/* All that a statement is sure to have in common before and after planning is its first table. */
static uint64
first_table_signature(List *tables)
{
	const RangeTblEntry *first = tables != NIL ? linitial(tables) : NULL;

	return (uint64) MyDatabaseId << 32 |
		   (first != NULL && first->rtekind == RTE_RELATION ? first->relid : InvalidOid);
}

static bool
is_due(uint64 key)
{
	Repeats repeats;

	shared_table_read(&all_repeats, key, &repeats);
	return repeats.is_due;
}

static void
set_due(uint64 key, bool due)
{
	((Repeats *) shared_table_acquire(&all_repeats, key))->is_due = due;
	shared_table_release(&all_repeats);
}

/* Looking costs a planning or two, so the gaps double for a statement that gains nothing. */
static bool
count_run(Repeats *repeats, TimestampTz now)
{
	if (++repeats->runs < (uint64) gpujoin_settings.load_after ||
		(repeats->runs < 2 * repeats->runs_when_due &&
		 now < repeats->time_when_due + LONGEST_PAUSE))
		return false;
	*repeats = (Repeats){repeats->runs, repeats->runs, now, true};
	return true;
}

static void
note_run(const PlannedStmt *statement)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();
	bool due = count_run(shared_table_acquire(&all_repeats, signature(statement)), now);

	shared_table_release(&all_repeats);
	if (!due)
		return;
	set_due(first_table_signature(statement->rtable), true);
	/* A cached plan would never come before the planner again. */
	replan_in_this_backend(llast_oid(statement->relationOids));
}

bool
repeats_may_be_due(const Query *query)
{
	return is_due(first_table_signature(query->rtable));
}

bool
repeats_take_due(const PlannedStmt *statement, bool foreseen)
{
	if (!is_costly(statement) || !is_due(signature(statement)))
		return false;
	/* Another statement on the same first table may have cleared that mark. */
	set_due(first_table_signature(statement->rtable), !foreseen);
	set_due(signature(statement), !foreseen);
	return foreseen;
}

void
repeats_restart(const PlannedStmt *statement)
{
	*(Repeats *) shared_table_acquire(&all_repeats, signature(statement)) = (Repeats){0};
	shared_table_release(&all_repeats);
}

static void
start_executor(QueryDesc *query, int flags)
{
	MemoryContext caller;

	(previous_start_hook != NULL ? previous_start_hook : standard_ExecutorStart)(query, flags);
	if (query->totaltime != NULL || !is_costly(query->plannedstmt) || !repeats_are_counted())
		return;
	/* pg_stat_statements and auto_explain use the same instrument, and need all of it. */
	caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	query->totaltime = InstrAlloc(1, INSTRUMENT_ALL, false);
	MemoryContextSwitchTo(caller);
}

static void
end_executor(QueryDesc *query)
{
	bool counts =
		query->totaltime != NULL && is_costly(query->plannedstmt) && repeats_are_counted();

	if (counts)
	{
		InstrEndLoop(query->totaltime);
		counts = query->totaltime->total >= LEAST_SECONDS;
	}
	(previous_end_hook != NULL ? previous_end_hook : standard_ExecutorEnd)(query);
	if (counts)
		note_run(query->plannedstmt);
}

void
repeats_install(void)
{
	shared_table_declare(&all_repeats);
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
	previous_end_hook = ExecutorEnd_hook;
	ExecutorEnd_hook = end_executor;
}
