#include "compat.h"

#include "plan/device_groups.h"

#include <float.h>

#include "compile/chain.h"
#include "compile/distinct.h"
#include "compile/group_columns.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "plan/cost.h"
#include "plan/lower_groups.h"
#include "plan/wrapper.h"
#include "utils/typcache.h"

/* An Agg allocates its hash table at executor start, and the chain's seldom runs. */
#define CHAIN_GROUPS 64
#define STAGES_A_KEY 2

/* What one aggregation on the device would compute. */
typedef struct Trial
{
	List *fields;
	List *aggregates;
	int key_count;
	struct Trial *below; /* removes duplicates for it */
	bool is_unfit;
} Trial;

List *
aggregating_keys(const Aggregating *what)
{
	return get_sortgrouplist_exprs(what->clauses, make_tlist_from_pathtarget(what->input));
}

List *
aggregating_outputs(const Aggregating *what)
{
	return list_concat_copy(what->target->exprs, what->having);
}

static bool
has_distinct_aggregates(const Aggregating *what)
{
	return distinct_first(aggregating_outputs(what)) != NULL;
}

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

bool
device_can_group_by(PlannerInfo *root, Expr *key)
{
	Trial trial = {list_make1(with_device_scales((Node *) key, root)), .key_count = 1};
	Oid equality = lookup_type_cache(exprType((Node *) key), TYPECACHE_EQ_OPR)->eq_opr;

	return OidIsValid(equality) && device_equality(equality, exprCollation((Node *) key)) &&
		   try_compiling(root, &trial, &(int){0}) == NULL;
}

bool
device_can_total(PlannerInfo *root, Aggref *aggregate)
{
	Trial trial = {.aggregates = list_make1(with_device_scales((Node *) aggregate, root))};

	return try_compiling(root, &trial, &(int){0}) == NULL;
}

/* Counts the stages that a row goes through, or returns what is in the way. */
static const char *
try_aggregating(PlannerInfo *root, const Aggregating *what, int *stages)
{
	Trial trial = {.key_count = list_length(what->clauses)};
	ListCell *cell;
	ListCell *key;

	forboth(cell, what->clauses, key, aggregating_keys(what))
	{
		if (!device_equality(lfirst_node(SortGroupClause, cell)->eqop, exprCollation(lfirst(key))))
			return "the device cannot compare one of its grouping columns";
		trial.fields = lappend(trial.fields, with_device_scales(lfirst(key), root));
	}
	foreach(cell, pull_var_clause((Node *) aggregating_outputs(what),
								  PVC_INCLUDE_AGGREGATES | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref) || IsA(lfirst(cell), Var))
			add_value(&trial, (Expr *) with_device_scales(lfirst(cell), root));
		else
			return "it calls GROUPING";
	return (has_distinct_aggregates(what) ? try_two_levels : try_compiling)(root, &trial, stages);
}

const char *
device_groups_weigh(PlannerInfo *root, const Recipe *input, Aggregating *what)
{
	bool sorts = has_distinct_aggregates(what);
	const char *obstacle;
	int stages = 0;

	if (!(sorts ? grouping_is_sortable : grouping_is_hashable)(what->clauses))
		return "its groups cannot be hashed";
	if ((obstacle = try_aggregating(root, what, &stages)) != NULL)
		return obstacle;

	/* No fixed cost: it would lose the aggregation of any join that is wrongly thought small. */
	what->startup = TASK_COST + recipe_cost(input) + cost_on_device(stages * input->rel->rows) +
					cost_to_build(sorts ? input->rel->rows : what->rows) -
					(input->outer != NULL ? DEPTH_COST : 0);
	what->total =
		what->startup + cost_to_transfer(what->rows) + what->rows * what->target->cost.per_tuple;
	return NULL;
}

/* PostgreSQL can hash no aggregate that has DISTINCT. */
Path *
device_groups_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups, const Aggregating *what)
{
	Path *path = recipe_chain_with(root, input, what->input);
	AggStrategy strategy = has_distinct_aggregates(what) ? AGG_SORTED : AGG_HASHED;
	List *links = list_make1_int(LINK_AGGREGATE);
	AggClauseCosts costs = {0};
	Path *chain;

	if (strategy == AGG_SORTED && root->group_pathkeys != NIL)
	{
		path = (Path *) create_sort_path(root, groups, path, root->group_pathkeys, -1);
		links = lappend_int(links, LINK_SORT);
	}
	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	chain = (Path *) create_agg_path(
		root, groups, path, what->target, what->clauses != NIL ? strategy : AGG_PLAIN,
		AGGSPLIT_SIMPLE, what->clauses, what->having, &costs, Min(what->rows, CHAIN_GROUPS));
	path = wrapper_path(groups, chain, recipe_links(input, links), false);
	path->pathtarget = what->target;
	path->rows = what->rows;
	path->startup_cost = what->startup;
	path->total_cost = what->total;
	/* The task sizes its table by the chain's rows, so those are the groups before HAVING. */
	chain->rows =
		Min(what->rows /
				Max(clauselist_selectivity(root, what->having, 0, JOIN_INNER, NULL), DBL_EPSILON),
			Max(input->rel->rows, 1));
	return path;
}
