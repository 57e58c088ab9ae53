#include "compat.h"

#include "compile/survey_sizes.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/decimal.h"
#include "compile/samples.h"
#include "compile/statistics.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "numeric.h"
#include "utils/lsyscache.h"

static const Sizes no_sizes = {DBL_MAX, 0};

static Sizes
sizes_of_either(Sizes a, Sizes b)
{
	return (Sizes){Min(a.least, b.least), Max(a.greatest, b.greatest)};
}

/* Numbers that reach zero are taken to come as near it as their scale allows. */
static Sizes
sizes_of_numbers(List *numbers)
{
	Sizes sizes = no_sizes;
	bool has_signs[3] = {false};
	int scale = 0;
	ListCell *cell;

	foreach(cell, numbers)
	{
		int shown = Min(numeric_display_scale(lfirst(cell)), DECIMAL_DIGITS);
		Wide decimal;
		double size;

		if (!numeric_to_decimal(lfirst(cell), shown, &decimal))
			decimal = DECIMAL_INFINITY;
		if (decimal == DECIMAL_NAN)
			continue;
		has_signs[1 + (decimal > 0) - (decimal < 0)] = true;
		scale = Max(scale, shown);
		size = (double) decimal_size(decimal) / (double) power_of_ten(shown);
		sizes = sizes_of_either(sizes, (Sizes){size, size});
	}
	if (has_signs[1] || (has_signs[0] && has_signs[2]))
		sizes.least = pow(10, -scale);
	list_free_deep(numbers);
	return sizes.greatest > 0 ? sizes : no_sizes;
}

static Sizes
sizes_of_any(PlannerInfo *root, List *expressions)
{
	Sizes sizes = no_sizes;
	ListCell *cell;

	foreach(cell, expressions)
		sizes = sizes_of_either(sizes, survey_sizes(root, lfirst(cell)));
	return sizes;
}

static Sizes
sizes_of_call(PlannerInfo *root, const Call *call)
{
	int code = call->function != NULL ? call->function->code : OP_NONE;
	bool divides = code == OP_DECIMAL_DIVIDE || code == OP_DIVIDE;
	Sizes a;
	Sizes b;

	if (code == OP_DECIMAL_ROUND || code == OP_DECIMAL_DISPLAY)
		return survey_sizes(root, linitial(call->arguments));
	if (!divides && code != OP_DECIMAL_MULTIPLY && code != OP_MULTIPLY)
		return sizes_of_any(root, call->arguments);
	a = survey_sizes(root, linitial(call->arguments));
	b = survey_sizes(root, lsecond(call->arguments));
	a = a.greatest > 0 ? a : (Sizes){1, 1};
	b = b.greatest > 0 ? b : (Sizes){1, 1};
	return divides ? (Sizes){a.least / b.greatest, a.greatest / b.least}
				   : (Sizes){a.least * b.least, a.greatest * b.greatest};
}

/* A sum, or a function that is not known, is taken to be about as large as its arguments. */
Sizes
survey_sizes(PlannerInfo *root, Expr *number)
{
	Oid type = getBaseType(exprType((Node *) number));
	List *parts = NIL;
	Call call;
	ListCell *cell;

	check_stack_depth();
	if (type != INT2OID && type != INT4OID && type != INT8OID && type != NUMERICOID)
		return no_sizes;
	switch (nodeTag(number))
	{
		case T_Const:
			if (!((Const *) number)->constisnull)
				parts = list_make1(sample_copy(((Const *) number)->constvalue, type));
			return sizes_of_numbers(parts);
		case T_Var:
			parts = column_definitions(&root, (Var *) number);
			return parts != NIL ? sizes_of_any(root, parts)
								: sizes_of_numbers(variable_samples(root, (Var *) number));
		case T_OpExpr:
		case T_FuncExpr:
			call = call_of(number);
			return sizes_of_call(root, &call);
		case T_NullIfExpr:
			return survey_sizes(root, linitial(((NullIfExpr *) number)->args));
		case T_CaseExpr:
			foreach(cell, ((CaseExpr *) number)->args)
				parts = lappend(parts, lfirst_node(CaseWhen, cell)->result);
			return sizes_of_any(root, lappend(parts, ((CaseExpr *) number)->defresult));
		case T_CoalesceExpr:
			return sizes_of_any(root, ((CoalesceExpr *) number)->args);
		case T_MinMaxExpr:
			return sizes_of_any(root, ((MinMaxExpr *) number)->args);
		case T_RelabelType:
			return survey_sizes(root, ((RelabelType *) number)->arg);
		case T_PlaceHolderVar:
			return survey_sizes(root, ((PlaceHolderVar *) number)->phexpr);
		default:
			return no_sizes;
	}
}

/* One digit is spared, for the values that the sample missed and for their total. */
bool
survey_can_sum(PlannerInfo *root, Expr *number, int scale)
{
	return survey_sizes(root, number).greatest < pow(10, SUMMABLE_DIGITS - 1 - scale);
}
