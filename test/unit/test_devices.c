/*
 * Several devices give the answer of one.
 */
#include "grouping.h"

#define LITTLE_MEMORY (256 << 10)

static Plan *
spread(Plan *plan)
{
	plan->chunk_rows = 20 + random_below(200);
	plan->chunks_a_run = 1 + random_below(8);
	plan->result_buffer = 8192 << random_below(4);
	plan->radix_rows = random_below(2);
	return plan;
}

TEST(devices_copy_small_inner_sides_and_merge_marks)
{
	for (uint32_t round = 0; round < scaled(40); round++)
	{
		Chain chain = random_chain(20 + random_below(100));
		Execution execution;

		describe_case("round %u", round);
		use_devices(2 + round % 3);
		execution = check_chain(&chain, spread(chain_plan(&chain)));
		CHECK_EQUAL(execution.report.devices, device.count);
		CHECK_EQUAL(execution.report.batches, 0);
		CHECK_EQUAL(execution.steps[chain.depths[chain.depth_count - 1].lookup_step].rows_out,
					execution.rows->count);
		scratch_free();
	}
}

TEST(devices_partition_large_inner_sides)
{
	use_devices(3);
	FOR_JOINS(join)
	{
		Chain chain = {generate_table(scaled(1200), 3000, KEYS_WITH_NULLS),
					   2,
					   {{.inner = generate_table(1500, 3000, random_below(KEYS_ONE_HOT + 1)),
						 .join = join,
						 .key = random_below(KEY_QUOTIENT + 1),
						 .condition = random_below(BY_BOTH + 1)},
						{.inner = generate_table(60, 3000, KEYS_UNIQUE), .join = JOIN_KIND_FULL}}};
		Plan *plan = spread(chain_plan(&chain));
		Execution execution;

		describe_case("join %d", join);
		plan->work_mem = LITTLE_MEMORY;
		execution = check_chain(&chain, plan);
		CHECK(execution.report.batches >= device.count);
		CHECK(execution.report.peak_memory <= LITTLE_MEMORY);
	}
}

TEST(devices_merge_their_groups)
{
	const uint32_t sizes[] = {0, 1, 4000};

	use_devices(3);
	for (uint32_t size = 0; size < LENGTH(sizes); size++)
		for (int key_count = 0; key_count < 2; key_count++)
		{
			const Rows *source = generate_table(sizes[size], 2000, KEYS_WITH_NULLS);
			Plan *plan = spread(grouping_plan(source, KEY_TEXT, key_count));

			describe_case("%u rows, %d keys", source->count, key_count);
			plan->work_mem = LITTLE_MEMORY;
			CHECK_SAME_ROWS(with_wide_total(execute(plan).rows),
							grouping_reference(source, KEY_TEXT, key_count));
		}
}

TEST(devices_keep_inner_sides_for_a_rescan)
{
	use_devices(2);
	for (uint32_t rows = 90; rows < 3000; rows *= 20)
	{
		Chain chain = {.depth_count = 1,
					   .depths = {{.inner = generate_table(rows, 1000, KEYS_REPEATED),
								   .join = JOIN_KIND_RIGHT_ANTI,
								   .key = KEY_TEXT}}};

		for (int scan = 0; scan < 3; scan++)
		{
			Plan *plan;

			chain.source = generate_table(500, 1000, KEYS_REPEATED);
			plan = spread(chain_plan(&chain));
			plan->work_mem = LITTLE_MEMORY;
			plan_pipelines(plan)[0].kept = scan > 0;
			check_chain(&chain, plan);
		}
	}
}

TEST(devices_all_stop_when_the_backend_moves_on)
{
	Chain chain = {generate_table(4000, 50, KEYS_REPEATED),
				   1,
				   {{.inner = generate_table(100, 50, KEYS_REPEATED), .join = JOIN_KIND_FULL}}};
	Plan *plan = spread(chain_plan(&chain));

	use_devices(4);
	for (int disconnects = 0; disconnects < 2; disconnects++)
	{
		Execution execution = execution_begin(plan);

		execution_feed_and_run(&execution, 0);
		for (uint32_t first = 0; first < chain.source->count; first += 500)
			execution_feed(&execution, 1, pack_rows(chain.source, first, first + 500));
		CHECK_EQUAL(client_request((Request){.kind = REQUEST_RUN, .pipeline = 1, .flags = RUN_LAST},
								   NO_PAYLOAD)
						.kind,
					REPLY_ROWS);
		if (disconnects)
			use_devices(4);
		check_chain(&chain, plan);
	}
}
