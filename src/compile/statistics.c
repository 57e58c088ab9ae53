#include "compat.h"

#include "compile/statistics.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/decimal.h"
#include "compile/encoding.h"
#include "compile/expression.h"
#include "executor/executor.h"
#include "letter_case.h"
#include "numeric.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "plan/simple_subquery.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

/* For the values that the sample missed. */
#define SPARE_PLACES 2
#define SUMMABLE_DIGITS 33
/* With fewer, asking the host gains little over leaving it the work. */
#define DECIDED_TO_A_VERDICT 3

static const Sizes no_sizes = {DBL_MAX, 0};
static const NumericSurvey without_statistics = {6, true};
/* A subquery's column is often an average or a quotient, which has 16 to 20 places. */
static const NumericSurvey of_computed_column = {22, false};

/* An integer is given as a numeric. */
static struct varlena *
sample_copy(Datum value, Oid type)
{
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		value = NumericGetDatum(
			int64_to_numeric(encode_word(encoding_of_operand(type, -1).form, value)));
	return PG_DETOAST_DATUM_COPY(value);
}

static List *
add_samples(List *samples, HeapTuple statistics, int kind)
{
	AttStatsSlot slot;
	Oid type;

	if (!get_attstatsslot(&slot, statistics, kind, InvalidOid, ATTSTATSSLOT_VALUES))
		return samples;
	type = getBaseType(slot.valuetype);
	for (int at = 0; at < slot.nvalues; at++)
		samples = lappend(samples, sample_copy(slot.values[at], type));
	free_attstatsslot(&slot);
	return samples;
}

static NumericSurvey
survey_samples(List *samples)
{
	NumericSurvey survey = {SPARE_PLACES, true};
	ListCell *cell;

	foreach(cell, samples)
	{
		int scale = numeric_display_scale(lfirst(cell)) + SPARE_PLACES;

		if (scale <= MOST_SURVEYED_SCALE)
			survey.scale = Max(survey.scale, scale);
	}
	foreach(cell, samples)
	{
		Wide decimal;

		survey.all_fit &= numeric_to_decimal(lfirst(cell), survey.scale, &decimal) &&
						  (decimal == DECIMAL_NAN || (decimal < power_of_ten(SUMMABLE_DIGITS) &&
													  decimal > -power_of_ten(SUMMABLE_DIGITS)));
	}
	return survey;
}

static List *
column_samples(Oid table, AttrNumber attribute, bool inherited)
{
	HeapTuple statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
										   Int16GetDatum(attribute), BoolGetDatum(inherited));
	List *samples;

	if (!HeapTupleIsValid(statistics))
		return NIL;
	samples = add_samples(NIL, statistics, STATISTIC_KIND_MCV);
	samples = add_samples(samples, statistics, STATISTIC_KIND_HISTOGRAM);
	ReleaseSysCache(statistics);
	return samples;
}

NumericSurvey
survey_table_column(Oid table, AttrNumber attribute, bool inherited)
{
	List *samples = column_samples(table, attribute, inherited);
	NumericSurvey survey = samples != NIL ? survey_samples(samples) : without_statistics;

	list_free_deep(samples);
	return survey;
}

static NumericSurvey
survey_entry(const RangeTblEntry *entry, const Var *variable)
{
	return entry->rtekind == RTE_RELATION
			   ? survey_table_column(entry->relid, variable->varattno, entry->inh)
			   : of_computed_column;
}

static NumericSurvey
survey_expression(PlannerInfo *root, Expr *expression)
{
	Program program = trial_program(root);
	Shape shape;

	return compile_operand(&program, expression, 0, &shape) && !program.uses_host
			   ? (NumericSurvey){shape_scale(&shape), !program.may_not_fit}
			   : of_computed_column;
}

/* What a UNION ALL's arms or a simple subquery compute for a column; *root becomes their level. */
static List *
column_definitions(PlannerInfo **root, const Var *variable)
{
	const PlannerInfo *level = *root;
	const RangeTblEntry *entry = planner_rt_fetch(variable->varno, level);
	const RelOptInfo *rel =
		level->simple_rel_array != NULL ? level->simple_rel_array[variable->varno] : NULL;
	List *definitions = NIL;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	if (entry->rtekind != RTE_SUBQUERY || rel == NULL)
		return NIL;
	if (!entry->inh)
	{
		if (subquery_only_relation(rel) == NULL)
			return NIL;
		*root = rel->subroot;
		return list_make1(
			get_tle_by_resno(rel->subroot->processed_tlist, variable->varattno)->expr);
	}
	foreach(cell, level->append_rel_list)
	{
		const AppendRelInfo *arm = lfirst(cell);

		if ((int) arm->parent_relid == variable->varno)
			definitions =
				lappend(definitions, list_nth(arm->translated_vars, variable->varattno - 1));
	}
	return definitions;
}

NumericSurvey
survey_variable(PlannerInfo *root, const Var *variable)
{
	NumericSurvey whole = {0, true};
	List *definitions;
	ListCell *cell;

	if (root == NULL)
		return without_statistics;
	if ((definitions = column_definitions(&root, variable)) == NIL)
		return survey_entry(planner_rt_fetch(variable->varno, root), variable);
	foreach(cell, definitions)
	{
		NumericSurvey survey = survey_expression(root, lfirst(cell));

		whole = (NumericSurvey){Max(whole.scale, survey.scale), whole.all_fit && survey.all_fit};
	}
	return whole;
}

static List *
variable_samples(PlannerInfo *root, const Var *variable)
{
	const RangeTblEntry *entry = planner_rt_fetch(variable->varno, root);

	return entry->rtekind == RTE_RELATION
			   ? column_samples(entry->relid, variable->varattno, entry->inh)
			   : NIL;
}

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

static bool
case_change_is_decided(const struct varlena *text, int flags, bool is_copied)
{
	Bytes *bytes = palloc(bytes_words(VARSIZE_ANY_EXHDR(text)) * sizeof(uint64));
	uint64 copy[SHORT_STRING_WORDS];
	bool decided;

	write_bytes(bytes, VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text));
	decided =
		case_is_known(bytes, flags) && (!is_copied || text_in_case(bytes, flags, copy) != NULL);
	pfree(bytes);
	return decided;
}

typedef struct CaseSurvey
{
	PlannerInfo *root;
	int flags;
	bool is_copied;
} CaseSurvey;

static bool
column_defeats_case_change(const Var *column, CaseSurvey survey)
{
	List *samples = variable_samples(survey.root, column);
	int margin = 0;
	ListCell *cell;

	foreach(cell, samples)
		margin += case_change_is_decided(lfirst(cell), survey.flags, survey.is_copied)
					  ? 1
					  : -DECIDED_TO_A_VERDICT;
	list_free_deep(samples);
	return margin < 0;
}

static bool
is_made_of_text(Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_CaseWhen:
			return true;
		case T_Var:
		case T_PlaceHolderVar:
		case T_RelabelType:
		case T_FuncExpr:
		case T_NullIfExpr:
		case T_CoalesceExpr:
		case T_CaseExpr:
			return OidIsValid(exprCollation(node)) && get_typlen(exprType(node)) == -1;
		default:
			return false;
	}
}

/* What is computed from a text has its alphabet, but a function may shorten it. */
static bool
defeats_case_change(Node *node, void *context)
{
	CaseSurvey survey = *(CaseSurvey *) context;
	List *definitions;

	if (node == NULL || (!survey.is_copied && (survey.flags & TEXT_ASCII_ONLY) == 0) ||
		!is_made_of_text(node))
		return false;
	survey.is_copied &= !IsA(node, FuncExpr);
	if (!IsA(node, Var))
		return expression_tree_walker(node, defeats_case_change, &survey);
	definitions = column_definitions(&survey.root, (Var *) node);
	return definitions != NIL ? defeats_case_change((Node *) definitions, &survey)
							  : column_defeats_case_change((Var *) node, survey);
}

bool
survey_case_change(PlannerInfo *root, Expr *text, int flags, bool is_copied)
{
	return !defeats_case_change((Node *) text, &(CaseSurvey){root, flags, is_copied});
}

/* The node whose outputs a Var of `plan` refers to, or NULL. Of several, the first stands for all.
 */
static const Plan *
plan_input(const Plan *plan, const Var *variable)
{
	if (IsA(plan, Append))
		return linitial(((const Append *) plan)->appendplans);
	if (IsA(plan, MergeAppend))
		return linitial(((const MergeAppend *) plan)->mergeplans);
	if (IsA(plan, SubqueryScan))
		return ((const SubqueryScan *) plan)->subplan;
	if (variable->varno == INNER_VAR)
		return innerPlan(plan);
	return variable->varno == OUTER_VAR ? outerPlan(plan) : NULL;
}

NumericSurvey
survey_plan_output(const PlanState *state, AttrNumber position)
{
	const Plan *plan = state->plan;

	while (plan != NULL && position > 0)
	{
		const Var *output = (Var *) get_tle_by_resno(plan->targetlist, position)->expr;
		const Plan *input;

		if (IsA(output, Var) && IsA(plan, IndexOnlyScan))
			output = (Var *) get_tle_by_resno(((const IndexOnlyScan *) plan)->indextlist,
											  output->varattno)
						 ->expr;
		if (!IsA(output, Var))
			break;
		input = plan_input(plan, output);
		if (input == NULL && !IS_SPECIAL_VARNO(output->varno))
			return survey_entry(exec_rt_fetch(output->varno, state->state), output);
		plan = input;
		position = output->varattno;
	}
	return of_computed_column;
}
