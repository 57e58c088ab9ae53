/*
 * Comparisons, IN, and the logic that must skip an error wherever PostgreSQL does.
 */
#include <math.h>
#include <stdlib.h>

#include "evaluation.h"

/* Values with the same rank are equal. */
static void
check_order(char kind, const Cell *values, const int *ranks, uint32_t count)
{
	for (int accepted = ORDER_LESS; accepted <= (ORDER_EQUAL | ORDER_GREATER); accepted++)
	{
		Evaluation evaluation = evaluation_new(scratch_format("%c%c", kind, kind), 'w');

		describe_case("kind %c, outcomes %d", kind, accepted);
		plan_op(evaluation.plan, OP_COMPARE, evaluation.operands->kinds[0], 0, 1)->flag = accepted;
		for (uint32_t a = 0; a < count; a++)
		{
			for (uint32_t b = 0; b < count; b++)
			{
				int outcome = ranks[a] < ranks[b]	 ? ORDER_LESS
							  : ranks[a] == ranks[b] ? ORDER_EQUAL
													 : ORDER_GREATER;

				evaluation_expect(&evaluation, (Cell[]){values[a], values[b]},
								  &NUMBER((accepted & outcome) != 0));
			}
			evaluation_expect(&evaluation, (Cell[]){values[a], NULL_CELL}, &NULL_CELL);
		}
		evaluation_check(&evaluation);
	}
}

TEST(predicates_compare_each_kind)
{
	const int ascending[] = {0, 1, 2, 3, 4, 5};
	const Cell words[] = {NUMBER(INT64_MIN), NUMBER(-1), NUMBER(0), NUMBER(INT64_MAX)};
	const Cell decimals[] = {
		NUMBER(-((Wide) 1 << 64)), NUMBER(-1),		   NUMBER(0), NUMBER(UINT64_MAX),
		NUMBER((Wide) 1 << 64),	   NUMBER(DECIMAL_NAN)};
	const Cell texts[] = {TEXT(""),			 TEXT("abcdefgh"), TEXT("abcdefgha"),
						  TEXT("abcdefghb"), TEXT("b"),		   TEXT("é")};
	const Cell floats[] = {
		NUMBER(float_bits(-INFINITY)), NUMBER(float_bits(-1)),	NUMBER(float_bits(-0.0)), NUMBER(0),
		NUMBER(float_bits(INFINITY)),  NUMBER(float_bits(NAN)), NUMBER(float_bits(-NAN))};

	check_order('w', words, ascending, LENGTH(words));
	check_order('d', decimals, ascending, LENGTH(decimals));
	check_order('t', texts, ascending, LENGTH(texts));
	check_order('f', floats, (int[]){0, 1, 2, 2, 3, 4, 4}, LENGTH(floats));
}

static int
member_compare(const void *a, const void *b)
{
	uint64_t left = ((const SetMember *) a)->hash;
	uint64_t right = ((const SetMember *) b)->hash;

	return (left > right) - (left < right);
}

TEST(predicates_search_a_list)
{
	for (uint32_t count = 1; count < 40; count += quick ? 13 : 1)
	{
		Evaluation evaluation = evaluation_new("t", 'w');
		Message *constants = &evaluation.plan->arrays[ARRAY_CONSTANTS];
		SetMember *members = scratch_allocate(count, sizeof(SetMember));
		bool lists_null = count % 2 == 0;
		Op *op = plan_op(evaluation.plan, OP_IN, VALUE_BYTES, 0, 0);

		for (uint32_t at = 0; at < count; at++)
		{
			const char *member = scratch_format("member %u", at);
			uint64_t offset = message_append_text(constants, member);
			Value address = word_value((int64_t) (uintptr_t) (constants->data + offset));

			members[at] = (SetMember){value_hash(HASH_SEED, VALUE_BYTES, address),
									  word_value((int64_t) offset)};
			evaluation_expect(&evaluation, &TEXT(member), &NUMBER(true));
			evaluation_expect(&evaluation, &TEXT(scratch_format("other %u", at)),
							  lists_null ? &NULL_CELL : &NUMBER(false));
		}
		evaluation_expect(&evaluation, &NULL_CELL, &NULL_CELL);
		qsort(members, count, sizeof(SetMember), member_compare);
		op->constant =
			(Value){(int64_t) message_append(constants, members, count * sizeof(SetMember)), count};
		op->flag = lists_null ? STATE_NULL : 0;
		evaluation_check(&evaluation);
	}
}

typedef enum Truth
{
	NO,
	YES,
	UNKNOWN,
	RAISES,
	TRUTHS
} Truth;

static Truth
logic_reference(int code, Truth a, Truth b, Truth condition)
{
	Truth decisive = code == OP_OR ? YES : NO;

	if (code == OP_SELECT)
		return condition == RAISES ? RAISES : condition == YES ? a : b;
	if (a == RAISES)
		return RAISES;
	switch (code)
	{
		case OP_NOT:
			return a == UNKNOWN ? UNKNOWN : a == NO;
		case OP_IS_NULL:
			return a == UNKNOWN;
		case OP_IS_TRUE:
			return a == YES;
		case OP_COALESCE:
			return a == UNKNOWN ? b : a;
		default:
			return a == decisive || (a == UNKNOWN && b != decisive && b != RAISES) ? a : b;
	}
}

static Cell
truth_cell(Truth truth)
{
	return truth == UNKNOWN ? NULL_CELL : NUMBER(truth);
}

TEST(predicates_raise_only_where_postgresql_would)
{
	for (int code = OP_AND; code <= OP_SELECT; code++)
	{
		Evaluation evaluation = evaluation_new("www", 'w');
		bool is_unary = code >= OP_NOT && code <= OP_IS_TRUE;

		describe_case("operation %d", code);
		/* Narrowing to a boolean leaves RAISES undecided. */
		for (int operand = 0; operand < 3; operand++)
			plan_op(evaluation.plan, OP_NARROW, VALUE_WORD, operand, operand)->constant =
				(Value){NO, YES};
		plan_op(evaluation.plan, code, VALUE_WORD, 0, !is_unary)->c = code == OP_SELECT ? 2 : 0;
		for (int each = 0; each < TRUTHS * TRUTHS * TRUTHS; each++)
		{
			Truth a = each % TRUTHS;
			Truth b = each / TRUTHS % TRUTHS;
			Truth condition = each / TRUTHS / TRUTHS;
			Truth truth = logic_reference(code, a, b, condition);
			Cell result = truth_cell(truth);

			evaluation_expect(&evaluation,
							  (Cell[]){truth_cell(a), truth_cell(b), truth_cell(condition)},
							  truth == RAISES ? NULL : &result);
		}
		evaluation_check(&evaluation);
	}
}

TEST(predicates_keep_a_range_at_each_width)
{
	for (int bits = 0; bits <= 80; bits += 8)
	{
		Rows *source = rows_new("d");
		Rows *wanted = rows_new("d");
		Plan *plan = plan_new();
		int64_t high = bits == 0 ? -5 : 100;

		for (int row = 0; row < 600; row++)
		{
			Wide number = row % 2 == 0 && bits > 0
							  ? row / 4 - 10
							  : -5 + (((Wide) 1 << bits) - 6) * (row % 3 == 0 && bits > 0);

			ADD_ROW(source, row % 11 == 0 ? NULL_CELL : NUMBER(number));
			if (row % 11 != 0 && number >= -5 && number <= high)
				ADD_ROW(wanted, NUMBER(number));
		}
		describe_case("%d bits", bits);
		plan_step(plan, (StepSpec){.kind = STAGE_RANGE,
								   .column = column_of(source, 0, 0),
								   .low = -5,
								   .high = high});
		plan_output(plan, column_of(source, 0, 0));
		plan_result(plan, source, 0);
		plan->chunk_rows = 250;
		CHECK_SAME_ROWS(execute(plan).rows, wanted);
	}
}
