/*
 * The least and the greatest string of each group.
 */
#include "joins.h"

#define LITTLE_MEMORY 98304

typedef enum Order
{
	SHUFFLED,
	RISING,
	FALLING
} Order;

/* Strings share beginnings, end anywhere in a word, and have bytes above 127. */
static Cell
random_string(void)
{
	uint32_t size = random_below(30);
	char *text = scratch_allocate(size + 1, 1);

	for (uint32_t at = 0; at < size; at++)
		text[at] = "mmmmmmma\xe9"[random_below(9)];
	return TEXT(text);
}

/* A key and a string. All of group 1's strings are NULL. */
static Rows *
generate_strings(uint32_t count, uint32_t groups, Order order)
{
	Rows *source = rows_new("wt");

	for (uint32_t row = 0; row < count; row++)
	{
		uint32_t key = random_below(groups);
		Cell text = order == SHUFFLED
						? random_string()
						: TEXT(scratch_format("%040u", order == RISING ? row : count - row));

		ADD_ROW(source, NUMBER(key), key == 1 || random_below(9) == 0 ? NULL_CELL : text);
	}
	return source;
}

static void
plan_extreme(Plan *plan, const Rows *source, int target, Extreme extreme)
{
	plan_load(plan, target, column_of(source, 0, 1));
	plan_output(plan, in_register(target, VALUE_BYTES));
	((Output *) plan->next_outputs.data)[target].extreme = extreme;
}

/* The result has the key if there is one, the least and the greatest string, and the rows. */
static Plan *
extremes_plan(const Rows *source, int key_count)
{
	Plan *plan = plan_new();

	if (key_count > 0)
	{
		plan_load(plan, 0, column_of(source, 0, 0));
		plan_output(plan, in_register(0, VALUE_WORD));
	}
	plan_extreme(plan, source, key_count, EXTREME_LEAST);
	plan_extreme(plan, source, key_count + 1, EXTREME_GREATEST);
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, source, key_count, key_count + 2);
	plan->chunk_rows = 1700;
	plan->chunks_a_run = 2;
	return plan;
}

static Rows *
extremes_reference(Rows *source, int key_count)
{
	Rows *sorted = rows_new("wt");
	Rows *groups = rows_new(key_count > 0 ? "wttw" : "ttw");

	for (uint32_t row = 0; row < source->count; row++)
		ADD_ROW(sorted, key_count > 0 ? row_at(source, row)[0] : NUMBER(0), row_at(source, row)[1]);
	rows_sort(sorted);
	if (key_count == 0)
		ADD_ROW(groups, NULL_CELL, NULL_CELL, NUMBER(0));
	for (uint32_t row = 0; row < sorted->count; row++)
	{
		const Cell *cells = row_at(sorted, row);
		Cell *results;

		if (key_count > 0 && (row == 0 || cells[0].number != row_at(sorted, row - 1)[0].number))
			ADD_ROW(groups, cells[0], NULL_CELL, NULL_CELL, NUMBER(0));
		results = row_at(groups, groups->count - 1) + key_count;
		results[0] = results[0].is_null ? cells[1] : results[0];
		results[1] = cells[1];
		results[2].number++;
	}
	return groups;
}

/* Unlimited if `work_mem` is 0. */
static TaskReport
check_extremes(Rows *source, int key_count, uint64_t work_mem)
{
	Plan *plan = extremes_plan(source, key_count);
	Execution execution;

	plan->work_mem = work_mem > 0 ? work_mem : plan->work_mem;
	execution = execute(plan);
	CHECK_SAME_ROWS(execution.rows, extremes_reference(source, key_count));
	return execution.report;
}

static void
check_all_shapes(uint64_t work_mem)
{
	const uint32_t groups[] = {1, 1, 7, 3000};

	for (Order order = SHUFFLED; order <= FALLING; order++)
		for (uint32_t at = 0; at < LENGTH(groups); at++)
		{
			describe_case("order %d, shape %u", order, at);
			check_extremes(generate_strings(scaled(12000), groups[at], order), at > 0, work_mem);
		}
}

TEST(extremes_outlive_their_chunks)
{
	device.least_morsel_rows = device.tile_rows;
	check_all_shapes(0);
}

TEST(extremes_of_no_rows_are_null)
{
	for (int key_count = 0; key_count <= 1; key_count++)
		check_extremes(generate_strings(0, 1, SHUFFLED), key_count, 0);
}

TEST(extremes_are_spilled_and_merged)
{
	check_all_shapes(LITTLE_MEMORY);
	CHECK(check_extremes(generate_strings(6000, 3000, SHUFFLED), 1, LITTLE_MEMORY).batches > 1);
}

TEST(extremes_of_several_devices_are_merged)
{
	use_devices(3);
	check_all_shapes(0);
}

static Rows *
long_strings(int size)
{
	Rows *source = rows_new("wt");

	for (uint32_t row = 0; row < 60; row++)
		ADD_ROW(source, NUMBER(row % 2), TEXT(scratch_format("%0*u", size, row)));
	return source;
}

TEST(extremes_enlarge_the_heap_or_fail_but_never_spill_for_ever)
{
	for (int key_count = 0; key_count <= 1; key_count++)
	{
		Plan *plan = extremes_plan(long_strings(LITTLE_MEMORY / 2), key_count);

		check_extremes(long_strings(LITTLE_MEMORY / 40), key_count, LITTLE_MEMORY);
		plan->work_mem = LITTLE_MEMORY;
		CHECK_EQUAL(execute_or_fail(plan).failure, FAILURE_WORK_MEM);
	}
}
