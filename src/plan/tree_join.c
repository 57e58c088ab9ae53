#include "compat.h"

#include "plan/tree_join.h"

#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "plan/cost.h"
#include "plan/leaf.h"
#include "settings.h"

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

/* Any GiST index will do for the members of a partitioned table, whose columns have other numbers. */
static bool
member_has_gist_index(const PlannerInfo *root, const RelOptInfo *parent)
{
	ListCell *member;
	ListCell *index;

	foreach(member, root->append_rel_list)
	{
		const RelOptInfo *rel = root->simple_rel_array[lfirst_node(AppendRelInfo, member)->child_relid];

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
