#include "postgres.h"

#include "plan/simple_subquery.h"

#include "optimizer/planner.h"

static bool
has_later_steps(const PlannerInfo *root)
{
	Query *query = root->parse;

	return query->hasAggs || query->hasWindowFuncs || query->hasTargetSRFs ||
		   query->groupClause != NIL || query->groupingSets != NIL || root->hasHavingQual ||
		   query->distinctClause != NIL || query->sortClause != NIL || limit_needed(query) ||
		   query->rowMarks != NIL || query->setOperations != NULL;
}

bool
computes_outputs(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
		if (!IsA(lfirst(cell), Var) && !IsA(lfirst(cell), Const))
			return true;
	return false;
}

RelOptInfo *
subquery_only_relation(const RelOptInfo *rel)
{
	const PlannerInfo *root = rel->subroot;
	RelOptInfo *relation;
	int only;

	if (root == NULL || has_later_steps(root) || root->init_plans != NIL ||
		root->hasPseudoConstantQuals || !bms_get_singleton_member(root->all_baserels, &only))
		return NULL;
	relation = root->simple_rel_array[only];
	/* Level upon level, the expressions would grow exponentially. */
	if (relation->rtekind == RTE_SUBQUERY && computes_outputs(relation))
		return NULL;
	return relation;
}
