#include "postgres.h"

#include "exec/node.h"

#include "exec/cutoff.h"
#include "exec/explain.h"
#include "exec/scan.h"
#include "executor/executor.h"
#include "feed/replay.h"
#include "miscadmin.h"
#include "shared_state.h"

/* Whether the targets are just the columns that the device returns, in that order. */
static bool
targets_are_plain(const Chain *chain)
{
	Bitmapset *seen = NULL;
	ListCell *cell;

	foreach(cell, chain->targets)
	{
		Var *column = (Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(column, Var) || bms_is_member(column->varattno, seen))
			return false;
		seen = bms_add_member(seen, column->varattno);
	}
	return chain->aggregation == NULL;
}

static void
prepare_host(GpuJoinState *state)
{
	PlanState *node = &state->base.ss.ps;
	List *variables = NIL;
	ListCell *cell;

	foreach(cell, state->chain->columns)
		variables = lappend(variables, ((ChainColumn *) lfirst(cell))->var);
	state->columns =
		ExecInitExtraTupleSlot(node->state, ExecTypeFromExprList(variables), &TTSOpsVirtual);
	ExecStoreAllNullTuple(state->columns);
	state->host = (Host){node, CreateExprContext(node->state)};
	state->host.context->ecxt_scantuple = state->columns;
	state->having =
		ExecInitQual(state->chain->aggregation != NULL ? state->chain->root->filters : NIL, node);
	if (!targets_are_plain(state->chain))
		state->targets = ExecBuildProjectionInfo(state->chain->targets, state->host.context,
												 state->base.ss.ss_ScanTupleSlot, node, NULL);
}

static void
begin_node(CustomScanState *base, EState *estate, int flags)
{
	GpuJoinState *state = (GpuJoinState *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	int jit_flags = estate->es_jit_flags;
	ListCell *cell;

	/* Generating code for a chain that will not run can take longer than the whole query. */
	estate->es_jit_flags = 0;
	state->own_subplans = list_length(base->ss.ps.subPlan);
	state->chain = chain_read(ExecInitNode(linitial(plan->custom_plans), estate, flags),
							  list_nth(plan->custom_private, PRIVATE_LINKS));
	prepare_host(state);
	estate->es_jit_flags = jit_flags;

	foreach(cell, state->chain->leaves)
		base->custom_ps = lappend(base->custom_ps, ((ChainNode *) lfirst(cell))->state);
	state->may_stop_early = boolVal(list_nth(plan->custom_private, PRIVATE_MAY_STOP_EARLY));
	state->may_rescan = (flags & EXEC_FLAG_REWIND) != 0 || !bms_is_empty(plan->scan.plan.extParam);
	cutoff_expect_node();
	state->connection = connection_create();
	state->totals.feed = palloc0(sizeof(FeedTotals));
	state->totals.depths = palloc0(list_length(state->chain->joins) * sizeof(DepthTotals));
}

static void
rewind_leaves(const Chain *chain)
{
	ListCell *cell;

	foreach(cell, chain->leaves)
		replay_restart(lfirst(cell));
}

static Counter
fallback_counter(Failure failure)
{
	if (failure == FAILURE_NO_SERVICE || failure == FAILURE_PROTOCOL)
		return COUNTER_FALLBACKS_SERVICE;
	return failure == FAILURE_INEXACT || failure == FAILURE_EXPRESSION
			   ? COUNTER_FALLBACKS_EXPRESSION
			   : COUNTER_FALLBACKS_MEMORY;
}

/* The chain can take over only while the device has returned nothing. */
static void
finish_scan(GpuJoinState *state)
{
	Failure failure = state->connection->failure;

	if (failure != FAILURE_NONE && state->rows_returned > 0)
		failure_raise(failure);
	scan_stop(state);
	state->finished = true;
	if (failure == FAILURE_NONE)
		return;
	state->fallback = failure;
	counter_add(COUNTER_FALLBACKS, 1);
	counter_add(fallback_counter(failure), 1);
	rewind_leaves(state->chain);
}

/* Returns NULL for a group that HAVING rejects. */
static TupleTableSlot *
read_row(GpuJoinState *state)
{
	ExprContext *context = state->host.context;
	TupleTableSlot *slot =
		state->targets != NULL ? state->columns : state->base.ss.ss_ScanTupleSlot;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	if (!CurrentMemoryContext->isReset)
		ResetExprContext(context);
	if (state->targets == NULL && TTS_SHOULDFREE(slot))
		ExecClearTuple(slot);
	if (state->task->grouping != NULL)
		rows_read_group(&state->rows, state->task, slot);
	else
		rows_read(&state->rows, slot);
	MemoryContextSwitchTo(caller);
	if (state->targets == NULL)
		return TTS_EMPTY(slot) ? ExecStoreVirtualTuple(slot) : slot;
	return ExecQual(state->having, context) ? ExecProject(state->targets) : NULL;
}

static TupleTableSlot *
next_from_device(GpuJoinState *state)
{
	TupleTableSlot *row = NULL;

	while (row == NULL && !state->finished)
	{
		CHECK_FOR_INTERRUPTS();
		if (state->rows.next == state->rows.count && !scan_fetch(state))
			finish_scan(state);
		else if (state->cutoff == NULL || cutoff_skip(state->cutoff, &state->rows))
			row = read_row(state);
	}
	if (row == NULL)
		return NULL;
	if (state->cutoff != NULL)
		cutoff_admit(state->cutoff);
	state->rows_returned++;
	return row;
}

static TupleTableSlot *
next_from_chain(const GpuJoinState *state)
{
	TupleTableSlot *row = ExecProcNode(state->chain->top);
	TupleTableSlot *slot = state->base.ss.ss_ScanTupleSlot;
	int count = slot->tts_tupleDescriptor->natts;

	if (TupIsNull(row))
		return NULL;
	slot_getallattrs(row);
	ExecClearTuple(slot);
	memcpy(slot->tts_values, row->tts_values, count * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, count * sizeof(bool));
	return ExecStoreVirtualTuple(slot);
}

/* A recheck after a concurrent update needs the chain's scans, which substitute the new row. */
static TupleTableSlot *
next_row(CustomScanState *base)
{
	GpuJoinState *state = (GpuJoinState *) base;
	PlanState *node = &base->ss.ps;
	bool rechecks = node->state->es_epq_active != NULL;
	TupleTableSlot *row = NULL;

	if (state->fallback == FAILURE_NONE && !rechecks)
		row = next_from_device(state);
	if (state->fallback != FAILURE_NONE || rechecks)
		row = next_from_chain(state);
	if (row == NULL || node->ps_ProjInfo == NULL)
		return row;
	ResetExprContext(node->ps_ExprContext);
	node->ps_ExprContext->ecxt_scantuple = row;
	return ExecProject(node->ps_ProjInfo);
}

static void
rescan_node(CustomScanState *base)
{
	GpuJoinState *state = (GpuJoinState *) base;
	PlanState *node = &base->ss.ps;
	PlanState *top = state->chain->top;
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	ListCell *cell;

	state->may_rescan = true;
	scan_stop(state);
	state->finished = false;
	if (node->chgParam != NULL)
		UpdateChangedParamSet(top, node->chgParam);
	if (state->fallback != FAILURE_NONE || node->state->es_epq_active != NULL)
	{
		if (top->chgParam == NULL)
			ExecReScan(top);
	}
	else
	{
		state->changed = bms_add_members(state->changed, node->chgParam);
		foreach(cell, base->custom_ps)
			if (node->chgParam != NULL)
				UpdateChangedParamSet(lfirst(cell), node->chgParam);
		rewind_leaves(state->chain);
	}
	MemoryContextSwitchTo(caller);
}

static void
end_node(CustomScanState *base)
{
	GpuJoinState *state = (GpuJoinState *) base;

	scan_stop(state);
	connection_close(state->connection);
	ExecEndNode(state->chain->top);
}

static const CustomExecMethods exec_methods = {.CustomName = NODE_NAME,
											   .BeginCustomScan = begin_node,
											   .ExecCustomScan = next_row,
											   .EndCustomScan = end_node,
											   .ReScanCustomScan = rescan_node,
											   .ExplainCustomScan = explain_node};

static Node *
create_state(CustomScan *plan)
{
	GpuJoinState *state = palloc0(sizeof(GpuJoinState));

	NodeSetTag(state, T_CustomScanState);
	state->base.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods node_plan_methods = {NODE_NAME, create_state};

const Chain *
node_chain(const PlanState *state)
{
	if (!IsA(state, CustomScanState) || ((const CustomScanState *) state)->methods != &exec_methods)
		return NULL;
	return ((const GpuJoinState *) state)->chain;
}

void
node_register(void)
{
	RegisterCustomScanMethods(&node_plan_methods);
}
