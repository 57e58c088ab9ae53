/*
 * A task that is refused memory fails with the reason, or else gives the whole answer.
 */
#include "grouping.h"

static void *(*real_allocate)(Stream *stream, size_t size);
static uint32_t allocations_left;

static Chain
hungry_chain(uint32_t inner_rows)
{
	return (Chain){generate_table(40, 500, KEYS_WITH_NULLS),
				   2,
				   {{.inner = generate_table(inner_rows, 500, KEYS_REPEATED),
					 .join = JOIN_KIND_FULL,
					 .key = KEY_TEXT,
					 .condition = BY_HOST},
					{.inner = generate_table(300, 500, KEYS_UNIQUE), .join = JOIN_KIND_LEFT}}};
}

/* Too little fails before the first row. More runs in batches, and enough needs none. */
static void
check_rising_work_mem(Plan *plan, Rows *wanted)
{
	uint32_t failures = 0;
	uint32_t batched = 0;

	for (plan->work_mem = 16384;; plan->work_mem += plan->work_mem / 2)
	{
		Execution execution = execute_or_fail(plan);

		describe_case("work_mem %u", (uint32_t) plan->work_mem);
		CHECK(execution.report.peak_memory <= plan->work_mem);
		if (execution.failure != FAILURE_NONE)
		{
			CHECK_EQUAL(execution.failure, FAILURE_WORK_MEM);
			CHECK_EQUAL(execution.rows->count + batched, 0);
			failures++;
			continue;
		}
		CHECK_SAME_ROWS(execution.rows->width > wanted->width ? with_wide_total(execution.rows)
															  : execution.rows,
						wanted);
		if (execution.report.batches == 0)
			break;
		batched++;
	}
	CHECK(failures > 0 && batched > 0);
}

TEST(memory_of_joins_stays_within_work_mem)
{
	Chain chain = hungry_chain(4000);

	check_rising_work_mem(chain_plan(&chain), chain_reference(&chain));
}

TEST(memory_of_groups_stays_within_work_mem)
{
	const Rows *source = generate_table(6000, 4000, KEYS_WITH_NULLS);

	check_rising_work_mem(grouping_plan(source, KEY_TEXT, 1),
						  grouping_reference(source, KEY_TEXT, 1));
}

static void *
allocate_until_refused(Stream *stream, size_t size)
{
	return allocations_left-- == 0 ? NULL : real_allocate(stream, size);
}

/* Refuses the first allocation, then the second, and so on until the plan needs no more. */
static Rows *
execute_through_refusals(const Plan *plan)
{
	uint64_t memory_before = memory_in_use();

	real_allocate = device.allocate;
	device.allocate = allocate_until_refused;
	for (uint32_t allowed = 0;; allowed += quick ? 5 : 1)
	{
		Execution execution;

		describe_case("%u allocations allowed", allowed);
		allocations_left = allowed;
		execution = execute_or_fail(plan);
		if (execution.failure == FAILURE_NONE)
		{
			CHECK(allowed > 0 && allocations_left <= allowed);
			return execution.rows;
		}
		CHECK_EQUAL(execution.failure, FAILURE_DEVICE_MEMORY);
		client_disconnect();
		CHECK_EQUAL(memory_in_use(), memory_before);
		client_connect();
	}
}

TEST(memory_refused_to_a_join_is_reported_and_nothing_leaks)
{
	Chain chain = hungry_chain(400);

	CHECK_SAME_ROWS(execute_through_refusals(chain_plan(&chain)), chain_reference(&chain));
}

TEST(memory_refused_to_batches_is_reported_and_nothing_leaks)
{
	Chain chain = hungry_chain(700);
	Plan *plan = chain_plan(&chain);

	plan->work_mem = 98304;
	CHECK(execute(plan).report.batches > 1);
	client_disconnect();
	client_connect();
	CHECK_SAME_ROWS(execute_through_refusals(plan), chain_reference(&chain));
}

TEST(memory_refused_to_groups_is_reported_and_nothing_leaks)
{
	const Rows *source = generate_table(600, 600, KEYS_UNIQUE);

	CHECK_SAME_ROWS(with_wide_total(execute_through_refusals(grouping_plan(source, KEY_TEXT, 1))),
					grouping_reference(source, KEY_TEXT, 1));
}

TEST(memory_is_freed_when_a_task_ends)
{
	Chain chain = hungry_chain(400);
	uint64_t memory_between;

	/* The connection keeps the memory for its arguments. */
	check_chain(&chain, chain_plan(&chain));
	client_end();
	memory_between = memory_in_use();
	check_chain(&chain, chain_plan(&chain));
	CHECK(memory_in_use() > memory_between);
	client_end();
	CHECK_EQUAL(memory_in_use(), memory_between);
}
