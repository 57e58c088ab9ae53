#include "compat.h"

#include "plan/wrapper.h"

#include "exec/node.h"
#include "plan/cost.h"
#include "plan/notes.h"
#include "settings.h"

/* What a task may cost, beside a stock plan that a wrong estimate would ruin. */
#define INSURANCE 1.1

static Plan *
create_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
			List *plans)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = targets;
	scan->flags = path->flags;
	scan->custom_plans = plans;
	scan->custom_private = path->custom_private;
	scan->custom_scan_tlist = copyObject(((Plan *) linitial(plans))->targetlist);
	scan->methods = &node_plan_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = NODE_NAME,
											   .PlanCustomPath = create_plan};

static const Path *
cheapest_path(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (((Path *) lfirst(cell))->param_info == NULL)
			return lfirst(cell);
	return NULL;
}

bool
wrapper_is_worth_costing(const RelOptInfo *rel)
{
	const Path *cheapest = cheapest_path(rel);

	return gpujoin_settings.mode == MODE_FORCE ||
		   (cheapest != NULL && cheapest->total_cost > TASK_COST + DEPTH_COST);
}

static bool
is_stock_join(const Path *path)
{
	return IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath);
}

static bool
has_subquery(const Path *path)
{
	const JoinPath *join = (const JoinPath *) path;

	if (IsA(path, MaterialPath))
		return has_subquery(((const MaterialPath *) path)->subpath);
	if (is_stock_join(path))
		return has_subquery(join->outerjoinpath) || has_subquery(join->innerjoinpath);
	return rel_is_subquery(path->parent);
}

/* A subquery's rows are only guessed at, and a loop over them is quadratic if the guess is low. */
static bool
loops_over_subquery(const Path *path)
{
	const JoinPath *join = (const JoinPath *) path;
	const Path *inner;

	if (!is_stock_join(path))
		return false;
	inner = join->innerjoinpath;
	return (IsA(path, NestPath) && join->joinrestrictinfo != NIL && inner->param_info == NULL &&
			has_subquery(inner)) ||
		   loops_over_subquery(join->outerjoinpath) || loops_over_subquery(inner);
}

bool
wrapper_displaces_stock(const RelOptInfo *rel, Cost total)
{
	const Path *cheapest = cheapest_path(rel);

	return gpujoin_settings.mode == MODE_FORCE ||
		   (cheapest != NULL && total < INSURANCE * cheapest->total_cost &&
			loops_over_subquery(cheapest));
}

bool
wrapper_may_win(RelOptInfo *rel, Cost startup, Cost total)
{
	return wrapper_displaces_stock(rel, total) || path_may_win(rel, startup, total);
}

Path *
wrapper_path(RelOptInfo *rel, Path *chain, List *links, bool may_stop_early)
{
	CustomPath *wrapper = makeNode(CustomPath);

	wrapper->path.pathtype = T_CustomScan;
	wrapper->path.parent = rel;
	wrapper->path.pathtarget = rel->reltarget;
	wrapper->path.rows = chain->rows;
	wrapper->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	wrapper->custom_paths = list_make1(chain);
	wrapper->custom_private = list_make2(links, makeBoolean(may_stop_early));
	wrapper->methods = &path_methods;
	if (gpujoin_settings.mode != MODE_FORCE)
		inherit_disabled_nodes(&wrapper->path, chain);
	return &wrapper->path;
}

void
wrapper_add(RelOptInfo *rel, Path *path)
{
	if (wrapper_displaces_stock(rel, path->total_cost))
		rel->pathlist = rel->partial_pathlist = NIL;
	add_path(rel, path);
}

static bool
is_wrapper(const Path *path)
{
	return IsA(path, CustomPath) && ((const CustomPath *) path)->methods == &path_methods;
}

bool
wrapper_has_won(const RelOptInfo *rel)
{
	const Path *cheapest = cheapest_path(rel);

	return cheapest != NULL && is_wrapper(cheapest);
}

/* Only now, since no stock path of the same level is judged by such rows. */
void
wrapper_correct_rows(const RelOptInfo *final)
{
	ListCell *cell;

	foreach(cell, final->pathlist)
	{
		Path *path = lfirst(cell);
		const Path *task = IsA(path, ProjectionPath) ? ((ProjectionPath *) path)->subpath : path;

		if (is_wrapper(task) && IS_JOIN_REL(task->parent))
			path->rows = recipe_prudent_rows(notes_on(task->parent)->best);
	}
}
