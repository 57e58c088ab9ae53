#include "compat.h"

#include "plan/leaf.h"

#include "compile/expression.h"
#include "compile/raising.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/lower_groups.h"
#include "plan/simple_subquery.h"
#include "settings.h"

/* An index must win clearly, because reading through it leaves nothing in the cache. */
#define INDEX_MARGIN 2

/* A table with ordinary columns only, which is not wanted by row address. */
static bool
is_plain_table(PlannerInfo *root, const RelOptInfo *rel)
{
	RangeTblEntry *entry = IS_SIMPLE_REL(rel) ? planner_rt_fetch(rel->relid, root) : NULL;
	List *used = list_copy(rel->reltarget->exprs);
	ListCell *cell;

	if (entry == NULL || entry->rtekind != RTE_RELATION || entry->inh ||
		entry->tablesample != NULL ||
		(entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW))
		return false;
	foreach(cell, rel->pathlist)
		if (IsA(lfirst(cell), TidPath))
			return false;
	foreach(cell, rel->baserestrictinfo)
		used = lappend(used, lfirst_node(RestrictInfo, cell)->clause);
	foreach(cell, pull_var_clause((Node *) used, PVC_RECURSE_PLACEHOLDERS))
		if (lfirst_node(Var, cell)->varattno <= 0)
			return false;
	return true;
}

/* The tables that a leaf would scan. */
typedef struct Reading
{
	List *tables; /* RelOptInfos, and beside each its query level */
	List *roots;
	List *restrictions; /* of every level */
} Reading;

static Path *scans_of(PlannerInfo *root, RelOptInfo *rel, Reading *reading);

static bool
all_run_on_device(List *expressions)
{
	ListCell *cell;

	foreach(cell, expressions)
		if (!IsA(lfirst(cell), Var) && !IsA(lfirst(cell), Const) && !runs_on_device(lfirst(cell)))
			return false;
	return true;
}

/* A filter that needs the backend must be the same in every arm, so it must read plain columns. */
static bool
arm_suits_device(const RelOptInfo *arm)
{
	return all_run_on_device(arm->reltarget->exprs) &&
		   (!computes_outputs(arm) ||
			all_run_on_device(extract_actual_clauses(arm->baserestrictinfo, false)));
}

/* The members of an inherited or partitioned table, or of a UNION ALL. */
static Path *
scans_of_members(PlannerInfo *root, RelOptInfo *rel, const AppendPath *append, Reading *reading)
{
	List *scans = NIL;
	Path *path;
	ListCell *cell;

	foreach(cell, append->subpaths)
	{
		RelOptInfo *member = ((Path *) lfirst(cell))->parent;

		if (!IS_SIMPLE_REL(member) || (rel->rtekind == RTE_SUBQUERY && !arm_suits_device(member)))
			return NULL;
		scans = lappend(scans, scans_of(root, member, reading));
		if (llast(scans) == NULL)
			return NULL;
	}
	path = (Path *) create_append_path(root, rel, scans, NIL, NIL, NULL, 0, false, -1);
	/* The outputs of a query's last step may have replaced the relation's own, but not theirs. */
	if (equal(append->path.pathtarget->exprs, rel->reltarget->exprs))
		return path;
	path->pathtarget = append->path.pathtarget;
	return (Path *) create_projection_path(root, rel, path, rel->reltarget);
}

static Path *
scans_of_subquery(PlannerInfo *root, RelOptInfo *rel, Reading *reading)
{
	RelOptInfo *only = subquery_only_relation(rel);
	Path *scans;

	if (only == NULL || !bms_is_empty(rel->lateral_relids) ||
		(IS_OTHER_REL(rel)
			 ? !all_run_on_device(list_concat(extract_actual_clauses(only->baserestrictinfo, false),
											  only->reltarget->exprs))
			 : expression_may_raise((Node *) only->reltarget->exprs, NIL)) ||
		(scans = scans_of(rel->subroot, only, reading)) == NULL)
		return NULL;
	return (Path *) subquery_scan_path(root, rel, scans);
}

/* A path that only scans plain tables from end to end, or NULL. */
static Path *
scans_of(PlannerInfo *root, RelOptInfo *rel, Reading *reading)
{
	ListCell *cell;

	check_stack_depth();
	if (!IS_SIMPLE_REL(rel) || IS_DUMMY_REL(rel))
		return NULL;
	reading->restrictions = list_concat(reading->restrictions, rel->baserestrictinfo);
	if (is_plain_table(root, rel))
	{
		reading->tables = lappend(reading->tables, rel);
		reading->roots = lappend(reading->roots, root);
		return create_seqscan_path(root, rel, NULL, 0);
	}
	if (rel->subroot != NULL)
		return scans_of_subquery(root, rel, reading);
	foreach(cell, rel->pathlist)
	{
		Path *path = IsA(lfirst(cell), ProjectionPath) ? ((ProjectionPath *) lfirst(cell))->subpath
													   : lfirst(cell);

		if (IsA(path, AppendPath) && path->param_info == NULL)
			return scans_of_members(root, rel, (AppendPath *) path, reading);
	}
	return NULL;
}

/* The node reads such a path's tables itself, whatever they were costed as. */
static bool
only_scans(const Path *path)
{
	ListCell *cell;

	if (IsA(path, SubqueryScanPath))
		return only_scans(((const SubqueryScanPath *) path)->subpath);
	if (IsA(path, ProjectionPath))
		return only_scans(((const ProjectionPath *) path)->subpath);
	if (!IsA(path, AppendPath))
		return path->pathtype == T_SeqScan;
	foreach(cell, ((const AppendPath *) path)->subpaths)
		if (!only_scans(lfirst(cell)))
			return false;
	return true;
}

Recipe *
leaf_recipe(PlannerInfo *root, RelOptInfo *rel)
{
	Recipe *recipe = palloc(sizeof(Recipe));
	Path *cheapest = rel->cheapest_total_path;
	bool forced = gpujoin_settings.mode == MODE_FORCE;
	bool stops = examine_query(root)->may_stop_early || input_may_be_endless(root, rel);
	Cost tiny = forced ? 0 : cost_of_tiny_partitions(cheapest);
	Reading reading = {NIL};
	Path *scans = NULL;
	Cost cost = 0;
	ListCell *cell;
	ListCell *level;

	*recipe = (Recipe){rel,
					   rel->reltarget,
					   cheapest,
					   .build_cost = cheapest->startup_cost,
					   .run_cost = cheapest->total_cost - cheapest->startup_cost +
								   cost_to_feed(cheapest->rows, rel->reltarget->width),
					   .rows_read = cheapest->rows,
					   .stock_joins = !IS_SIMPLE_REL(rel)};
	if (has_lower_groups(rel))
	{
		/* They need no task of their own, and do not come back. */
		recipe->build_cost = Max(cheapest->startup_cost - TASK_COST, 0);
		recipe->run_cost = cost_on_device(cheapest->rows);
		return recipe;
	}
	recipe->run_cost += tiny;
	if (tiny == 0)
		scans = scans_of(root, rel, &reading);
	forboth(cell, scans != NULL ? reading.tables : NIL, level, reading.roots)
		cost += cost_of_table(lfirst(level), lfirst(cell), &recipe->run_cost);
	if (scans == NULL ||
		(!forced && (!enable_seqscan || (cost > recipe_cost(recipe) && !only_scans(cheapest)))))
	{
		recipe->hazard_if_source = stops && input_is_hazardous(root, rel);
		recipe->hazard_if_built = recipe->hazard_if_source && rel->rtekind == RTE_CTE;
		return recipe;
	}

	recipe->rows_read = 0;
	foreach(cell, reading.tables)
		recipe->rows_read += ((RelOptInfo *) lfirst(cell))->tuples;
	recipe->hazard_if_source = stops && conditions_are_hazardous(reading.restrictions);
	recipe->path = scans;
	recipe->reads_tables = true;
	recipe->build_cost = 0;
	recipe->run_cost = cost;
	return recipe;
}

Recipe *
leaf_through_index(PlannerInfo *root, IndexOptInfo *index)
{
	RelOptInfo *rel = index->rel;
	Recipe *recipe;
	Path *scan;

	if (!is_plain_table(root, rel) || index->hypothetical)
		return NULL;
	scan = (Path *) create_index_path(root, index, NIL, NIL, NIL, NIL, ForwardScanDirection, false,
									  NULL, 1, false);
	recipe = palloc(sizeof(Recipe));
	*recipe =
		(Recipe){rel,
				 rel->reltarget,
				 create_seqscan_path(root, rel, NULL, 0),
				 .run_cost = scan->total_cost + cost_to_feed(index->tuples, rel->reltarget->width),
				 .rows_read = index->tuples,
				 .index = index->indexoid};
	cost_of_table(root, rel, &recipe->run_cost);
	recipe->run_cost *= INDEX_MARGIN;
	return recipe;
}
