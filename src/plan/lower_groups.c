#include "compat.h"

#include "plan/lower_groups.h"

#include "catalog/pg_type.h"
#include "compile/group_columns.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "plan/notes.h"
#include "plan/wrapper.h"

static bool
output_is_on_device(PlannerInfo *subquery, const TargetEntry *output, Var **model)
{
	return group_column_model((Expr *) with_device_scales((Node *) output->expr, subquery),
							  output->ressortgroupref != 0, model);
}

/* Only the executor can be sure; this errs towards no. */
static bool
examine_groups(const RelOptInfo *rel)
{
	PlannerInfo *subquery = rel->rtekind == RTE_SUBQUERY ? rel->subroot : NULL;
	Var *model;
	ListCell *cell;

	if (subquery == NULL || subquery->init_plans != NIL ||
		!(subquery->parse->hasAggs || subquery->parse->groupClause != NIL ||
		  subquery->parse->distinctClause != NIL) ||
		!wrapper_has_won(fetch_upper_rel(subquery, UPPERREL_FINAL, NULL)))
		return false;
	foreach(cell, subquery->processed_tlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Const) &&
			!output_is_on_device(subquery, lfirst(cell), &model))
			return false;
	return true;
}

bool
has_lower_groups(RelOptInfo *rel)
{
	Notes *notes = notes_on(rel);

	if (!notes->groups_examined)
		notes->has_lower_groups = examine_groups(rel);
	notes->groups_examined = true;
	return notes->has_lower_groups;
}

Node *
with_device_scales(Node *expression, void *root)
{
	Var *column = (Var *) expression;
	RelOptInfo *rel;
	Var *model;

	if (expression == NULL || !IsA(expression, Var))
		return expression_tree_mutator(expression, with_device_scales, root);
	rel = ((PlannerInfo *) root)->simple_rel_array[column->varno];
	column = copyObject(column);
	if (column->vartype == NUMERICOID && rel != NULL && has_lower_groups(rel) &&
		output_is_on_device(rel->subroot,
							get_tle_by_resno(rel->subroot->processed_tlist, column->varattno),
							&model))
		column->vartypmod = model->vartypmod;
	return (Node *) column;
}
