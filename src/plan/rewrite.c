#include "plan/query_compat.h"

#include "plan/rewrite.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
#include "plan/cost.h"
#include "plan/decorrelate.h"
#include "plan/distinct_arms.h"
#include "plan/early_groups.h"
#include "plan/fenced_readers.h"
#include "plan/hazards.h"
#include "plan/plans.h"
#include "plan/shared_ctes.h"
#include "settings.h"
#include "subtransaction.h"

/* The planner takes time for each relation, and a second plan must cost little beside the run. */
#define LEAST_COST_A_RELATION (3 * TASK_COST)
/* A plan that has a task already has time in hand. */
#define LEAST_OFFLOADED_COST_A_RELATION TASK_COST

typedef struct Request
{
	const char *text;
	int options;
	ParamListInfo parameters;
} Request;

typedef struct QueryForm
{
	Query *query; /* not planned, since planning changes it */
	PlannedStmt *plan;
} QueryForm;

/* Returns whether it changed the statement. */
typedef bool (*Rewriter)(Query *statement);

typedef struct Attempt
{
	QueryForm *best;
	Rewriter rewrite;
	const Request *request;
} Attempt;

static const struct
{
	bool (*may_apply)(Query *statement);
	Rewriter apply;
} rewrites[] = {{has_correlated_aggregate, decorrelate},
				{has_shared_cte, inline_shared_ctes},
				{has_plain_arm, make_arms_distinct},
				{may_group_early, group_early}};

static planner_hook_type previous_planner;

static PlannedStmt *
plan_as_written(Query *query, const Request *request)
{
	return (previous_planner != NULL ? previous_planner : standard_planner)(
		query, request->text, request->options, request->parameters);
}

static bool has_gpujoin(const Plan *plan);

static bool
any_has_gpujoin(List *plans)
{
	ListCell *cell;

	foreach(cell, plans)
		if (has_gpujoin(lfirst(cell)))
			return true;
	return false;
}

static bool
has_gpujoin(const Plan *plan)
{
	if (plan == NULL)
		return false;
	check_stack_depth();
	return plan_is_gpujoin(plan) || any_has_gpujoin(plan_inputs(plan));
}

static bool
is_offloaded(const PlannedStmt *statement)
{
	return has_gpujoin(statement->planTree) || any_has_gpujoin(statement->subplans);
}

static bool
checks_permission(const PlannedStmt *statement, const Permission *wanted)
{
	ListCell *cell;

	foreach(cell, plan_permissions(statement))
	{
		const Permission *checked = lfirst(cell);

		if (checked->relid == wanted->relid && checked->requiredPerms == wanted->requiredPerms &&
			checked->checkAsUser == wanted->checkAsUser &&
			bms_equal(checked->selectedCols, wanted->selectedCols))
			return true;
	}
	return false;
}

/* PostgreSQL asks no privilege for a subquery that it finds unused, but does for such a join. */
static bool
checks_permissions_of(const PlannedStmt *statement, const PlannedStmt *other)
{
	ListCell *cell;

	foreach(cell, plan_permissions(other))
		if (((Permission *) lfirst(cell))->requiredPerms != 0 &&
			!checks_permission(statement, lfirst(cell)))
			return false;
	return true;
}

/* Only the plan shows a foreign partition. */
static bool
reads_foreign_table(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->rtable)
		if (lfirst_node(RangeTblEntry, cell)->relkind == RELKIND_FOREIGN_TABLE)
			return true;
	return false;
}

/* A cursor is expected to read only its first rows. */
static Cost
expected_cost(const PlannedStmt *statement, const Request *request)
{
	const Plan *plan = statement->planTree;
	double share = (request->options & CURSOR_OPT_FAST_PLAN) != 0 ? cursor_tuple_fraction : 1;

	return plan->startup_cost + share * (plan->total_cost - plan->startup_cost);
}

static bool
is_better(const PlannedStmt *plan, const PlannedStmt *than, const Request *request)
{
	return (gpujoin_settings.mode == MODE_FORCE ||
			expected_cost(plan, request) < expected_cost(than, request)) &&
		   is_offloaded(plan) && !reads_foreign_table(plan) && checks_permissions_of(plan, than) &&
		   checks_permissions_of(than, plan);
}

static void
plan_rewritten(void *argument)
{
	const Attempt *attempt = argument;
	QueryForm form = {copyObject(attempt->best->query)};

	if (!attempt->rewrite(form.query))
		return;
	form.plan = plan_as_written(copyObject(form.query), attempt->request);
	if (is_better(form.plan, attempt->best->plan, attempt->request))
		*attempt->best = form;
}

/*
 * A rewrite folds constants in parts that the planner dropped unseen, such as a CASE arm that is
 * never taken. An error from there only rules the rewrite out.
 */
static void
try_rewrite(QueryForm *best, Rewriter rewrite, const Request *request)
{
	ErrorData *error = subtransaction_catch(plan_rewritten, &(Attempt){best, rewrite, request});

	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTERNAL_ERROR)
		ReThrowError(error);
}

static bool
is_worth_rewriting(const PlannedStmt *plan, const Request *request)
{
	return gpujoin_settings.mode == MODE_FORCE ||
		   expected_cost(plan, request) >
			   (is_offloaded(plan) ? LEAST_OFFLOADED_COST_A_RELATION : LEAST_COST_A_RELATION) *
				   list_length(plan->rtable);
}

static PlannedStmt *
plan_best_form(Query *query, const char *text, int options, ParamListInfo parameters)
{
	Request request = {text, options, parameters};
	bool active = gpujoin_settings.mode != MODE_OFF && !IsInParallelMode();
	bool applies[lengthof(rewrites)];
	QueryForm best = {NULL};

	for (size_t at = 0; at < lengthof(rewrites); at++)
		if ((applies[at] = active && rewrites[at].may_apply(query)) && best.query == NULL)
			best.query = copyObject(query);
	best.plan = plan_as_written(query, &request);
	if (best.query == NULL || !is_worth_rewriting(best.plan, &request) || why_unavailable() != NULL)
		return best.plan;
	for (size_t at = 0; at < lengthof(rewrites); at++)
		if (applies[at])
			try_rewrite(&best, rewrites[at].apply, &request);
	return best.plan;
}

void
rewrite_hook_install(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_best_form;
	fence_hook_install();
}
