#include "compat.h"

#include "compile/statistics.h"

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compile/decimal.h"
#include "compile/encoding.h"
#include "compile/expression.h"
#include "executor/executor.h"
#include "letter_case.h"
#include "numeric.h"
#include "optimizer/optimizer.h"
#include "miscadmin.h"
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

static const NumericSurvey without_statistics = {6, true};
/* A subquery's column is often an average or a quotient, which has 16 to 20 places. */
static const NumericSurvey of_computed_column = {22, false};

/* An integer is given as a numeric. */
static struct varlena *
sample_copy(Datum value, Oid type)
{
	if (type == INT4OID || type == INT8OID)
		value = NumericGetDatum(
			int64_to_numeric(type == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value)));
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

	CHECK_FOR_INTERRUPTS();
	return compile_operand(&program, expression, 0, &shape) && !program.uses_host
			   ? (NumericSurvey){shape_scale(&shape), !program.may_not_fit}
			   : of_computed_column;
}

static NumericSurvey
survey_union(PlannerInfo *root, const Var *variable)
{
	NumericSurvey whole = {0, true};
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *arm = lfirst(cell);
		NumericSurvey survey;

		if ((int) arm->parent_relid != variable->varno)
			continue;
		survey = survey_expression(root, list_nth(arm->translated_vars, variable->varattno - 1));
		whole = (NumericSurvey){Max(whole.scale, survey.scale), whole.all_fit && survey.all_fit};
	}
	return whole;
}

NumericSurvey
survey_variable(PlannerInfo *root, const Var *variable)
{
	const RangeTblEntry *entry;
	const RelOptInfo *rel;

	if (root == NULL)
		return without_statistics;
	entry = planner_rt_fetch(variable->varno, root);
	rel = root->simple_rel_array != NULL ? root->simple_rel_array[variable->varno] : NULL;
	if (entry->rtekind != RTE_SUBQUERY || rel == NULL)
		return survey_entry(entry, variable);
	if (entry->inh)
		return survey_union(root, variable);
	return subquery_only_relation(rel) != NULL
			   ? survey_expression(
					 rel->subroot,
					 get_tle_by_resno(rel->subroot->processed_tlist, variable->varattno)->expr)
			   : of_computed_column;
}

static List *
variable_samples(PlannerInfo *root, const Var *variable)
{
	const RangeTblEntry *entry = planner_rt_fetch(variable->varno, root);

	return entry->rtekind == RTE_RELATION
			   ? column_samples(entry->relid, variable->varattno, entry->inh)
			   : NIL;
}

bool
survey_finds_large_number(PlannerInfo *root, Node *expression, int digits)
{
	List *samples = NIL;
	bool found = false;
	ListCell *cell;

	foreach(cell, pull_var_clause(expression, PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
												  PVC_RECURSE_PLACEHOLDERS))
	{
		Oid type = getBaseType(lfirst_node(Var, cell)->vartype);

		if (type == INT4OID || type == INT8OID || type == NUMERICOID)
			samples = list_concat(samples, variable_samples(root, lfirst(cell)));
	}
	foreach(cell, samples)
	{
		int scale = Min(numeric_display_scale(lfirst(cell)), DECIMAL_DIGITS - digits);
		Wide decimal;

		found |= !numeric_to_decimal(lfirst(cell), scale, &decimal) ||
				 (decimal != DECIMAL_NAN && decimal_size(decimal) >= ten_to_the(digits + scale));
	}
	list_free_deep(samples);
	return found;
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

bool
survey_case_change(PlannerInfo *root, const Var *variable, int flags, bool is_copied)
{
	List *samples;
	int margin = 0;
	ListCell *cell;

	if ((!is_copied && (flags & TEXT_ASCII_ONLY) == 0) || get_typlen(variable->vartype) != -1)
		return true;
	samples = variable_samples(root, variable);
	foreach(cell, samples)
		margin +=
			case_change_is_decided(lfirst(cell), flags, is_copied) ? 1 : -DECIDED_TO_A_VERDICT;
	list_free_deep(samples);
	return margin >= 0;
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
