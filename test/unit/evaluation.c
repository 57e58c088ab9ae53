#include "evaluation.h"

Evaluation
evaluation_new(const char *operand_kinds, char result_kind)
{
	Evaluation evaluation = {plan_new(), rows_new(scratch_format("%sw", operand_kinds)),
							 rows_new(scratch_format("w%c", result_kind))};

	for (int operand = 0; operand_kinds[operand] != '\0'; operand++)
		plan_load(evaluation.plan, operand, column_of(evaluation.operands, 0, operand));
	return evaluation;
}

void
evaluation_expect(Evaluation *evaluation, const Cell *operands, const Cell *result)
{
	uint32_t count = evaluation->operands->width - 1;
	Cell cells[MOST_COLUMNS];

	memcpy(cells, operands, count * sizeof(Cell));
	cells[count] = NUMBER(evaluation->operands->count);
	rows_add(evaluation->operands, cells);
	if (result != NULL)
		ADD_ROW(evaluation->wanted, cells[count], *result);
}

static bool
raise_error(const Cell *question, Cell *results)
{
	(void) question;
	(void) results;
	return false;
}

void
evaluation_check(Evaluation *evaluation)
{
	Plan *plan = evaluation->plan;
	int kind = evaluation->wanted->kinds[1];
	Rows *got;

	plan_answerer(plan, raise_error, scratch_format("%c", kind_letter(kind)));
	plan_output(plan, column_of(evaluation->operands, 0, (int) evaluation->operands->width - 1));
	plan_output(plan, in_register(0, kind));
	plan_result(plan, evaluation->operands, 1);
	got = execute(plan).rows;

	/* Devices differ in the NaN that they make. */
	for (uint32_t row = 0; kind == VALUE_FLOAT && row < got->count; row++)
		row_at(got, row)[1].number = float_single_nan((int64_t) row_at(got, row)[1].number);
	CHECK_SAME_ROWS(got, evaluation->wanted);
}
