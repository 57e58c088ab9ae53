#include "compat.h"

#include "plan/hooks.h"

#include "optimizer/geqo.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "plan/aggregate.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/join.h"
#include "plan/leaf.h"
#include "plan/lookups.h"
#include "plan/lower_groups.h"
#include "plan/serial_work.h"
#include "plan/wrapper.h"
#include "settings.h"

#define LEAST_REPEATED_COST (10 * TASK_COST)
#define UNFINISHED_MARKUP 0.025

static set_join_pathlist_hook_type previous_join_hook;
static join_search_hook_type previous_search_hook;
static create_upper_paths_hook_type previous_upper_hook;
/* The query level whose present search for joins has no use for the device. */
static const PlannerInfo *passed_over;

static void
note_declined(const char *what, const char *why)
{
	if (gpujoin_settings.log_declined)
		ereport(NOTICE, errmsg("gpujoin leaves %s to PostgreSQL: %s", what, why));
}

/* Whether this query level runs again for each row of an outer one. */
static bool
is_correlated(const PlannerInfo *root)
{
	while ((root = root->parent_root) != NULL)
		if (root->plan_params != NIL)
			return true;
	return false;
}

/* For an aggregation with no join below it, if the device can have the rows without the backend. */
static Recipe *
scan_recipe(PlannerInfo *root, RelOptInfo *rel)
{
	Recipe *recipe;

	/* A task for each outer row must clearly pay, and would be very slow to force. */
	if (!bms_is_empty(rel->lateral_relids) ||
		(is_correlated(root) && (gpujoin_settings.mode == MODE_FORCE ||
								 rel->cheapest_total_path->total_cost < LEAST_REPEATED_COST)))
		return NULL;
	if (has_lower_groups(rel))
		return leaf_recipe(root, rel);
	recipe = leaf_recipe(root, rel);
	return recipe->reads_tables ? recipe : NULL;
}

/* The relation's best recipe, unless PostgreSQL's own plan is too cheap to be worth asking. */
static Recipe *
recipe_for(PlannerInfo *root, RelOptInfo *rel, const RelOptInfo *result)
{
	if (!wrapper_is_worth_costing(result) || examine_query(root)->obstacle != NULL)
		return NULL;
	return IS_JOIN_REL(rel) ? join_best(root, rel) : scan_recipe(root, rel);
}

static bool
is_last_join(const PlannerInfo *root, const RelOptInfo *rel)
{
	return bms_is_subset(root->all_baserels, rel->relids);
}

/*
 * For a task that leaves joins or an aggregation above it. The planner takes costs within 1% as
 * equal, and the feed dwarfs the rest, so with no mark-up chance would decide where the task ends.
 */
static Cost
marked_up(const PlannerInfo *root, const Recipe *recipe, Cost cost)
{
	bool is_top = is_last_join(root, recipe->rel);
	bool is_grouped = root->parse->hasAggs || root->parse->groupClause != NIL;

	return cost * (1 + UNFINISHED_MARKUP * (!is_top + is_grouped)) +
		   (is_top ? 0 : cost_of_underestimate(recipe->rows_read));
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	const Recipe *before;
	Recipe *best;
	Path *path;
	Cost startup;
	Cost total;

	if (previous_join_hook != NULL)
		previous_join_hook(root, rel, outer, inner, type, extra);
	if (gpujoin_settings.mode == MODE_OFF || root == passed_over)
		return;
	before = notes_on(rel)->best;
	join_propose(rel, outer, inner, type, extra);
	/* Each call adds stock paths, which may have to be cleared away again. */
	if ((best = recipe_for(root, rel, rel)) == NULL ||
		(best == before && !wrapper_displaces_stock(rel, recipe_cost(best))))
		return;
	if (gpujoin_settings.mode == MODE_AUTO && examine_query(root)->may_stop_early &&
		stock_may_stop_sooner(root, rel, TASK_COST + recipe_cost(best)))
		return;
	startup = TASK_COST + best->build_cost + rel->reltarget->cost.startup;
	total = startup + best->run_cost + cost_to_transfer(rel->rows) +
			rel->rows * rel->reltarget->cost.per_tuple;
	if (is_last_join(root, rel))
		total += cost_of_serial_outputs(root, rel->rows, rel->rows);
	startup = marked_up(root, best, startup);
	total = marked_up(root, best, total);
	if (!wrapper_may_win(rel, startup, total))
		return;
	path = wrapper_path(rel, recipe_chain(root, best), recipe_links(best, NIL),
						examine_query(root)->may_stop_early);
	path->startup_cost = startup;
	path->total_cost = total;
	wrapper_add(rel, path);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	Recipe *recipe;
	const char *obstacle;

	if (previous_upper_hook != NULL)
		previous_upper_hook(root, stage, input, output, extra);
	if (stage == UPPERREL_FINAL && root->parent_root != NULL)
		wrapper_correct_rows(output);
	if (gpujoin_settings.mode == MODE_OFF ||
		(stage != UPPERREL_GROUP_AGG && stage != UPPERREL_DISTINCT) ||
		!(IS_JOIN_REL(input) || IS_SIMPLE_REL(input)) || IS_DUMMY_REL(input) ||
		(recipe = recipe_for(root, input, output)) == NULL)
		return;
	obstacle = stage == UPPERREL_DISTINCT ? aggregate_add_distinct_path(root, recipe, output)
										  : aggregate_add_path(root, recipe, output, extra);
	if (!wrapper_has_won(output))
		note_declined("an aggregation", obstacle != NULL ? obstacle : "its own plan is cheaper");
}

static bool
has_foreign_table(const PlannerInfo *root)
{
	for (int at = 1; at < root->simple_rel_array_size; at++)
		if (root->simple_rel_array[at] != NULL && root->simple_rel_array[at]->fdwroutine != NULL)
			return true;
	return false;
}

static void
explain_stock_join(PlannerInfo *root, RelOptInfo *rel)
{
	const char *obstacle = examine_query(root)->obstacle;

	if (obstacle == NULL && join_best(root, rel) == NULL)
		obstacle = notes_on(rel)->obstacle;
	/* With its aggregation, a join may yet be cheaper on the device. */
	if (obstacle != NULL || !root->parse->hasAggs || root == passed_over ||
		!wrapper_is_worth_costing(rel))
		note_declined("a join", obstacle != NULL ? obstacle : "its own plan is cheaper");
}

/*
 * Before 17, the planner hides a join with a pseudoconstant qual from providers, which could lose
 * the qual. A chain keeps it, so it is hidden from the planner instead, if no other provider looks.
 */
static RelOptInfo *
search_joins(PlannerInfo *root, int levels, List *rels)
{
	bool active = gpujoin_settings.mode != MODE_OFF;
	bool hides = !JOIN_HOOK_SEES_PSEUDOCONSTANTS && active && root->hasPseudoConstantQuals &&
				 previous_join_hook == NULL && set_join_pathlist_hook == add_join_paths &&
				 !has_foreign_table(root);
	RelOptInfo *rel;

	passed_over = gpujoin_settings.mode == MODE_AUTO && lookups_beat_any_task(rels) ? root : NULL;
	root->hasPseudoConstantQuals &= !hides;
	if (previous_search_hook != NULL)
		rel = previous_search_hook(root, levels, rels);
	else if (enable_geqo && levels >= geqo_threshold)
		rel = geqo(root, levels, rels);
	else
		rel = standard_join_search(root, levels, rels);
	root->hasPseudoConstantQuals |= hides;
	if (active && gpujoin_settings.log_declined && !wrapper_has_won(rel))
		explain_stock_join(root, rel);
	return rel;
}

void
plan_hooks_install(void)
{
	previous_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	previous_search_hook = join_search_hook;
	join_search_hook = search_joins;
	previous_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
