#include "compat.h"

#include "plan/regroup.h"

#include "exec/regroup_node.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "plan/partial_totals.h"
#include "plan/serial_work.h"
#include "plan/wrapper.h"
#include "rewrite/rewriteManip.h"

typedef struct Dependents
{
	List *keys;
	List *columns;
} Dependents;

/* The columns that are read outside any key or aggregate, such as those of a primary key's row. */
static bool
collect_dependents(Node *node, void *context)
{
	Dependents *dependents = context;

	if (node == NULL || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		list_member(dependents->keys, node))
		return false;
	if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
		return expression_tree_walker(node, collect_dependents, dependents);
	dependents->columns = list_append_unique(dependents->columns, node);
	return false;
}

static List *
dependent_columns(PlannerInfo *root, const Aggregating *whole)
{
	Dependents dependents = {aggregating_keys(whole)};

	collect_dependents(before_grouping_sets(root, (Node *) aggregating_outputs(whole)),
					   &dependents);
	return dependents.columns;
}

static PathTarget *
with_columns(PlannerInfo *root, PathTarget *target, List *columns)
{
	add_new_columns_to_pathtarget(target, columns);
	return set_pathtarget_cost_width(root, target);
}

/* The device's part. */
static Aggregating
lower_aggregation(const PartialTotals *totals, List *dependents)
{
	PlannerInfo *root = totals->found.root;
	List *values = list_concat_unique(list_copy(totals->found.values), dependents);
	Aggregating lower = {.input = create_empty_pathtarget(),
						 .rows = determinants_count_groups(&totals->found)};
	ListCell *cell;

	foreach(cell, totals->found.keys)
	{
		SortGroupClause *clause = makeNode(SortGroupClause);

		clause->tleSortGroupRef = foreach_current_index(cell) + 1;
		get_sort_group_operators(exprType(lfirst(cell)), false, true, false, &clause->sortop,
								 &clause->eqop, NULL, &clause->hashable);
		lower.clauses = lappend(lower.clauses, clause);
		add_column_to_pathtarget(lower.input, lfirst(cell), clause->tleSortGroupRef);
	}
	lower.input =
		with_columns(root, lower.input,
					 list_concat(pull_var_clause((Node *) totals->aggregates,
												 PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS),
								 values));
	lower.target =
		with_columns(root, create_empty_pathtarget(), list_concat_copy(values, totals->aggregates));
	return lower;
}

/* Adds the whole's keys to the lower groups. */
static Path *
with_keys(PlannerInfo *root, Path *lower, const Aggregating *whole)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *clause;
	ListCell *key;

	forboth(clause, whole->clauses, key, aggregating_keys(whole))
		add_column_to_pathtarget(target, lfirst(key),
								 lfirst_node(SortGroupClause, clause)->tleSortGroupRef);
	return (Path *) create_projection_path(root, lower->parent, lower,
										   with_columns(root, target, lower->pathtarget->exprs));
}

static Path *
sorted(PlannerInfo *root, Path *path, List *order)
{
	return order != NIL ? (Path *) create_sort_path(root, path->parent, path, order, -1) : path;
}

/* Takes the way that PostgreSQL's cheapest path arranges the sets. */
static Path *
sets_path(PlannerInfo *root, Path *input, const Aggregating *upper, const AggClauseCosts *costs)
{
	const GroupingSetsPath *like = linitial(input->parent->pathlist);
	Path *path;

	if (!IsA(like, GroupingSetsPath))
		return NULL;
	if (pathkeys_contained_in(root->group_pathkeys, like->subpath->pathkeys))
		input = sorted(root, input, root->group_pathkeys);
	path = (Path *) grouping_sets_path(root, input->parent, input, upper->having, like, costs);
	path->pathtarget = upper->target;
	return path;
}

/* The host's part. */
static Path *
upper_path(PartialTotals *totals, Path *input, const Aggregating *upper)
{
	PlannerInfo *root = totals->found.root;
	AggStrategy strategy = upper->clauses != NIL ? AGG_HASHED : AGG_PLAIN;
	AggClauseCosts costs = {0};

	get_agg_clause_costs(&totals->upper, AGGSPLIT_SIMPLE, &costs);
	if (root->parse->groupingSets != NIL)
		return sets_path(root, input, upper, &costs);
	if (strategy == AGG_HASHED && (totals->upper.numOrderedAggs > 0 || !enable_hashagg ||
								   !grouping_is_hashable(upper->clauses)))
	{
		if (!grouping_is_sortable(upper->clauses))
			return NULL;
		strategy = AGG_SORTED;
		input = sorted(root, input,
					   make_pathkeys_for_sortclauses(root, upper->clauses, root->processed_tlist));
	}
	return (Path *) create_agg_path(root, input->parent, input, upper->target, strategy,
									AGGSPLIT_SIMPLE, upper->clauses, upper->having, &costs,
									Min(upper->rows, input->rows));
}

/* The nodes above look for the query's own aggregates, so this one has them as its columns. */
static Plan *
create_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
			List *plans)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = targets;
	scan->custom_scan_tlist = copyObject(targets);
	scan->custom_plans = plans;
	scan->methods = &regroup_plan_methods;
	return &scan->scan.plan;
}

static Path *
under_own_names(Path *upper, PathTarget *target)
{
	static const CustomPathMethods methods = {.CustomName = REGROUP_NAME,
											  .PlanCustomPath = create_plan};
	CustomPath *path = makeNode(CustomPath);

	path->path = *upper;
	NodeSetTag(path, T_CustomPath);
	path->path.pathtype = T_CustomScan;
	path->path.pathtarget = target;
	path->custom_paths = list_make1(upper);
	path->methods = &methods;
	return &path->path;
}

Path *
regroup_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups, const Aggregating *whole)
{
	PartialTotals *totals = partial_totals_begin(root, input->rel->rows);
	Aggregating upper = *whole;
	Aggregating lower;
	Path *path;
	ListCell *cell;

	if (IS_OTHER_REL(input->rel))
		return NULL;
	foreach(cell, aggregating_keys(whole))
		if (!determine_key(&totals->found, lfirst(cell)))
			return NULL;
	upper.target = copy_pathtarget(whole->target);
	upper.target->exprs = partial_totals_rewrite(totals, whole->target->exprs);
	upper.having = partial_totals_rewrite(totals, whole->having);
	/* With no key, the lower aggregation would make a group even of no rows. */
	if (totals->is_unfit || totals->found.keys == NIL)
		return NULL;
	lower = lower_aggregation(totals, dependent_columns(root, whole));
	if (device_groups_weigh(root, input, &lower) != NULL)
		return NULL;
	lower.total += cost_of_serial_outputs(root, lower.rows, input->rel->rows);
	if (!wrapper_may_win(groups, lower.startup, lower.total))
		return NULL;
	path = device_groups_path(root, input, groups, &lower);
	path = upper_path(totals, with_keys(root, path, whole), &upper);
	return path != NULL ? under_own_names(path, whole->target) : NULL;
}
