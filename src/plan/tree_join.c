#include "compat.h"

#include "plan/tree_join.h"

#include "catalog/pg_am.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compile/reaches.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "parser/parse_coerce.h"
#include "plan/cost.h"
#include "plan/leaf.h"
#include "settings.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

/* The values of a histogram that are looked at. */
#define SAMPLED_VALUES 16
/* A walk to the next leaf, and a comparison of two strings. */
#define STAGES_A_TIE 40

List *
tree_restrictions(const TreeTerms *tree, List *restrictions)
{
	List *used = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
		for (int at = 0; at < tree->count; at++)
			if (tree->terms[at].condition == lfirst_node(RestrictInfo, cell)->clause)
				used = list_append_unique_ptr(used, lfirst(cell));
	return used;
}

/* The planner lists only valid indexes, and knows which partial ones the query can use. */
static List *
gist_indexes_on(const RelOptInfo *rel, Expr *value)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		for (int column = 0; column < index->nkeycolumns; column++)
			if (index->relam == GIST_AM_OID && (index->indpred == NIL || index->predOK) &&
				match_index_to_operand((Node *) value, column, index))
				found = list_append_unique_ptr(found, index);
	}
	return found;
}

/* Any GiST index will do for the members of a partitioned table, whose columns have other numbers.
 */
static bool
member_has_gist_index(const PlannerInfo *root, const RelOptInfo *parent)
{
	ListCell *member;
	ListCell *index;

	foreach(member, root->append_rel_list)
	{
		const RelOptInfo *rel =
			root->simple_rel_array[lfirst_node(AppendRelInfo, member)->child_relid];

		if (rel == NULL || !bms_equal(rel->top_parent_relids, parent->relids))
			continue;
		foreach(index, rel->indexlist)
			if (lfirst_node(IndexOptInfo, index)->relam == GIST_AM_OID)
				return true;
	}
	return false;
}

bool
tree_has_stock_index(PlannerInfo *root, const TreeTerms *tree)
{
	for (int side = 0; side < 2; side++)
	{
		Expr *value = tree->terms->values[side];
		int number;

		if (bms_get_singleton_member(pull_varnos(root, (Node *) value), &number) &&
			root->simple_rel_array[number] != NULL &&
			(gist_indexes_on(root->simple_rel_array[number], value) != NIL ||
			 member_has_gist_index(root, root->simple_rel_array[number])))
			return true;
	}
	return false;
}

Recipe *
tree_choose_source(PlannerInfo *root, const TreeTerms *tree, int side, Recipe *built)
{
	bool must_use_index = gpujoin_settings.tree_source == TREE_SOURCE_INDEX;
	Recipe *best = built;
	ListCell *cell;

	if (gpujoin_settings.tree_source == TREE_SOURCE_PACKED)
		return built;
	foreach(cell, gist_indexes_on(built->rel, tree->terms->values[side]))
	{
		Recipe *indexed = leaf_through_index(root, lfirst(cell));

		if (indexed != NULL &&
			(recipe_cost(indexed) < recipe_cost(best) || (must_use_index && best == built)))
			best = indexed;
	}
	return best;
}

Cost
tree_cost_of_reaches(PlannerInfo *root, const TreeTerms *tree, int side, double rows)
{
	List *on_host = NIL;

	for (int at = 0; at < tree->count; at++)
		if (!tree_term_runs_on_device(&tree->terms[at], side))
			on_host = list_append_unique(on_host, tree->terms[at].values[side]);
	return on_host != NIL ? cost_of_verdicts(root, (Node *) on_host, rows) : 0;
}

/* Shares of the pairs that a term lets through whatever their values. */
typedef struct Ties
{
	double shared;	/* the values differ only after their first word */
	double unknown; /* the device cannot hold one */
	bool is_guess;
} Ties;

static Ties
ties_among(const TreeTerm *term, int side, const Datum *sorted, int count)
{
	int taken = Min(count, SAMPLED_VALUES);
	int64 reaches[SAMPLED_VALUES];
	int known = 0;
	int equal = 0;

	for (int at = 0; at < taken; at++)
		if (reach_of_datum(term, side, sorted[(int64) at * count / taken], &reaches[known]))
		{
			for (int earlier = 0; earlier < known; earlier++)
				equal += reaches[earlier] == reaches[known];
			known++;
		}
	return (Ties){2.0 * equal / (taken * taken), 1 - (double) known / taken};
}

/* Returns whether the statistics have such values. */
static bool
read_ties(HeapTuple statistics, int kind, const TreeTerm *term, int side, Ties *ties)
{
	Oid type = getBaseType(exprType((Node *) term->values[side]));
	AttStatsSlot slot;
	bool found;

	if (!get_attstatsslot(&slot, statistics, kind, InvalidOid, ATTSTATSSLOT_VALUES))
		return false;
	if ((found = slot.nvalues > 0 && IsBinaryCoercible(slot.valuetype, type)))
		*ties = ties_among(term, side, slot.values, slot.nvalues);
	free_attstatsslot(&slot);
	return found;
}

/* A range that is made from columns is held as they are, and the verdicts are charged elsewhere. */
static bool
is_range_of_scalars(Node *value)
{
	ListCell *cell;

	foreach(cell, pull_var_clause(value, PVC_RECURSE_PLACEHOLDERS))
		if (getBaseType(exprType(lfirst(cell))) == NUMRANGEOID)
			return false;
	return true;
}

/* With no statistics it takes the worst, since stock PostgreSQL is then the safer plan. */
static Ties
ties_of(PlannerInfo *root, const TreeTerm *term, int side)
{
	const DeviceFunction *function = term->call.function;
	Node *value = (Node *) term->values[side];
	Oid type = getBaseType(exprType(value));
	bool is_range = type == NUMRANGEOID;
	Ties ties = {.shared = !is_range, .unknown = is_range, .is_guess = true};
	VariableStatData statistics;

	if (get_typbyval(type) || type == NUMERICOID || (type_is_range(type) && !is_range) ||
		function->code == OP_FIGURES_RELATE || (is_range && is_range_of_scalars(value)) ||
		(function->code == OP_COMPARE && !function_compares_operands(function)))
		return (Ties){0};
	examine_variable(root, value, 0, &statistics);
	if (HeapTupleIsValid(statistics.statsTuple) &&
		!read_ties(statistics.statsTuple,
				   is_range ? STATISTIC_KIND_BOUNDS_HISTOGRAM : STATISTIC_KIND_HISTOGRAM, term,
				   side, &ties))
		read_ties(statistics.statsTuple, STATISTIC_KIND_MCV, term, side, &ties);
	ReleaseVariableStats(statistics);
	return ties;
}

Cost
tree_cost_of_ties(PlannerInfo *root, const TreeTerms *tree, double pairs)
{
	Ties all = {1, 1};

	for (int at = 0; at < tree->count; at += 2)
	{
		Ties outer = ties_of(root, &tree->terms[at], 0);
		Ties inner = ties_of(root, &tree->terms[at], 1);

		/* Few pairs can tie if either side's values differ early. */
		all.shared *= outer.is_guess != inner.is_guess ? Min(outer.shared, inner.shared)
													   : Max(outer.shared, inner.shared);
		all.unknown *= Max(outer.unknown, inner.unknown);
	}
	return cost_on_device(pairs * all.shared * STAGES_A_TIE) +
		   (all.unknown > 0
				? cost_of_verdicts(root, (Node *) tree->terms->condition, pairs * all.unknown)
				: 0);
}
