#include "compat.h"

#include "plan/aggregate.h"

#include "compile/raising.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "plan/determinants.h"
#include "plan/device_groups.h"
#include "plan/hazards.h"
#include "plan/regroup.h"
#include "plan/wrapper.h"
#include "program.h"

/* More could not share the registers, and would be slow to try. */
#define MOST_AGGREGATES (4 * MAX_REGISTERS)

/* Under a LIMIT, PostgreSQL can return groups in order and never reach a row that raises. */
static bool
may_raise_too_early(PlannerInfo *root, const Recipe *input, const Aggregating *what, List *outputs)
{
	List *work = list_copy(input->rel->reltarget->exprs);
	ListCell *cell;

	if (what->clauses == NIL || root->tuple_fraction <= 0 ||
		!pathkeys_contained_in(root->sort_pathkeys, root->parse->groupClause != NIL
														? root->group_pathkeys
														: root->distinct_pathkeys))
		return false;
	foreach(cell,
			pull_var_clause((Node *) outputs, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref))
			work = lappend(lappend(work, lfirst_node(Aggref, cell)->args),
						   lfirst_node(Aggref, cell)->aggfilter);
	foreach(cell, input->rel->baserestrictinfo)
		work = lappend(work, lfirst_node(RestrictInfo, cell)->clause);
	return expression_may_raise((Node *) work, NIL);
}

static bool
has_key_better_left(PlannerInfo *root, const Recipe *input, const Aggregating *what)
{
	ListCell *cell;

	foreach(cell, aggregating_keys(what))
		if (string_is_better_left(root, lfirst(cell), input->rel->rows))
			return true;
	return false;
}

static const char *
add_aggregating_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups, Aggregating *what)
{
	List *outputs = aggregating_outputs(what);
	const char *obstacle;
	Path *path = NULL;

	what->input = input->rel->reltarget;
	what->rows = ((Path *) linitial(groups->pathlist))->rows;
	if (root->parse->hasTargetSRFs)
		return "it has a set-returning function";
	if (list_length(what->clauses) > MAX_REGISTERS || list_length(root->agginfos) > MOST_AGGREGATES)
		return "it has too many keys or aggregates";
	if (is_volatile(root, (Node *) list_make2(outputs, what->input->exprs)))
		return "it calls a volatile function";
	if (input->outer != NULL && recipe_returns_subquery(input))
		return "it reads a subquery's result from below an outer join";
	if (may_raise_too_early(root, input, what, outputs))
		return "the query may stop early, and reading ahead of it could fail";
	obstacle = root->parse->groupingSets != NIL ? "it has grouping sets"
												: device_groups_weigh(root, input, what);
	if (obstacle != NULL || has_key_better_left(root, input, what))
		path = regroup_path(root, input, groups, what);
	if (obstacle == NULL && path != NULL)
		obstacle = "it computes a string from few values";
	if (obstacle == NULL && wrapper_may_win(groups, what->startup, what->total))
		path = device_groups_path(root, input, groups, what);
	if (path != NULL)
		wrapper_add(groups, path);
	return obstacle;
}

const char *
aggregate_add_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups,
				   const GroupPathExtraData *extra)
{
	Aggregating what = {query_group_clause(root), .target = groups->reltarget,
						.having = (List *) extra->havingQual};

	if (root->parse->groupClause != NIL && what.clauses == NIL)
		return "its groups cannot be hashed";
	if (!root->parse->hasAggs && what.clauses == NIL)
		return "it has neither groups nor aggregates";
	return add_aggregating_path(root, input, groups, &what);
}

const char *
aggregate_add_distinct_path(PlannerInfo *root, Recipe *input, RelOptInfo *distinct)
{
	Aggregating what = {query_distinct_clause(root), .target = input->rel->reltarget};

	if (root->parse->hasDistinctOn || what.clauses == NIL)
		return "it is DISTINCT ON, or on constants";
	if (examine_query(root)->may_stop_early)
		return "the query may stop early";
	/* The planner leaves it empty. */
	distinct->reltarget = what.target;
	return add_aggregating_path(root, input, distinct, &what);
}
