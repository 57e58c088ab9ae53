#include "compat.h"

#include "compile/group_columns.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

static Encoding
column_encoding(const Var *column)
{
	return encoding_of_column(column->vartype, column->vartypmod);
}

bool
field_fits_column(const Shape *shape, const Var *column)
{
	Encoding wanted = column_encoding(column);

	return shape->encoding.form == wanted.form && shape->encoding.modifier == wanted.modifier &&
		   !shape->scale_varies;
}

bool
aggregate_group_result(const AggregateParts *parts, GroupResult *result)
{
	Form form = parts->input.encoding.form;

	*result = (GroupResult){RESULT_COUNT,		  encoding_kind(parts->input.encoding),
							(int16) parts->rows,  (int16) parts->nulls,
							(int16) parts->value, (int16) parts->mark};
	if (parts->interval_fields > 0)
		return false;
	switch (parts->aggregation)
	{
		case AGGREGATION_COUNT:
			result->value_kind = VALUE_WORD;
			return true;
		case AGGREGATION_SUM:
			result->kind = RESULT_SUM;
			result->value_kind = form == FORM_INT8 ? VALUE_DECIMAL : result->value_kind;
			return true;
		case AGGREGATION_AVG:
			result->kind = RESULT_AVERAGE;
			return result->value_kind == VALUE_FLOAT;
		case AGGREGATION_MIN:
		case AGGREGATION_MAX:
			result->kind = parts->aggregation == AGGREGATION_MIN ? RESULT_MIN : RESULT_MAX;
			return true;
		default:
			return false;
	}
}

bool
aggregate_fits_column(const AggregateParts *parts, const Var *column)
{
	Encoding wanted = column_encoding(column);
	GroupResult result;

	if (parts->field != NO_FIELD)
		return field_fits_column(&parts->input, column);
	return aggregate_group_result(parts, &result) &&
		   (result.kind == RESULT_COUNT || (!parts->input.scale_varies && wanted.computable &&
											wanted.modifier == shape_scale(&parts->input)));
}

static bool
has_numeric_parameter(Node *node, void *context)
{
	if (node != NULL && IsA(node, Param))
		return ((Param *) node)->paramtype == NUMERICOID;
	return expression_tree_walker(node, has_numeric_parameter, context);
}

bool
group_column_model(Expr *expression, bool is_key, Var **model)
{
	Node *node = (Node *) expression;
	bool is_aggregate = IsA(node, Aggref);
	List *one = list_make1(expression);
	Program program = trial_program(NULL);
	Grouping *grouping = palloc(sizeof(Grouping));
	Var *column = makeVar(INDEX_VAR, 1, exprType(node), exprTypmod(node), exprCollation(node), 0);
	Var scaled = *column;
	const Shape *shape;
	bool fits;

	*model = column;
	if (compile_grouping(&program, is_aggregate ? NIL : one, is_key, is_aggregate ? one : NIL,
						 grouping) != NULL)
		return false;
	shape = is_aggregate ? &grouping->aggregates->input : grouping->shapes;
	if (column->vartype == NUMERICOID && column->vartypmod < 0 && shape->encoding.computable)
	{
		/* Their scales are known only when the scan starts. */
		if (has_numeric_parameter(node, NULL) || contain_mutable_functions(node))
			return false;
		scaled.vartypmod = (DECIMAL_DIGITS << 16 | shape_scale(shape)) + VARHDRSZ;
	}
	fits = is_aggregate ? aggregate_fits_column(grouping->aggregates, &scaled)
						: field_fits_column(shape, &scaled);
	if (fits)
		*column = scaled;
	pfree(grouping);
	return fits;
}
