#include "compat.h"

#include "exec/bounded_run.h"

#include "exec/node.h"
#include "exec/state.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

static ExecutorRun_hook_type previous_run_hook;

static bool
reads_whole_input(const PlanState *state)
{
	return IsA(state, SortState) || IsA(state, HashState) ||
		   (IsA(state, AggState) && ((const Agg *) state->plan)->aggstrategy != AGG_SORTED);
}

static bool
expect_early_stop(PlanState *state, void *context)
{
	if (node_chain(state) != NULL)
		((GpuJoinState *) state)->may_stop_early = true;
	return !reads_whole_input(state) && planstate_tree_walker(state, expect_early_stop, context);
}

static void
run_executor(QueryDesc *query, ScanDirection direction, uint64 count MORE_RUN_PARAMETERS)
{
	if (count != 0 && !query->already_executed)
		expect_early_stop(query->planstate, NULL);
	(previous_run_hook != NULL ? previous_run_hook
							   : standard_ExecutorRun)(query, direction, count MORE_RUN_ARGUMENTS);
}

void
bounded_run_hook_install(void)
{
	previous_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_executor;
}
