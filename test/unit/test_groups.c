/*
 * The aggregate sink: its keys, its accumulators, and the growth of its table.
 */
#include <math.h>

#include "grouping.h"

#define FLOAT(value) NUMBER(float_bits(value))

TEST(groups_by_each_kind_of_key)
{
	const Rows *source = generate_table(scaled(6000), 200, KEYS_WITH_NULLS);

	for (int key = KEY_DENSE; key <= KEY_QUOTIENT; key++)
		for (int key_count = 1; key_count <= 2; key_count++)
		{
			Plan *plan = grouping_plan(source, key, key_count);

			describe_case("%d keys from %d", key_count, key);
			plan->chunk_rows = 1700;
			plan->chunks_a_run = 1;
			check_grouping(plan, key, key_count);
		}
}

TEST(groups_without_keys_give_one_row)
{
	const uint32_t sizes[] = {0, 1, device.tile_rows - 1, device.tile_rows + 1, scaled(20000)};

	for (uint32_t at = 0; at < LENGTH(sizes); at++)
		CHECK_EQUAL(check_grouping(
						grouping_plan(generate_table(sizes[at], 50, KEYS_WITH_NULLS), 0, 0), 0, 0)
						.rows->count,
					1);
}

TEST(groups_of_no_rows_give_none)
{
	const Rows *empty = generate_table(0, 1, KEYS_UNIQUE);

	CHECK_EQUAL(execute(grouping_plan(empty, KEY_TEXT, 1)).rows->count, 0);
}

TEST(groups_outgrow_their_table_and_heap)
{
	const Rows *source = generate_table(scaled(40000), scaled(30000), KEYS_WITH_NULLS);

	for (int key = KEY_SPARSE; key <= KEY_DECIMAL; key++)
	{
		Plan *plan = grouping_plan(source, key, 1);

		plan->chunk_rows = 9000;
		plan->chunks_a_run = 2;
		plan->result_buffer = 65536;
		CHECK(check_grouping(plan, key, 1).report.launches > 4);
	}
}

TEST(groups_join_zeros_and_nans)
{
	Rows *source = rows_new("f");
	Plan *plan = plan_new();
	Rows *groups;

	ADD_ROW(source, FLOAT(0.0));
	ADD_ROW(source, FLOAT(-0.0));
	ADD_ROW(source, NUMBER(FLOAT_NAN_BITS));
	ADD_ROW(source, NUMBER(FLOAT_NAN_BITS | INT64_MIN | 5));
	plan_load(plan, 0, column_of(source, 0, 0));
	plan_output(plan, in_register(0, VALUE_FLOAT));
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, source, 1, 1);
	groups = execute(plan).rows;
	CHECK_EQUAL(groups->count, 2);
	CHECK_EQUAL(row_at(groups, 0)[1].number, 2);
}

/* The source is a value and, if it is grouped, a key. */
static Execution
accumulate(const Rows *source, AccumulatorKind kind, int key_count)
{
	Plan *plan = plan_new();

	if (key_count > 0)
	{
		plan_constant(plan, 0, VALUE_WORD, NUMBER(0));
		plan_output(plan, in_register(0, VALUE_WORD));
	}
	plan_load(plan, key_count, column_of(source, 0, 0));
	plan_accumulator(plan, kind, source->kinds[0], key_count);
	if (accumulator_has_residue(kind))
		plan_accumulator(plan, ACCUMULATE_RESIDUE, VALUE_FLOAT, key_count);
	plan_groups(plan, source, key_count, key_count + 1);
	return execute_or_fail(plan);
}

static Wide
whole_twofold(const Cell *words)
{
	return (Wide) bits_float((int64_t) words[0].number) +
		   (Wide) bits_float((int64_t) words[1].number);
}

static void
check_total(const Rows *source, AccumulatorKind kind, Wide wanted)
{
	for (int key_count = 0; key_count <= 1; key_count++)
	{
		Execution execution = accumulate(source, kind, key_count);
		Rows *rows = execution.rows;

		describe_case("accumulator %d, %d keys", kind, key_count);
		CHECK_EQUAL(execution.failure, FAILURE_NONE);
		CHECK_EQUAL(rows->count, 1);
		rows = kind == ACCUMULATE_SUM_WIDE ? with_wide_total(rows) : rows;
		if (accumulator_has_residue(kind))
			row_at(rows, 0)[key_count].number = whole_twofold(row_at(rows, 0) + key_count);
		CHECK(row_at(rows, 0)[key_count].number == wanted);
	}
}

TEST(groups_total_floats)
{
	Rows *source = rows_new("f");
	double sum = 0;

	/* Small multiples of a half add up exactly in any order, even in single precision. */
	for (uint32_t row = 0; row < scaled(20000); row++)
	{
		double number = row < 2 ? row * 20.0 - 10 : random_below(41) * 0.5 - 10;

		ADD_ROW(source, FLOAT(number));
		ADD_ROW(source, NULL_CELL);
		sum += number;
	}
	check_total(source, ACCUMULATE_SUM_DOUBLE, float_bits(sum));
	check_total(source, ACCUMULATE_SUM_SINGLE, float_bits(sum));
	check_total(source, ACCUMULATE_MARK, 1);
	check_total(source, ACCUMULATE_MAX, float_rank(float_bits(10)) ^ INT64_MIN);
	ADD_ROW(source, FLOAT(-NAN));
	check_total(source, ACCUMULATE_MAX, FLOAT_NAN_BITS ^ INT64_MIN);
	check_total(source, ACCUMULATE_MIN, float_rank(float_bits(-10)) ^ INT64_MAX);
}

/* These sums need 55 and 95 bits. Their residues are whole numbers, and so add up exactly. */
TEST(groups_keep_what_rounding_takes_from_floats)
{
	Rows *source = rows_new("f");
	Wide sum = 0;
	Wide squares = 0;

	for (uint32_t row = 0; row < 20000; row++)
	{
		int64_t number = (int64_t) (random_word() >> 23);

		ADD_ROW(source, row % 9 == 0 ? NULL_CELL : FLOAT((double) number));
		sum += row % 9 == 0 ? 0 : number;
		squares += row % 9 == 0 ? 0 : (Wide) number * number;
	}
	for (uint32_t devices = 1; devices <= 2; devices++)
	{
		use_devices(devices);
		check_total(source, ACCUMULATE_SUM_TWOFOLD, sum);
		check_total(source, ACCUMULATE_SQUARES_TWOFOLD, squares);
	}
}

TEST(groups_total_wide_decimals)
{
	Rows *source = rows_new("d");
	Wide sum = 0;

	for (uint32_t row = 0; row < scaled(20000); row++)
	{
		Wide number = (Wide) (int64_t) random_word() * random_below(1 << 30);

		ADD_ROW(source, NUMBER(number));
		sum += number;
	}
	check_total(source, ACCUMULATE_SUM_WIDE, sum);
	ADD_ROW(source, NUMBER(DECIMAL_NAN));
	check_total(source, ACCUMULATE_MARK, MARK_NAN);
}

TEST(groups_fail_when_a_total_could_be_inexact)
{
	Rows *decimals = rows_new("d");
	Rows *floats = rows_new("f");

	ADD_ROW(decimals, NUMBER((Wide) 1 << 120));
	ADD_ROW(floats, FLOAT(1e308));
	for (int key_count = 0; key_count <= 1; key_count++)
	{
		CHECK_EQUAL(accumulate(decimals, ACCUMULATE_SUM_WIDE, key_count).failure, FAILURE_INEXACT);
		CHECK_EQUAL(accumulate(decimals, ACCUMULATE_MAX, key_count).failure, FAILURE_INEXACT);
		CHECK_EQUAL(accumulate(floats, ACCUMULATE_SUM_DOUBLE, key_count).failure, FAILURE_INEXACT);
		CHECK_EQUAL(accumulate(floats, ACCUMULATE_SQUARES_TWOFOLD, key_count).failure,
					FAILURE_INEXACT);
	}
}
