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
#include "plan/tree_join.h"
#include "protocol/task_spec.h"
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

/* A candidate's restrictions, by what they do. */
typedef struct Clauses
{
	List *keys;
	List *computed_keys;
	List *conditions;
	const TreeTerms *tree;
	double keyed_pairs; /* if it has one: those that the keys leave to it */
	Cost tie_cost;
} Clauses;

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

/* The pairs that pass some clauses, whatever the join then makes of them. */
static double
count_pairs(PlannerInfo *root, const Recipe *recipe, List *restrictions)
{
	SpecialJoinInfo as_inner = *recipe->extra.sjinfo;

	as_inner.jointype = JOIN_INNER;
	return recipe->outer->rel->rows * recipe->inner->rel->rows *
		   clauselist_selectivity(root, restrictions, 0, JOIN_INNER, &as_inner);
}

static double
count_candidates(PlannerInfo *root, const Recipe *recipe, const Clauses *clauses)
{
	if (clauses->keys != NIL && clauses->conditions == NIL)
		return recipe->rel->rows;
	return count_pairs(
		root, recipe,
		clauses->tree == NULL
			? clauses->keys
			: list_concat(tree_restrictions(clauses->tree, clauses->conditions), clauses->keys));
}

/* Beside keys, the tree is built only if it spares more pairs than it costs. */
static void
cost_tree(PlannerInfo *root, Recipe *recipe, const Clauses *clauses, double outer_rows,
		  double inner_rows)
{
	Cost packing = cost_to_pack(inner_rows);
	Cost walking = cost_to_walk(outer_rows, inner_rows);

	recipe->run_cost += clauses->tie_cost;
	if (clauses->keys != NIL)
	{
		walking = Min(packing + walking, cost_on_device(clauses->keyed_pairs));
		packing = 0;
	}
	recipe->build_cost +=
		packing + tree_cost_of_reaches(root, clauses->tree, !recipe->turned, inner_rows);
	recipe->run_cost +=
		walking + tree_cost_of_reaches(root, clauses->tree, recipe->turned, outer_rows);
	recipe->build_bytes += inner_rows * (TREE_BYTES_A_ROW + clauses->tree->count * sizeof(int64));
}

/* Where the device can compare a key, each side computes only its own half. */
static Cost
cost_of_keys(PlannerInfo *root, const Recipe *recipe, List *keys)
{
	const RelOptInfo *outer = recipe->outer->rel;
	const RelOptInfo *inner = recipe->inner->rel;
	Cost cost = 0;
	ListCell *cell;

	foreach(cell, keys)
	{
		const RestrictInfo *key = lfirst(cell);
		const OpExpr *clause = (const OpExpr *) key->clause;
		bool outer_is_left = bms_is_subset(key->left_relids, outer->relids);

		if (IsA(clause, OpExpr) && device_equality(clause->opno, clause->inputcollid))
			cost += cost_of_expression(root, linitial(clause->args),
									   (outer_is_left ? outer : inner)->rows) +
					cost_of_expression(root, lsecond(clause->args),
									   (outer_is_left ? inner : outer)->rows);
		else
			cost += cost_of_expression(root, key->clause, outer->rows + inner->rows);
	}
	return cost;
}

static void
cost_join(PlannerInfo *root, Recipe *recipe, const Clauses *clauses)
{
	Recipe **built = recipe->turned ? &recipe->outer : &recipe->inner;
	const Recipe *outer = recipe->turned ? recipe->inner : recipe->outer;
	const Recipe *inner =
		clauses->tree == NULL
			? *built
			: (*built = tree_choose_source(root, clauses->tree, !recipe->turned, *built));
	double outer_rows = outer->rel->rows;
	double inner_rows = inner->rel->rows;
	double pairs = count_candidates(root, recipe, clauses);

	recipe->build_cost = outer->build_cost + recipe_cost(inner) + cost_to_build(inner_rows);
	recipe->run_cost =
		outer->run_cost +
		cost_on_device(outer_rows + pairs * (clauses->keys != NIL ? 1 : STAGES_A_PAIR)) +
		cost_of_keys(root, recipe, clauses->computed_keys) +
		cost_of_conditions(root, clauses->conditions, pairs);
	recipe->build_bytes = outer->build_bytes + inner->build_bytes +
						  inner_rows * (inner->target->width + TABLE_BYTES_A_ROW);
	if (clauses->tree != NULL)
		cost_tree(root, recipe, clauses, outer_rows, inner_rows);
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
may_turn(PlannerInfo *root, const Recipe *recipe, const Clauses *clauses)
{
	ListCell *cell;

	if (examine_query(root)->may_stop_early)
		return false;
	/* Without a key, nothing would bound the pairs that a semi or anti join then tries. */
	if (recipe->hash_clauses == NIL)
		return recipe->type == JOIN_LEFT && clauses->tree != NULL;
	/* With one, the planner proposes the right join itself. */
	if (recipe->type != JOIN_SEMI && recipe->type != JOIN_ANTI)
		return false;
	/* Its rows have no partner, yet a higher join may read one's key, or a recheck its ctid. */
	if (recipe->type == JOIN_SEMI &&
		bms_overlap(pull_varnos(root, (Node *) recipe->target->exprs), recipe->inner->rel->relids))
		return false;
	foreach(cell, recipe->hash_clauses)
		if (!OidIsValid(get_commutator(lfirst_node(RestrictInfo, cell)->hashjoinoperator)))
			return false;
	foreach(cell, clauses->conditions)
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

static Clauses
sort_clauses(Candidate *candidate, Recipe *recipe)
{
	Clauses clauses = {0};
	List *deciding = NIL;
	ListCell *cell;

	foreach(cell, candidate->extra.restrictlist)
	{
		RestrictInfo *restriction = lfirst(cell);
		bool is_hashed = is_hash_clause(restriction, recipe->rel, candidate);

		/* A null-safe key stays a condition too, since NULL shares its key with some value. */
		if (is_hashed)
			recipe->hash_clauses = lappend(recipe->hash_clauses, restriction);
		else
			clauses.conditions = lappend(clauses.conditions, restriction);
		if (!is_hashed && decides_match(restriction, recipe->rel, candidate))
			deciding = lappend(deciding, restriction->clause);
		if (!is_hashed && !is_null_safe_key(restriction, recipe->rel, candidate))
			continue;
		clauses.keys = lappend(clauses.keys, restriction);
		if (!is_hashed || !compares_columns(restriction))
			clauses.computed_keys = lappend(clauses.computed_keys, restriction);
	}
	clauses.tree =
		tree_terms_find(deciding, &(JoinSides){reads_side, candidate, clauses.keys != NIL});
	return clauses;
}

/* With gpujoin.tree_source = index, a side that has one is the one to build. */
static bool
builds_wanted_index(const Recipe *recipe)
{
	return gpujoin_settings.tree_source == TREE_SOURCE_INDEX &&
		   OidIsValid((recipe->turned ? recipe->outer : recipe->inner)->index);
}

static bool
is_better(const Recipe *recipe, const Recipe *than)
{
	if (gpujoin_settings.mode == MODE_FORCE && recipe->stock_joins != than->stock_joins)
		return recipe->stock_joins < than->stock_joins;
	if (builds_wanted_index(recipe) != builds_wanted_index(than))
		return builds_wanted_index(recipe);
	return recipe_cost(recipe) < recipe_cost(than);
}

/* Fills in the recipe, or returns what is in the way. */
static const char *
weigh(PlannerInfo *root, RelOptInfo *rel, Candidate *candidate, Recipe *recipe)
{
	bool forced = gpujoin_settings.mode == MODE_FORCE;
	Clauses clauses;
	Recipe turned;

	if (!bms_is_empty(rel->lateral_relids) || has_outside_references(candidate->outer) ||
		has_outside_references(candidate->inner))
		return "it has a lateral reference";
	*recipe = (Recipe){rel, candidate->target, .type = candidate->type, .extra = candidate->extra};
	candidate->root = root;
	clauses = sort_clauses(candidate, recipe);
	if (recipe->hash_clauses == NIL &&
		(candidate->type == JOIN_RIGHT || candidate->type == JOIN_FULL))
		return "a full join needs a hashable condition";
	if (clauses.keys == NIL &&
		candidate->outer->rows * candidate->inner->rows > MOST_MERGEABLE_PAIRS &&
		candidate->extra.mergeclause_list != NIL &&
		!runs_on_device(linitial_node(RestrictInfo, candidate->extra.mergeclause_list)->clause))
		return "only a merge join can use its equality";
	if (!forced && !(clauses.keys != NIL ? enable_hashjoin : enable_nestloop))
		return "its join method is disabled";

	recipe->outer = input_recipe(root, candidate->outer);
	recipe->inner = input_recipe(root, candidate->inner);
	recipe->rows_read = recipe->outer->rows_read + recipe->inner->rows_read;
	recipe->stock_joins = recipe->outer->stock_joins + recipe->inner->stock_joins;
	if (recipe->outer->hazard_if_source || recipe->inner->hazard_if_built ||
		(examine_query(root)->may_stop_early && (conditions_are_hazardous(clauses.computed_keys) ||
												 conditions_are_hazardous(clauses.conditions))))
		return "the query may stop early, and reading ahead of it could fail";
	if (clauses.tree != NULL)
	{
		recipe->stock_has_index = tree_has_stock_index(root, clauses.tree);
		clauses.keyed_pairs = count_pairs(root, recipe, clauses.keys);
		clauses.tie_cost = tree_cost_of_ties(root, clauses.tree, clauses.keyed_pairs);
	}
	turned = *recipe;
	cost_join(root, recipe, &clauses);
	if ((turned.turned = may_turn(root, recipe, &clauses)))
	{
		cost_join(root, &turned, &clauses);
		if (is_better(&turned, recipe))
			*recipe = turned;
	}
	return NULL;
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
