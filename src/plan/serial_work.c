#include "postgres.h"

#include "plan/serial_work.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

/* As a share of what PostgreSQL charges for a tuple. */
#define SLOW_CALL_SHARE 3.0
#define ROWS_A_PAGE 100

/* Comparisons are leakproof, and quick. */
static bool
is_slow(Oid function, void *unused)
{
	Oid *types;
	int count;
	bool by_value = get_typbyval(get_func_signature(function, &types, &count));

	return !(by_value && (count == 0 || get_typbyval(types[0]))) && !get_func_leakproof(function);
}

static bool
count_slow_calls(Node *node, void *calls)
{
	if (node == NULL)
		return false;
	*(int *) calls += !IsA(node, Aggref) && check_functions_in_node(node, is_slow, NULL);
	return expression_tree_walker(node, count_slow_calls, calls);
}

static double
rows_beyond_a_share(const PlannerInfo *root, double own_rows, double stock_rows)
{
	RelOptInfo table = {T_RelOptInfo, RELOPT_BASEREL, .rel_parallel_workers = -1};
	int workers = root->glob->parallelModeOK
					  ? compute_parallel_worker(&table, stock_rows / ROWS_A_PAGE, -1,
												max_parallel_workers_per_gather)
					  : 0;

	return own_rows - stock_rows / (1 + workers);
}

Cost
cost_of_serial_work(PlannerInfo *root, Node *expression, double own_rows, double stock_rows)
{
	double rows = rows_beyond_a_share(root, own_rows, stock_rows);
	int calls = 0;

	if (rows <= 0)
		return 0;
	count_slow_calls(expression, &calls);
	return rows * calls * SLOW_CALL_SHARE * cpu_tuple_cost;
}

Cost
cost_of_serial_outputs(PlannerInfo *root, double own_rows, double stock_rows)
{
	List *work = root->processed_tlist;

	if (root->hasNonPartialAggs || rows_beyond_a_share(root, own_rows, stock_rows) <= 0)
		return 0;
	if (root->parse->hasAggs || root->parse->groupClause != NIL)
		work = list_concat(get_sortgrouplist_exprs(root->parse->groupClause, work),
						   pull_var_clause((Node *) work, PVC_INCLUDE_AGGREGATES |
															  PVC_RECURSE_WINDOWFUNCS |
															  PVC_INCLUDE_PLACEHOLDERS));
	return cost_of_serial_work(root, (Node *) work, own_rows, stock_rows);
}
