#include "compat.h"

#include "plan/leaf.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/lower_groups.h"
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

/* The node reads members itself only if they differ in nothing but their columns. */
static bool
look_alike(const RelOptInfo *first, const RelOptInfo *other)
{
	ListCell *ours;
	ListCell *theirs;

	forboth(ours, first->reltarget->exprs, theirs, other->reltarget->exprs)
		if (nodeTag(lfirst(ours)) != nodeTag(lfirst(theirs)) ||
			exprTypmod(lfirst(ours)) != exprTypmod(lfirst(theirs)) ||
			(IsA(lfirst(ours), Const) && !equal(lfirst(ours), lfirst(theirs))))
			return false;
	return list_length(first->baserestrictinfo) == list_length(other->baserestrictinfo);
}

/* The members of an inherited or partitioned table, or of a UNION ALL, if all are plain tables. */
static List *
member_tables(PlannerInfo *root, const RelOptInfo *rel)
{
	List *members = NIL;
	ListCell *cell;
	ListCell *member;

	foreach(cell, rel->pathlist)
	{
		AppendPath *append = lfirst(cell);

		if (!IsA(append, AppendPath) || append->path.param_info != NULL)
			continue;
		foreach(member, append->subpaths)
		{
			members = lappend(members, ((Path *) lfirst(member))->parent);
			if (!is_plain_table(root, llast(members)) ||
				!look_alike(linitial(members), llast(members)))
				return NIL;
		}
		break;
	}
	return members;
}

static Path *
append_of_scans(PlannerInfo *root, RelOptInfo *rel, List *tables)
{
	List *scans = NIL;
	ListCell *cell;

	foreach(cell, tables)
		scans = lappend(scans, create_seqscan_path(root, lfirst(cell), NULL, 0));
	return (Path *) create_append_path(root, rel, scans, NIL, NIL, NULL, 0, false, -1);
}

/* The node reads such a path's tables itself, whatever they were costed as. */
static bool
only_scans(const Path *path)
{
	ListCell *cell;

	if (!IsA(path, AppendPath))
		return path->pathtype == T_SeqScan;
	foreach(cell, ((const AppendPath *) path)->subpaths)
		if (((Path *) lfirst(cell))->pathtype != T_SeqScan)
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
	bool is_table = is_plain_table(root, rel);
	Cost tiny = forced ? 0 : cost_of_tiny_partitions(cheapest);
	List *tables = NIL;
	Cost cost = 0;
	ListCell *cell;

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
		tables = is_table ? list_make1(rel) : member_tables(root, rel);
	foreach(cell, tables)
		cost += cost_of_table(root, lfirst(cell), &recipe->run_cost);
	if (tables == NIL ||
		(!forced && (!enable_seqscan || (cost > recipe_cost(recipe) && !only_scans(cheapest)))))
	{
		recipe->hazard_if_source = stops && input_is_hazardous(root, rel);
		recipe->hazard_if_built = recipe->hazard_if_source && rel->rtekind == RTE_CTE;
		return recipe;
	}

	recipe->rows_read = 0;
	foreach(cell, tables)
	{
		const RelOptInfo *table = lfirst(cell);

		recipe->hazard_if_source |= stops && conditions_are_hazardous(table->baserestrictinfo);
		recipe->rows_read += table->tuples;
	}
	recipe->path =
		is_table ? create_seqscan_path(root, rel, NULL, 0) : append_of_scans(root, rel, tables);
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
