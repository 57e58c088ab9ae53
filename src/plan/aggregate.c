#include "compat.h"

#include "plan/aggregate.h"

#include <float.h>

#include "compile/chain.h"
#include "compile/distinct.h"
#include "compile/group_columns.h"
#include "compile/raising.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/lower_groups.h"
#include "plan/wrapper.h"

/* An Agg allocates its hash table at executor start, and the chain's seldom runs. */
#define CHAIN_GROUPS 64
#define STAGES_A_KEY 2

/* GROUP BY with its aggregates, or DISTINCT. */
typedef struct Aggregating
{
	List *clauses;
	PathTarget *target;
	List *having;
	bool has_distinct_aggregates;
} Aggregating;

/* What one aggregation on the device would compute. */
typedef struct Trial
{
	List *fields;
	List *aggregates;
	int key_count;
	struct Trial *below; /* removes duplicates for it */
	bool is_unfit;
} Trial;

static void
add_value(Trial *trial, Expr *value)
{
	List **list = IsA(value, Aggref) ? &trial->aggregates : &trial->fields;

	*list = list_append_unique(*list, value);
}

static Expr *
add_above(Expr *value, void *trial)
{
	add_value(trial, value);
	return value;
}

static Expr *
add_below(Expr *value, void *context)
{
	Trial *trial = context;
	Var *column;

	add_value(trial->below, value);
	trial->is_unfit |= !group_column_model(value, !IsA(value, Aggref), &column);
	column->varattno =
		(AttrNumber) (list_length(trial->below->fields) + list_length(trial->below->aggregates));
	return (Expr *) column;
}

static const char *
try_compiling(PlannerInfo *root, const Trial *trial, int *stages)
{
	Program program = trial_program(root);
	const char *obstacle = compile_grouping(&program, trial->fields, trial->key_count,
											trial->aggregates, palloc(sizeof(Grouping)));

	*stages += STAGES_A_KEY * trial->key_count + list_length(trial->aggregates);
	if (obstacle != NULL)
		return obstacle;
	if (program.uses_host)
		return "the device lacks a function that it uses";
	return program.may_not_fit ? "its numeric values may not fit the device" : NULL;
}

static const char *
try_two_levels(PlannerInfo *root, const Trial *whole, int *stages)
{
	Aggref *first = distinct_first(whole->aggregates);
	Expr *input = aggregate_filtered_argument(first);
	Trial below = {list_truncate(list_copy(whole->fields), whole->key_count),
				   .key_count = whole->key_count + 1};
	Trial above = {.key_count = whole->key_count, .below = &below};
	const char *obstacle;
	ListCell *cell;

	below.fields = lappend(below.fields, input);
	foreach(cell, whole->fields)
		above.fields = lappend(above.fields, add_below(lfirst(cell), &above));
	foreach(cell, whole->aggregates)
	{
		Aggref *aggregate = lfirst(cell);

		if (aggregate->aggdistinct != NIL &&
			(list_length(aggregate->args) != 1 ||
			 !equal(aggregate_filtered_argument(aggregate), input)))
			return "it has DISTINCT over different arguments";
		above.is_unfit |= distinct_split(aggregate, add_below, add_above, &above) == NULL;
	}
	if (above.is_unfit || !device_equality(linitial_node(SortGroupClause, first->aggdistinct)->eqop,
										   exprCollation((Node *) input)))
		return "the device cannot remove the duplicates for its DISTINCT";
	obstacle = try_compiling(root, &below, stages);
	return obstacle != NULL ? obstacle : try_compiling(NULL, &above, stages);
}

/* Counts the stages that a row goes through, or returns what is in the way. */
static const char *
try_aggregating(PlannerInfo *root, const Aggregating *what, List *outputs, int *stages)
{
	Trial trial = {.key_count = list_length(what->clauses)};
	ListCell *cell;

	foreach(cell, what->clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *key = get_sortgroupclause_expr(clause, root->processed_tlist);

		if (!device_equality(clause->eqop, exprCollation(key)))
			return "the device cannot compare one of its grouping columns";
		trial.fields = lappend(trial.fields, with_device_scales(key, root));
	}
	foreach(cell,
			pull_var_clause((Node *) outputs, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref) || IsA(lfirst(cell), Var))
			add_value(&trial, (Expr *) with_device_scales(lfirst(cell), root));
		else
			return "it calls GROUPING";
	return (what->has_distinct_aggregates ? try_two_levels : try_compiling)(root, &trial, stages);
}

/* PostgreSQL can hash no aggregate that has DISTINCT. */
static Path *
chain_aggregation(PlannerInfo *root, Recipe *input, RelOptInfo *groups, const Aggregating *what,
				  double rows, List **links)
{
	Path *path = (Path *) create_projection_path(root, input->rel, recipe_chain(root, input),
												 input->rel->reltarget);
	AggStrategy strategy = what->has_distinct_aggregates ? AGG_SORTED : AGG_HASHED;
	AggClauseCosts costs = {0};
	AggPath *aggregation;

	*links = list_make1_int(LINK_AGGREGATE);
	if (what->has_distinct_aggregates && root->group_pathkeys != NIL)
	{
		path = (Path *) create_sort_path(root, groups, path, root->group_pathkeys, -1);
		*links = lappend_int(*links, LINK_SORT);
	}
	*links = recipe_links(input, *links);
	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	aggregation = create_agg_path(root, groups, path, what->target,
								  what->clauses != NIL ? strategy : AGG_PLAIN, AGGSPLIT_SIMPLE,
								  what->clauses, what->having, &costs, Min(rows, CHAIN_GROUPS));
	aggregation->path.rows = rows;
	return &aggregation->path;
}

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

static const char *
add_aggregating_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups, const Aggregating *what)
{
	List *outputs = list_concat_copy(what->target->exprs, what->having);
	double rows = ((Path *) linitial(groups->pathlist))->rows;
	const char *obstacle;
	int stages = 0;
	List *links;
	Path *chain;
	Cost startup;
	Cost total;

	if (root->parse->groupingSets != NIL || root->parse->hasTargetSRFs)
		return "it has grouping sets or a set-returning function";
	if (!(what->has_distinct_aggregates ? grouping_is_sortable
										: grouping_is_hashable)(what->clauses))
		return "its groups cannot be hashed";
	if (is_volatile(root, (Node *) list_make2(outputs, input->rel->reltarget->exprs)))
		return "it calls a volatile function";
	if (input->outer != NULL && recipe_returns_subquery(input))
		return "it reads a subquery's result from below an outer join";
	if (may_raise_too_early(root, input, what, outputs))
		return "the query may stop early, and reading ahead of it could fail";
	if ((obstacle = try_aggregating(root, what, outputs, &stages)) != NULL)
		return obstacle;

	/* No fixed cost: it would lose the aggregation of any join that is wrongly thought small. */
	startup = TASK_COST + recipe_cost(input) + cost_on_device(stages * input->rel->rows) +
			  cost_to_build(what->has_distinct_aggregates ? input->rel->rows : rows) -
			  (input->outer != NULL ? DEPTH_COST : 0);
	total = startup + cost_to_transfer(rows) + rows * what->target->cost.per_tuple;
	if (!wrapper_may_win(groups, startup, total))
		return NULL;
	chain = chain_aggregation(root, input, groups, what, rows, &links);
	wrapper_add(groups, chain, links, false, startup, total);
	/* The task sizes its table by the chain's rows, so those are the groups before HAVING. */
	chain->rows = Min(
		rows / Max(clauselist_selectivity(root, what->having, 0, JOIN_INNER, NULL), DBL_EPSILON),
		Max(input->rel->rows, 1));
	return NULL;
}

const char *
aggregate_add_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups,
				   const GroupPathExtraData *extra)
{
	Aggregating what = {query_group_clause(root), groups->reltarget, (List *) extra->havingQual};

	if (root->parse->groupClause != NIL && what.clauses == NIL)
		return "its groups cannot be hashed";
	if (!root->parse->hasAggs && what.clauses == NIL)
		return "it has neither groups nor aggregates";
	what.has_distinct_aggregates =
		distinct_first(list_make2(what.target->exprs, what.having)) != NULL;
	return add_aggregating_path(root, input, groups, &what);
}

const char *
aggregate_add_distinct_path(PlannerInfo *root, Recipe *input, RelOptInfo *distinct)
{
	Aggregating what = {query_distinct_clause(root), input->rel->reltarget};

	if (root->parse->hasDistinctOn || what.clauses == NIL)
		return "it is DISTINCT ON, or on constants";
	if (examine_query(root)->may_stop_early)
		return "the query may stop early";
	/* The planner leaves it empty. */
	distinct->reltarget = what.target;
	return add_aggregating_path(root, input, distinct, &what);
}
