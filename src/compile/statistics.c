#include "compat.h"

#include "compile/statistics.h"

#include "compile/decimal.h"
#include "compile/expression.h"
#include "compile/samples.h"
#include "executor/executor.h"
#include "parser/parsetree.h"

/* For the values that the sample missed. */
#define SPARE_PLACES 2

static const NumericSurvey without_statistics = {6, true};
/* A subquery's column is often an average or a quotient, which has 16 to 20 places. */
static const NumericSurvey of_computed_column = {22, false};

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
