/*
 * Every kind of join, key and table against nested loops.
 */
#include "joins.h"

static void
check_key(int key, TableKind table)
{
	const Rows *source = generate_table(scaled(900), 150, KEYS_WITH_NULLS);

	for (Keys keys = quick ? KEYS_WITH_NULLS : KEYS_UNIQUE; keys <= KEYS_WITH_NULLS; keys++)
	{
		const Rows *inner = generate_table(table == TABLE_LOOP ? 7 : 130, 200, keys);

		FOR_JOINS(join)
			for (Decider condition = NOBODY; condition <= BY_DEVICE; condition++)
				CHECK_EQUAL(
					check_one_depth(
						source,
						(Depth){.inner = inner, .join = join, .key = key, .condition = condition})
						.table,
					table);
	}
}

TEST(joins_on_dense_keys_use_a_direct_table)
{
	check_key(KEY_DENSE, TABLE_DIRECT);
}

TEST(joins_on_sparse_keys_use_a_hash_table)
{
	check_key(KEY_SPARSE, TABLE_LINEAR);
}

TEST(joins_on_text)
{
	check_key(KEY_TEXT, TABLE_BUCKETS);
}

TEST(joins_on_wide_decimals)
{
	check_key(KEY_DECIMAL, TABLE_BUCKETS);
}

TEST(joins_on_floats)
{
	check_key(KEY_FLOAT, TABLE_LINEAR);
}

TEST(joins_on_two_columns)
{
	check_key(KEY_QUOTIENT, TABLE_BUCKETS);
}

TEST(joins_without_keys_loop)
{
	check_key(KEY_NONE, TABLE_LOOP);
}

TEST(joins_with_an_empty_or_single_row_side)
{
	const int keys[] = {KEY_DENSE, KEY_TEXT, KEY_NONE};
	const uint32_t sizes[][2] = {{0, 0}, {0, 9}, {9, 0}, {9, 1}};

	for (uint32_t size = 0; size < LENGTH(sizes); size++)
		for (uint32_t key = 0; key < LENGTH(keys); key++)
			FOR_JOINS(join)
				check_one_depth(generate_table(sizes[size][0], 3, KEYS_WITH_NULLS),
								(Depth){.inner = generate_table(sizes[size][1], 3, KEYS_WITH_NULLS),
										.join = join,
										.key = keys[key],
										.condition = random_below(2)});
}

TEST(joins_of_sizes_around_tile_edges)
{
	for (uint32_t tiles = 1; tiles <= (quick ? 1 : 2); tiles++)
		for (uint32_t size = tiles * device.tile_rows - 1; size <= tiles * device.tile_rows + 1;
			 size++)
		{
			const Rows *many = generate_table(size, size, KEYS_UNIQUE);

			check_one_depth(many, (Depth){.inner = many, .join = JOIN_KIND_INNER});
			check_one_depth(many, (Depth){.inner = generate_table(size, size, KEYS_REPEATED),
										  .join = JOIN_KIND_FULL,
										  .key = KEY_SPARSE});
			check_one_depth(generate_table(2, 2, KEYS_UNIQUE), (Depth){.inner = many,
																	   .join = JOIN_KIND_RIGHT,
																	   .key = KEY_NONE,
																	   .condition = BY_DEVICE});
		}
}

TEST(joins_filter_early_by_a_selective_inner_side)
{
	const Rows *source = generate_table(scaled(3000), 300, KEYS_WITH_NULLS);
	Depth depth = {.inner = generate_table(200, 300, KEYS_UNIQUE), .filtered = true};
	StepReport report = check_one_depth(source, depth);

	CHECK(report.filtered_early && !report.bitmap_only);
	depth.hidden = true;
	CHECK(check_one_depth(source, depth).bitmap_only);
	depth.join = JOIN_KIND_LEFT;
	CHECK(!check_one_depth(source, depth).filtered_early);
}

TEST(joins_filter_early_only_between_depths)
{
	Chain chain = {generate_table(3000, 100, KEYS_REPEATED),
				   2,
				   {{.inner = generate_table(50, 100, KEYS_REPEATED), .host_computes_key = true},
					{.inner = generate_table(80, 100, KEYS_UNIQUE), .filtered = true}}};

	CHECK(
		check_chain(&chain, chain_plan(&chain)).steps[chain.depths[1].lookup_step].filtered_early);
}

TEST(joins_in_random_chains)
{
	for (uint32_t round = 0; round < scaled(120); round++)
	{
		Chain chain = random_chain(20 + random_below(100));
		Plan *plan;

		describe_case("round %u", round);
		plan = chain_plan(&chain);
		plan->chunk_rows = 50 + random_below(1500);
		plan->chunks_a_run = 1 + random_below(8);
		plan->result_buffer = 8192 << random_below(6);
		plan->radix_rows = random_below(2);
		limit_warps(1 << random_below(7));
		check_chain(&chain, plan);
		scratch_free();
	}
}

TEST(joins_at_the_greatest_depth)
{
	Chain chain = {.source = generate_table(scaled(1500), 64, KEYS_WITH_NULLS),
				   .depth_count = MAX_DEPTHS};

	for (int at = 0; at < MAX_DEPTHS; at++)
		chain.depths[at] =
			(Depth){.inner = generate_table(63, 64, at % 8 == 0 ? KEYS_REPEATED : KEYS_UNIQUE),
					.join = at % 4 == 0	  ? JOIN_KIND_FULL
							: at % 4 == 1 ? JOIN_KIND_LEFT
										  : JOIN_KIND_INNER,
					.key = at % (KEY_QUOTIENT + 1),
					.outer = at % 3 == 0 ? at : 0};
	CHECK(check_chain(&chain, chain_plan(&chain)).rows->count > 0);
}

TEST(joins_keep_inner_sides_for_a_rescan)
{
	Chain chain = {
		generate_table(500, 100, KEYS_REPEATED),
		2,
		{{.inner = generate_table(90, 100, KEYS_REPEATED), .join = JOIN_KIND_FULL, .key = KEY_TEXT},
		 {.inner = generate_table(90, 100, KEYS_UNIQUE), .join = JOIN_KIND_LEFT, .outer = 1}}};

	check_chain(&chain, chain_plan(&chain));
	for (uint32_t range = 10; range < 100; range *= 3)
	{
		Plan *plan;

		chain.source = generate_table(50, range, KEYS_REPEATED);
		chain.depths[1].inner = generate_table(range, 100, KEYS_UNIQUE);
		plan = chain_plan(&chain);
		plan_pipelines(plan)[0].kept = true;
		check_chain(&chain, plan);
	}
}
