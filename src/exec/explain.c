#include "compat.h"

#include "exec/explain.h"

#include "exec/scan.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "shared_state.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

static const char *const join_names[] = {[JOIN_KIND_INNER] = "Inner",
										 [JOIN_KIND_LEFT] = "Left",
										 [JOIN_KIND_RIGHT] = "Right",
										 [JOIN_KIND_FULL] = "Full",
										 [JOIN_KIND_SEMI] = "Semi",
										 [JOIN_KIND_ANTI] = "Anti",
										 [JOIN_KIND_RIGHT_SEMI] = "Right Semi",
										 [JOIN_KIND_RIGHT_ANTI] = "Right Anti"};
static const char *const table_names[] = {[TABLE_LOOP] = "List",
										  [TABLE_DIRECT] = "Direct Index",
										  [TABLE_LINEAR] = "Linear Probing",
										  [TABLE_BUCKETS] = "Buckets",
										  [TABLE_RADIX] = "Radix Partitions"};
static const char *const way_names[] = {[PROBE_ONE_TABLE] = "Probed In One Shared Table",
										[PROBE_SEVERAL_TABLES] = "Probed In Several Shared Tables",
										[PROBE_GLOBAL_TABLE] = "Probed In Global Table"};

static char *
deparse(Node *expression, Plan *plan, List *ancestors, ExplainState *explain)
{
	return deparse_expression(
		expression, set_deparse_context_plan(explain->deparse_cxt, plan, ancestors), true, false);
}

static void
show_quals(const char *label, List *quals, Plan *plan, List *ancestors, ExplainState *explain)
{
	if (quals != NIL)
		ExplainPropertyText(
			label, deparse((Node *) make_ands_explicit(quals), plan, ancestors, explain), explain);
}

static void
show_count(const char *label, uint64 count, ExplainState *explain)
{
	ExplainPropertyUInteger(label, NULL, count, explain);
}

static void
show_time(const char *label, double nanoseconds, ExplainState *explain)
{
	ExplainPropertyFloat(label, "ms", Max(nanoseconds, 0) / 1e6, 3, explain);
}

/* Text puts a depth's figures on one line. */
static void
show_depth_totals(const StepReport *totals, ExplainState *explain)
{
	const char *table = totals->bitmap_only ? "Bitmap" : table_names[totals->table];

	if (totals->has_tree)
		table = totals->table == TABLE_LOOP ? "Tree" : psprintf("%s and Tree", table);

	if (explain->format == EXPLAIN_FORMAT_TEXT)
	{
		ExplainPropertyText("Rows",
							psprintf("in=" UINT64_FORMAT " out=" UINT64_FORMAT
									 " inner=" UINT64_FORMAT,
									 (uint64) totals->rows_in, (uint64) totals->rows_out,
									 (uint64) totals->inner_rows),
							explain);
	}
	else
	{
		show_count("Rows In", totals->rows_in, explain);
		show_count("Rows Out", totals->rows_out, explain);
		show_count("Inner Rows", totals->inner_rows, explain);
	}
	ExplainPropertyText("Table", table, explain);
	if (totals->table == TABLE_RADIX)
		show_count("Partitions", totals->partitions, explain);
	for (int way = 0; way < PROBE_WAYS; way++)
		if (totals->rows_by_way[way] > 0)
			show_count(way_names[way], totals->rows_by_way[way], explain);
	if (totals->has_bloom)
		ExplainPropertyText("Bloom Filter", totals->filtered_early ? "Pushed Down" : "At Lookup",
							explain);
	if (totals->deletes)
		ExplainPropertyBool("Deletes Keys", true, explain);
	if (totals->offered)
		ExplainPropertyBool("Shares Hot Keys", true, explain);
}

/* Beside keys, a tree is built only if they repeat often. */
static bool
has_tree(const ChainNode *join, const DepthTotals *totals)
{
	return join->tree != NULL && (!chain_join_is_hashed(join) || totals->steps.has_tree);
}

static void
show_tree(const ChainNode *join, const DepthTotals *totals, ExplainState *explain)
{
	bool is_indexed = OidIsValid(join->inner->index);

	ExplainPropertyText("Tree Source", is_indexed ? "Index" : "Packed", explain);
	if (is_indexed)
		ExplainPropertyText("Index Name", get_rel_name(join->inner->index), explain);
	if (!totals->reported)
		return;
	ExplainPropertyBool("Tree Was Resident", totals->steps.tree_was_resident, explain);
	if (totals->steps.grid_cells > 0)
		show_count("Grid Cells", totals->steps.grid_cells, explain);
	show_count("Candidates", totals->steps.candidates, explain);
	show_count("Host Rechecks", totals->rechecks, explain);
}

static void
show_depth(const GpuJoinState *state, const ChainNode *join, List *ancestors, ExplainState *explain)
{
	Plan *plan = join->state->plan;
	const DepthTotals *totals = &state->totals.depths[join->number - 1];
	const char *method = has_tree(join, totals)		  ? "GiST"
						 : chain_join_is_hashed(join) ? "Hash"
													  : "Nested Loop";
	int indent = explain->format == EXPLAIN_FORMAT_TEXT;

	ExplainOpenGroup("Depth", NULL, true, explain);
	if (indent)
		ExplainPropertyText(psprintf("Depth %d", join->number),
							psprintf("%s %s", join_names[join->join], method), explain);
	else
	{
		ExplainPropertyText("Join Type", join_names[join->join], explain);
		ExplainPropertyText("Method", method, explain);
	}
	explain->indent += indent;
	show_quals("One-Time Filter", join->gates, plan, ancestors, explain);
	if (IsA(plan, HashJoin))
		show_quals("Hash Cond", ((HashJoin *) plan)->hashclauses, plan, ancestors, explain);
	show_quals("Join Filter", ((Join *) plan)->joinqual, plan, ancestors, explain);
	show_quals("Filter", plan->qual, plan, ancestors, explain);
	if (totals->reported)
		show_depth_totals(&totals->steps, explain);
	if (totals->rows_pruned > 0)
		show_count("Rows Pruned In Other Inputs", totals->rows_pruned, explain);
	if (has_tree(join, totals))
		show_tree(join, totals, explain);
	explain->indent -= indent;
	ExplainCloseGroup("Depth", NULL, true, explain);
}

static void
show_aggregation(Agg *aggregation, List *ancestors, ExplainState *explain)
{
	Plan *input = outerPlan(aggregation);
	List *keys = NIL;

	ExplainPropertyText("Aggregation", aggregation->numCols > 0 ? "Hashed" : "Plain", explain);
	for (int key = 0; key < aggregation->numCols; key++)
		keys = lappend(
			keys,
			deparse((Node *) get_tle_by_resno(input->targetlist, aggregation->grpColIdx[key])->expr,
					input, ancestors, explain));
	if (keys != NIL)
		ExplainPropertyList("Group Key", keys, explain);
	show_quals("Group Filter", aggregation->plan.qual, &aggregation->plan, ancestors, explain);
}

static void
show_size(const char *label, uint64 bytes, ExplainState *explain)
{
	ExplainPropertyUInteger(label, "kB", (bytes + 1023) / 1024, explain);
}

/* Those of subqueries that are part of the task. */
static void
show_lower_aggregations(const Chain *chain, List *ancestors, ExplainState *explain)
{
	int indent = explain->format == EXPLAIN_FORMAT_TEXT;
	int number = 0;
	ListCell *cell;

	foreach(cell, chain->all_groups)
	{
		const ChainGroups *groups = lfirst(cell);

		if (groups == chain->aggregation || groups->removes_duplicates)
			continue;
		if (number++ == 0)
			ExplainOpenGroup("Subqueries", "Subqueries", false, explain);
		ExplainOpenGroup("Subquery", NULL, true, explain);
		show_count("Subquery", number, explain);
		explain->indent += indent;
		show_aggregation(groups->plan, ancestors, explain);
		explain->indent -= indent;
		ExplainCloseGroup("Subquery", NULL, true, explain);
	}
	if (number > 0)
		ExplainCloseGroup("Subqueries", "Subqueries", false, explain);
}

static void
show_totals(const GpuJoinState *state, ExplainState *explain)
{
	const Totals *totals = &state->totals;
	bool all = explain->format != EXPLAIN_FORMAT_TEXT;

	if (totals->device.devices > 1)
		show_count("Devices", totals->device.devices, explain);
	if (totals->rows_beyond_bound > 0)
		show_count("Rows Removed by Limit", totals->rows_beyond_bound, explain);
	show_count("Pages Resident", totals->feed->pages_resident, explain);
	show_count("Pages Streamed", totals->feed->pages_streamed, explain);
	if (totals->feed->reasons != NIL)
		ExplainPropertyList("Streamed Because", totals->feed->reasons, explain);
	if (all || totals->feed->workers > 0)
		show_count("Feed Workers", totals->feed->workers, explain);
	if (all || totals->verdicts > 0)
		show_count("Host Verdicts", totals->verdicts, explain);
	if (state->fallback != FAILURE_NONE)
		ExplainPropertyText("Fallback", failure_reason(state->fallback), explain);
	else if (explain->timing)
	{
		show_time("Feed Time", (double) totals->feed_nanoseconds, explain);
		show_time("Build Time", (double) totals->device.build_nanoseconds, explain);
		show_time("Kernel Time", (double) totals->device.kernel_nanoseconds, explain);
		if (all || state->connection->queued_nanoseconds > 0)
			show_time("Queue Time", (double) state->connection->queued_nanoseconds, explain);
		if (all || totals->verdicts > 0)
			show_time("Verdict Time", (double) totals->verdict_nanoseconds, explain);
		show_time("Return Time",
				  state->base.ss.ps.instrument->total * 1e9 - (double) totals->fetch_nanoseconds,
				  explain);
		show_count("Launches", totals->device.launches, explain);
		show_size("Peak Device Memory", totals->device.peak_memory, explain);
	}
	if (totals->device.batches + totals->device.spill_memory + totals->device.spill_disk > 0)
	{
		show_count("Batches", totals->device.batches, explain);
		show_size("Spill Memory", totals->device.spill_memory, explain);
		show_size("Spill Disk", totals->device.spill_disk, explain);
	}
}

/* EXPLAIN cannot follow the chain's columns, so a subquery's arguments are shown as table columns.
 */
static SubPlan *
subplan_for_display(const Chain *chain, SubPlan *subplan)
{
	SubPlan *shown = copyObject(subplan);
	ListCell *parameter;
	ListCell *argument;

	shown->parParam = shown->args = NIL;
	forboth(parameter, subplan->parParam, argument, subplan->args)
	{
		const ChainColumn *column = IsA(lfirst(argument), Var)
										? chain_column(chain, lfirst_node(Var, argument)->varattno)
										: NULL;

		if (column == NULL || column->leaf == NULL || column->leaf->members == NIL)
			continue;
		shown->parParam = lappend_int(shown->parParam, lfirst_int(parameter));
		shown->args = lappend(
			shown->args,
			makeVar((int) ((Scan *) ((Member *) linitial(column->leaf->members))->scan->ps.plan)
						->scanrelid,
					column->attribute, column->var->vartype, column->var->vartypmod,
					column->var->varcollid, 0));
	}
	return shown;
}

static bool
list_subplans(Node *node, void *context)
{
	GpuJoinState *state = context;
	PlanState *parent = &state->base.ss.ps;

	if (node != NULL && IsA(node, SubPlan))
	{
		SubPlanState *shown = makeNode(SubPlanState);

		shown->subplan = subplan_for_display(state->chain, (SubPlan *) node);
		shown->planstate = list_nth(parent->state->es_subplanstates, shown->subplan->plan_id - 1);
		parent->subPlan = lappend(parent->subPlan, shown);
	}
	return expression_tree_walker(node, list_subplans, context);
}

/* Execution is over by now, so the node's list of subqueries serves only EXPLAIN. */
static void
expose_subplans(GpuJoinState *state)
{
	PlanState *node = &state->base.ss.ps;
	ListCell *cell;

	node->subPlan = list_truncate(node->subPlan, state->own_subplans);
	list_subplans((Node *) state->chain->targets, state);
	if (state->chain->aggregation != NULL)
		list_subplans((Node *) state->chain->root->filters, state);
	foreach(cell, state->chain->joins)
	{
		ChainNode *join = lfirst(cell);

		list_subplans(
			(Node *) list_make4(join->gates, join->hash_clauses, join->conditions, join->filters),
			state);
	}
}

void
explain_node(CustomScanState *base, List *ancestors, ExplainState *explain)
{
	GpuJoinState *state = (GpuJoinState *) base;
	ServiceState service = service_state();
	ListCell *cell;

	scan_stop(state);
	ancestors = lcons(base->ss.ps.plan, list_copy(ancestors));
	ExplainPropertyText("Device", service.device.is_cuda ? "cuda" : "cpu", explain);
	ExplainOpenGroup("Depths", "Depths", false, explain);
	foreach(cell, state->chain->joins)
		show_depth(state, lfirst(cell), ancestors, explain);
	ExplainCloseGroup("Depths", "Depths", false, explain);
	show_lower_aggregations(state->chain, ancestors, explain);
	if (state->chain->aggregation != NULL)
		show_aggregation(state->chain->aggregation->plan, ancestors, explain);
	if (explain->analyze && base->ss.ps.instrument != NULL && base->ss.ps.instrument->nloops > 0)
		show_totals(state, explain);
	expose_subplans(state);
}
