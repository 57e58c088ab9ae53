/*
 * Inner sides and groups that do not fit gpujoin.work_mem.
 */
#include "grouping.h"

#define SMALL_WORK_MEM 98304
#define SMALL_DEVICE (2 << 20)
#define SOME_SPILL_MEMORY (4 << 20)

static Plan *
cramped(Plan *plan)
{
	plan->work_mem = SMALL_WORK_MEM;
	plan->spill_memory = random_below(2) * SOME_SPILL_MEMORY;
	plan->radix_rows = random_below(2);
	plan->result_buffer = 8192;
	plan->chunk_rows = 700;
	plan->chunks_a_run = 2;
	return plan;
}

static void
check_batched(const Execution *execution)
{
	CHECK(execution->report.batches > 1);
	CHECK(execution->report.peak_memory <= execution->plan->work_mem);
	CHECK(execution->report.spill_memory <= execution->plan->spill_memory);
	CHECK(execution->report.spill_memory + execution->report.spill_disk > 0);
}

static Execution
check_batched_chain(Chain *chain)
{
	Execution execution = check_chain(chain, cramped(chain_plan(chain)));

	check_batched(&execution);
	return execution;
}

static void
check_batched_depth(const Rows *source, Depth depth)
{
	Chain chain = {source, 1, {depth}};
	Execution execution;
	StepReport report;

	describe_case("join %d, key %d, condition %d", depth.join, depth.key, depth.condition);
	execution = check_batched_chain(&chain);
	report = execution.steps[chain.depths[0].lookup_step];
	CHECK_EQUAL(report.rows_in, source->count);
	CHECK_EQUAL(report.rows_out, execution.rows->count);
	CHECK_EQUAL(report.inner_rows, depth.inner->count);
}

TEST(batches_serve_every_join_and_key)
{
	const Rows *source = generate_table(scaled(900), 1200, KEYS_WITH_NULLS);
	const Rows *inner = generate_table(1500, 1200, KEYS_WITH_NULLS);

	FOR_JOINS(join)
		for (int key = KEY_DENSE; key <= KEY_QUOTIENT; key += quick ? 2 : 1)
			check_batched_depth(source,
								(Depth){.inner = inner,
										.join = join,
										.key = key,
										.condition = random_below(BY_BOTH + 1),
										.host_computes_key = key == KEY_DENSE && join % 2 == 0});
}

TEST(batches_take_a_hot_key_in_pieces)
{
	const Rows *source = generate_table(100, 20, KEYS_WITH_NULLS);
	const Rows *inner = generate_table(3000, 3000, KEYS_ONE_HOT);

	FOR_JOINS(join)
		for (Decider condition = NOBODY; condition <= BY_HOST; condition++)
			check_batched_depth(source,
								(Depth){.inner = inner, .join = join, .condition = condition});
}

TEST(batches_take_a_nested_loop_in_pieces)
{
	const Rows *source = generate_table(12, 100, KEYS_WITH_NULLS);
	const Rows *inner = generate_table(3000, 100, KEYS_WITH_NULLS);

	FOR_JOINS(join)
		check_batched_depth(
			source, (Depth){.inner = inner, .join = join, .key = KEY_NONE, .condition = BY_DEVICE});
}

TEST(batches_keep_the_marks_of_other_depths)
{
	const Rows *source = generate_table(300, 1500, KEYS_WITH_NULLS);
	const Rows *large = generate_table(1500, 1500, KEYS_WITH_NULLS);
	const Rows *small = generate_table(100, 1500, KEYS_REPEATED);

	FOR_JOINS(join)
		for (int spilled = 0; spilled < 2; spilled++)
		{
			Chain chain = {source,
						   3,
						   {{.inner = small, .join = JOIN_KIND_FULL},
							{.inner = large, .join = JOIN_KIND_FULL, .key = KEY_TEXT},
							{.inner = spilled ? large : small,
							 .join = join,
							 .key = KEY_SPARSE,
							 .outer = 2,
							 .condition = random_below(BY_BOTH + 1)}}};

			describe_case("join %d, spilled %d", join, spilled);
			check_batched_chain(&chain);
		}
}

TEST(batches_merge_partial_groups)
{
	const Rows *source = generate_table(9000, 3000, KEYS_WITH_NULLS);

	for (int key = KEY_DENSE; key <= KEY_QUOTIENT; key++)
	{
		int key_count = key == KEY_QUOTIENT ? 2 : 1;
		Execution execution;

		describe_case("key %d", key);
		execution = check_grouping(cramped(grouping_plan(source, key, key_count)), key, key_count);
		check_batched(&execution);
	}
}

TEST(batches_also_keep_within_the_device)
{
	Chain chain = {generate_table(200, 30000, KEYS_REPEATED),
				   1,
				   {{.inner = generate_table(30000, 30000, KEYS_UNIQUE),
					 .join = JOIN_KIND_FULL,
					 .key = KEY_TEXT}}};
	Plan *plan = cramped(chain_plan(&chain));
	Execution execution;

	plan->work_mem = (uint64_t) 1 << 30;
	plan->chunks_a_run = 1;
	device.report.memory_total = memory_in_use() + SMALL_DEVICE;
	execution = check_chain(&chain, plan);
	check_batched(&execution);
	CHECK(execution.report.peak_memory < SMALL_DEVICE);
}

/* The service is then in the midst of a batch, and waits for the request to go on. */
TEST(batches_give_way_to_the_next_scan)
{
	Chain chain = {generate_table(2000, 1500, KEYS_REPEATED),
				   1,
				   {{.inner = generate_table(1500, 1500, KEYS_REPEATED), .join = JOIN_KIND_FULL}}};
	Plan *plan = cramped(chain_plan(&chain));
	Execution abandoned = execution_begin(plan);

	execution_feed_and_run(&abandoned, 0);
	execution_feed(&abandoned, 1, pack_rows(chain.source, 0, chain.source->count));
	CHECK_EQUAL(
		client_request((Request){.kind = REQUEST_RUN, .pipeline = 1, .flags = RUN_LAST}, NO_PAYLOAD)
			.kind,
		REPLY_ROWS);
	plan_pipelines(plan)[0].kept = true;
	CHECK(check_chain(&chain, plan).report.batches > 1);
}
