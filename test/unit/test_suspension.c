/*
 * Warps that stop and resume must lose no row and count none twice.
 */
#include "joins.h"
#include "protocol/channel.h"

#define LEAST_RESULT_BUFFER 8192

TEST(suspension_for_a_tiny_result_buffer)
{
	Chain chain = {generate_table(scaled(1200), 40, KEYS_WITH_NULLS),
				   2,
				   {{.inner = generate_table(120, 50, KEYS_REPEATED), .join = JOIN_KIND_FULL},
					{.inner = generate_table(150, 50, KEYS_REPEATED),
					 .join = JOIN_KIND_FULL,
					 .key = KEY_TEXT,
					 .outer = 1,
					 .condition = BY_DEVICE}}};
	Plan *plan = chain_plan(&chain);
	Execution execution;

	plan->result_buffer = LEAST_RESULT_BUFFER;
	execution = check_chain(&chain, plan);
	CHECK(execution.row_replies > 4);
	CHECK_EQUAL(execution.steps[chain.depths[1].lookup_step].rows_out, execution.rows->count);
	CHECK_EQUAL(execution.steps[plan->step_count - 1].rows_out, execution.rows->count);
}

TEST(suspension_for_strings_larger_than_the_buffer)
{
	Rows *source = generate_table(100, 100, KEYS_UNIQUE);
	Chain chain = {source, 1, {{.inner = source, .key = KEY_TEXT}}};
	Plan *plan;

	for (uint32_t row = 0; row < source->count; row += 20)
		row_at(source, row)[KEY_TEXT] =
			TEXT(scratch_format("%*u", (int) (LEAST_RESULT_BUFFER + 997 * row), row));
	plan = chain_plan(&chain);
	plan->result_buffer = LEAST_RESULT_BUFFER;
	CHECK_EQUAL(check_chain(&chain, plan).rows->count, source->count);
}

TEST(suspension_for_an_inner_side_that_grows)
{
	Chain chain = {generate_table(30, 30, KEYS_UNIQUE),
				   1,
				   {{.inner = generate_table(scaled(9000), 500, KEYS_WITH_NULLS),
					 .join = JOIN_KIND_RIGHT,
					 .key = KEY_TEXT}}};
	Plan *plan = chain_plan(&chain);

	/* The first allocation is sized by the first chunk. */
	plan->chunk_rows = 100;
	plan->chunks_a_run = 1;
	check_chain(&chain, plan);
}

TEST(suspension_holds_rows_until_a_flush)
{
	Rows *source = rows_new("w");
	Plan *plan = plan_new();
	Execution execution;

	ADD_ROW(source, NUMBER(42));
	plan_output(plan, column_of(source, 0, 0));
	plan_result(plan, source, 0);
	execution = execution_begin(plan);
	execution_feed(&execution, 0, pack_rows(source, 0, 1));
	execution_run(&execution, 0, 0);
	CHECK_EQUAL(execution.rows->count, 0);
	execution_run(&execution, 0, RUN_FLUSH);
	execution_run(&execution, 0, RUN_LAST);
	CHECK_SAME_ROWS(execution.rows, source);
}

/* Counts the product of a table with itself, taken `depths` times. */
static Plan *
product_plan(uint32_t rows, int depths)
{
	Rows *table = rows_new("w");
	Plan *plan = plan_new();

	while (table->count < rows)
		ADD_ROW(table, NUMBER(table->count));
	for (int depth = 0; depth < depths; depth++)
		plan_inner_side(plan, table, 0);
	for (int depth = 0; depth < depths; depth++)
	{
		plan_step(plan, (StepSpec){.kind = STAGE_LOOKUP, .relation = depth + 1, .inner = depth});
		plan_step(plan, (StepSpec){.kind = STAGE_MATCH, .relation = depth + 1});
	}
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, table, 0, 0);
	return plan;
}

TEST(suspension_at_the_end_of_a_time_slice)
{
	uint32_t pipelines = 3;
	uint64_t launches = 0;

	/* The work grows until it takes this device several slices. */
	limit_warps(2);
	for (uint64_t rows = 128; launches < pipelines + 3; rows = rows * 3 / 2)
	{
		Execution execution = execute(product_plan(rows, 1));

		CHECK_EQUAL(row_at(execution.rows, 0)->number, rows * rows);
		launches = execution.report.launches;
	}
}

TEST(suspension_lets_a_closed_connection_cancel)
{
	uint64_t memory_before = memory_in_use();
	Plan *plan = product_plan(2000, 4);
	Execution execution = execution_begin(plan);
	Request endless = {.kind = REQUEST_RUN, .pipeline = 4, .flags = RUN_LAST};

	for (uint32_t pipeline = 0; pipeline < endless.pipeline; pipeline++)
		execution_feed_and_run(&execution, pipeline);
	execution_feed(&execution, endless.pipeline, pack_rows(plan->sources[0], 0, 2000));
	CHECK_EQUAL(execution.failure, FAILURE_NONE);
	CHECK(channel_send(client_socket(), &endless, sizeof(endless), NO_DESCRIPTOR));
	client_disconnect();
	CHECK_EQUAL(memory_in_use(), memory_before);
	client_connect();
}
