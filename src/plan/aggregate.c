#include "compat.h"

#include "plan/aggregate.h"

#include "compile/aggregates.h"
#include "compile/chain.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/wrapper.h"

/* An Agg allocates its hash table at executor start, and the chain's seldom runs. */
#define CHAIN_GROUPS 64
#define STAGES_A_KEY 2

/* Counts the stages that a row goes through, or returns what is in the way. */
static const char *
try_compiling(PlannerInfo *root, List *outputs, const GroupPathExtraData *extra, int *stages)
{
	Program program = trial_program(root);
	List *fields = NIL;
	List *aggregates = NIL;
	int key_count = list_length(query_group_clause(root));
	const char *obstacle;
	ListCell *cell;

	foreach(cell, query_group_clause(root))
	{
		SortGroupClause *clause = lfirst(cell);
		Node *key = get_sortgroupclause_expr(clause, extra->targetList);

		if (!device_equality(clause->eqop, exprCollation(key)))
			return "the device cannot compare one of its grouping columns";
		fields = lappend(fields, key);
	}
	foreach(cell,
			pull_var_clause((Node *) outputs, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref))
			aggregates = list_append_unique(aggregates, lfirst(cell));
		else if (IsA(lfirst(cell), Var))
			fields = list_append_unique(fields, lfirst(cell));
		else
			return "it calls GROUPING";
	*stages = STAGES_A_KEY * key_count + list_length(aggregates);
	obstacle = compile_grouping(&program, fields, key_count, aggregates, palloc(sizeof(Grouping)));
	if (obstacle != NULL)
		return obstacle;
	if (program.uses_host)
		return "the device lacks a function that it uses";
	return program.may_not_fit ? "its numeric values may not fit the device" : NULL;
}

static Path *
chain_aggregation(PlannerInfo *root, Recipe *join, RelOptInfo *groups,
				  const GroupPathExtraData *extra, double rows)
{
	Path *input = (Path *) create_projection_path(root, join->rel, recipe_chain(root, join),
												  join->rel->reltarget);
	AggClauseCosts costs = {0};
	AggPath *aggregation;

	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	aggregation = create_agg_path(root, groups, input, groups->reltarget,
								  query_group_clause(root) != NIL ? AGG_HASHED : AGG_PLAIN,
								  AGGSPLIT_SIMPLE, query_group_clause(root),
								  (List *) extra->havingQual, &costs, Min(rows, CHAIN_GROUPS));
	aggregation->path.rows = rows;
	return &aggregation->path;
}

const char *
aggregate_add_path(PlannerInfo *root, Recipe *join, RelOptInfo *groups,
				   const GroupPathExtraData *extra)
{
	const Query *query = root->parse;
	List *outputs = list_concat_copy(groups->reltarget->exprs, (List *) extra->havingQual);
	double rows = ((Path *) linitial(groups->pathlist))->rows;
	const char *obstacle;
	int stages;
	Cost startup;
	Cost total;

	if (query->groupingSets != NIL || query->hasTargetSRFs)
		return "it has grouping sets or a set-returning function";
	if (query->groupClause != NIL &&
		(query_group_clause(root) == NIL || (extra->flags & GROUPING_CAN_USE_HASH) == 0))
		return "its groups cannot be hashed";
	if (is_volatile(root, (Node *) list_make2(outputs, join->rel->reltarget->exprs)))
		return "it calls a volatile function";
	if (recipe_returns_subquery(join))
		return "it reads a subquery's result from below an outer join";
	if ((obstacle = try_compiling(root, outputs, extra, &stages)) != NULL)
		return obstacle;

	/* No fixed cost: it would lose the aggregation of any join that is wrongly thought small. */
	startup = TASK_COST + recipe_cost(join) + cost_on_device(stages * join->rel->rows) +
			  cost_to_build(rows) - DEPTH_COST;
	total = startup + cost_to_transfer(rows) + rows * groups->reltarget->cost.per_tuple;
	if (wrapper_may_win(groups, startup, total))
		wrapper_add(groups, chain_aggregation(root, join, groups, extra, rows),
					recipe_links(join, list_make1_int(LINK_AGGREGATE)), false, startup, total);
	return NULL;
}
