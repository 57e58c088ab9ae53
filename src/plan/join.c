#include "compat.h"

#include "plan/join.h"

#include "compile/expression.h"
#include "compile/functions.h"
#include "compile/null_safe.h"
#include "compile/raising.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "plan/cost.h"
#include "plan/hazards.h"
#include "plan/leaf.h"
#include "settings.h"
#include "utils/lsyscache.h"

/* A join stays in the chain unless PostgreSQL's own plan for it saves this much. */
#define SPLIT_COST (10 * TASK_COST)
/* A pair in a nested loop goes through a queue and a program. */
#define STAGES_A_PAIR 4
/* A turned join marks its inner rows, and then reads them. */
#define STAGES_A_RELEASE 2
/* Even when forced, the backend is asked about no more pairs than this in place of a merge join. */
#define MOST_MERGEABLE_PAIRS 1e7
/* A row's slot, its key, and the build's own bookkeeping. */
#define TABLE_BYTES_A_ROW 40

typedef struct Candidate
{
	RelOptInfo *outer;
	RelOptInfo *inner;
	PathTarget *target;
	JoinType type;
	JoinPathExtraData extra;
	SpecialJoinInfo join_info; /* the planner's may be on its stack */
	PlannerInfo *root;		   /* known once it is weighed */
} Candidate;

/* The same join also arrives in a form that is listed here. */
static bool
device_has_join(JoinType type)
{
	return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_RIGHT || type == JOIN_FULL ||
		   type == JOIN_SEMI || type == JOIN_ANTI;
}

void
join_propose(RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner, JoinType type,
			 const JoinPathExtraData *extra)
{
	Notes *notes;
	Candidate *candidate;

	if (!device_has_join(type))
		return;
	notes = notes_on(rel);
	candidate = palloc(sizeof(Candidate));
	*candidate = (Candidate){outer, inner, rel->reltarget, type, *extra, *extra->sjinfo};
	candidate->extra.sjinfo = &candidate->join_info;
	notes->candidates = lappend(notes->candidates, candidate);
}

static Recipe *
input_recipe(PlannerInfo *root, RelOptInfo *rel)
{
	Notes *notes = notes_on(rel);

	if (notes->input == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rel));
		Recipe *join = join_best(root, rel);
		Path *stock = rel->cheapest_total_path;

		if (join != NULL && join->depths < MAX_DEPTHS && !recipe_returns_subquery(join) &&
			(gpujoin_settings.mode == MODE_FORCE ||
			 recipe_cost(join) < stock->total_cost + cost_to_transfer(stock->rows) + SPLIT_COST))
			notes->input = join;
		else
			notes->input = leaf_recipe(root, rel);
		MemoryContextSwitchTo(caller);
	}
	return notes->input;
}

/* Otherwise it filters the rows that come out of an outer join. */
static bool
decides_match(const RestrictInfo *restriction, const RelOptInfo *rel, const Candidate *candidate)
{
	return !IS_OUTER_JOIN(candidate->type) || !RINFO_IS_PUSHED_DOWN(restriction, rel->relids);
}

static bool
is_hash_clause(const RestrictInfo *restriction, const RelOptInfo *rel, const Candidate *candidate)
{
	Relids outer = candidate->outer->relids;
	Relids inner = candidate->inner->relids;

	if (!decides_match(restriction, rel, candidate) || !restriction->can_join ||
		!OidIsValid(restriction->hashjoinoperator))
		return false;
	if (bms_is_subset(restriction->left_relids, outer) &&
		bms_is_subset(restriction->right_relids, inner))
		return true;
	return bms_is_subset(restriction->left_relids, inner) &&
		   bms_is_subset(restriction->right_relids, outer) &&
		   OidIsValid(get_commutator(restriction->hashjoinoperator));
}

static bool
reads_side(Node *expression, bool inner, void *context)
{
	const Candidate *candidate = context;
	Relids read = pull_varnos(candidate->root, expression);

	return !bms_is_empty(read) &&
		   bms_is_subset(read, (inner ? candidate->inner : candidate->outer)->relids);
}

static bool
is_null_safe_key(const RestrictInfo *restriction, const RelOptInfo *rel, Candidate *candidate)
{
	return decides_match(restriction, rel, candidate) &&
		   null_safe_key(restriction->clause, reads_side, candidate) != NULL;
}

/* The usual key, which needs no trial compilation. */
static bool
compares_columns(const RestrictInfo *restriction)
{
	OpExpr *clause = castNode(OpExpr, restriction->clause);
	Var *left = linitial(clause->args);
	Var *right = lsecond(clause->args);

	return IsA(left, Var) && IsA(right, Var) &&
		   encoding_of_column(left->vartype, left->vartypmod).computable &&
		   encoding_of_column(right->vartype, right->vartypmod).computable &&
		   device_equality(clause->opno, clause->inputcollid);
}

static void
cost_join(PlannerInfo *root, Recipe *recipe, List *keys, List *computed_keys, List *conditions)
{
	const Recipe *outer = recipe->turned ? recipe->inner : recipe->outer;
	const Recipe *inner = recipe->turned ? recipe->outer : recipe->inner;
	double outer_rows = outer->rel->rows;
	double inner_rows = inner->rel->rows;
	double pairs = outer_rows * inner_rows;

	if (keys != NIL)
		pairs = conditions == NIL ? recipe->rel->rows
								  : pairs * clauselist_selectivity(root, keys, 0, JOIN_INNER, NULL);
	recipe->build_cost = outer->build_cost + recipe_cost(inner) + cost_to_build(inner_rows);
	recipe->run_cost = outer->run_cost +
					   cost_on_device(outer_rows + pairs * (keys != NIL ? 1 : STAGES_A_PAIR)) +
					   cost_of_conditions(root, computed_keys, outer_rows + inner_rows) +
					   cost_of_conditions(root, conditions, pairs);
	recipe->build_bytes = outer->build_bytes + inner->build_bytes +
						  inner_rows * (inner->target->width + TABLE_BYTES_A_ROW);
	if (recipe->build_bytes > gpujoin_settings.work_mem * 1024.0)
	{
		/* In batches, no row is returned until the outer side has been read. */
		recipe->build_cost += outer->run_cost + cost_to_spill(inner_rows, inner->target->width) +
							  cost_to_spill(outer_rows, outer->target->width);
		recipe->run_cost -= outer->run_cost;
	}
	recipe->depths = outer->depths + 1;
	if (recipe->turned)
		recipe->run_cost += cost_on_device(STAGES_A_RELEASE * inner_rows);
}

/* A turned join returns nothing until the end, and tries pairs that a first match would spare. */
static bool
may_turn(PlannerInfo *root, const Recipe *recipe, List *conditions)
{
	ListCell *cell;

	if ((recipe->type != JOIN_SEMI && recipe->type != JOIN_ANTI) || recipe->hash_clauses == NIL ||
		examine_query(root)->may_stop_early)
		return false;
	/* Its rows have no partner, yet a higher join may read one's key, or a recheck its ctid. */
	if (recipe->type == JOIN_SEMI &&
		bms_overlap(pull_varnos(root, (Node *) recipe->target->exprs), recipe->inner->rel->relids))
		return false;
	foreach(cell, recipe->hash_clauses)
		if (!OidIsValid(get_commutator(lfirst_node(RestrictInfo, cell)->hashjoinoperator)))
			return false;
	foreach(cell, conditions)
		if (expression_may_raise((Node *) lfirst_node(RestrictInfo, cell)->clause, NIL))
			return false;
	return true;
}

static bool
has_outside_references(const RelOptInfo *rel)
{
	return !bms_is_empty(rel->lateral_relids) || rel->cheapest_total_path == NULL ||
		   rel->cheapest_total_path->param_info != NULL;
}

/* Fills in the recipe, or returns what is in the way. */
static const char *
weigh(PlannerInfo *root, RelOptInfo *rel, Candidate *candidate, Recipe *recipe)
{
	bool forced = gpujoin_settings.mode == MODE_FORCE;
	List *keys = NIL;
	List *computed_keys = NIL;
	List *conditions = NIL;
	ListCell *cell;

	if (!bms_is_empty(rel->lateral_relids) || has_outside_references(candidate->outer) ||
		has_outside_references(candidate->inner))
		return "it has a lateral reference";
	*recipe = (Recipe){rel, candidate->target, .type = candidate->type, .extra = candidate->extra};
	candidate->root = root;
	foreach(cell, candidate->extra.restrictlist)
	{
		RestrictInfo *restriction = lfirst(cell);
		bool is_hashed = is_hash_clause(restriction, rel, candidate);

		/* A null-safe key stays a condition too, since NULL shares its key with some value. */
		if (is_hashed)
			recipe->hash_clauses = lappend(recipe->hash_clauses, restriction);
		else
			conditions = lappend(conditions, restriction);
		if (!is_hashed && !is_null_safe_key(restriction, rel, candidate))
			continue;
		keys = lappend(keys, restriction);
		if (!is_hashed || !compares_columns(restriction))
			computed_keys = lappend(computed_keys, restriction);
	}
	if (recipe->hash_clauses == NIL &&
		(candidate->type == JOIN_RIGHT || candidate->type == JOIN_FULL))
		return "a full join needs a hashable condition";
	if (keys == NIL && candidate->outer->rows * candidate->inner->rows > MOST_MERGEABLE_PAIRS &&
		candidate->extra.mergeclause_list != NIL &&
		!runs_on_device(linitial_node(RestrictInfo, candidate->extra.mergeclause_list)->clause))
		return "only a merge join can use its equality";
	if (!forced && !(keys != NIL ? enable_hashjoin : enable_nestloop))
		return "its join method is disabled";

	recipe->outer = input_recipe(root, candidate->outer);
	recipe->inner = input_recipe(root, candidate->inner);
	recipe->rows_read = recipe->outer->rows_read + recipe->inner->rows_read;
	recipe->stock_joins = recipe->outer->stock_joins + recipe->inner->stock_joins;
	if (recipe->outer->hazard_if_source || recipe->inner->hazard_if_built ||
		(examine_query(root)->may_stop_early &&
		 (conditions_are_hazardous(computed_keys) || conditions_are_hazardous(conditions))))
		return "the query may stop early, and reading ahead of it could fail";
	cost_join(root, recipe, keys, computed_keys, conditions);
	if (may_turn(root, recipe, conditions))
	{
		Recipe turned = *recipe;

		turned.turned = true;
		cost_join(root, &turned, keys, computed_keys, conditions);
		if (recipe_cost(&turned) < recipe_cost(recipe))
			*recipe = turned;
	}
	return NULL;
}

static bool
is_better(const Recipe *recipe, const Recipe *than)
{
	if (gpujoin_settings.mode == MODE_FORCE && recipe->stock_joins != than->stock_joins)
		return recipe->stock_joins < than->stock_joins;
	return recipe_cost(recipe) < recipe_cost(than);
}

Recipe *
join_best(PlannerInfo *root, RelOptInfo *rel)
{
	Notes *notes = notes_on(rel);
	List *candidates = notes->candidates;
	ListCell *cell;

	check_stack_depth();
	notes->candidates = NIL;
	foreach(cell, candidates)
	{
		Recipe recipe;
		const char *obstacle = weigh(root, rel, lfirst(cell), &recipe);

		if (obstacle != NULL && notes->obstacle == NULL)
			notes->obstacle = obstacle;
		if (obstacle != NULL || (notes->best != NULL && !is_better(&recipe, notes->best)))
			continue;
		notes->best = MemoryContextAlloc(GetMemoryChunkContext(rel), sizeof(Recipe));
		*notes->best = recipe;
	}
	return notes->best;
}
