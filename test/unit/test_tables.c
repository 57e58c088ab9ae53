/*
 * What the hashed tables add: exact codes, Bloom words, deletion, partitions, and hot keys.
 */
#include "joins.h"
#include "slots.h"

static uint64_t
rows_probed(StepReport report)
{
	return report.rows_by_way[PROBE_ONE_TABLE] + report.rows_by_way[PROBE_SEVERAL_TABLES] +
		   report.rows_by_way[PROBE_GLOBAL_TABLE];
}

/* Spreads the dense keys over a range, with every third key of the table beyond it. */
static Rows *
spread_table(uint32_t count, int64_t step, bool strays)
{
	Rows *rows = generate_table(count, 256, KEYS_WITH_NULLS);

	for (uint32_t row = 0; row < count; row++)
	{
		Cell *key = &row_at(rows, row)[KEY_DENSE];

		key->number = key->number * step + (strays && row % 3 == 0 ? (int64_t) 1 << 32 : 0);
	}
	return rows;
}

TEST(tables_tell_apart_keys_that_share_their_low_bits)
{
	for (int64_t step = 1 << 24; step <= 1 << 25; step *= 2)
		for (int partitioned = 0; partitioned < 2; partitioned++)
			CHECK_EQUAL(check_one_depth(spread_table(900, step, true),
										(Depth){.inner = spread_table(700, step, false),
												.join = JOIN_KIND_FULL,
												.partitioned = partitioned})
							.table,
						partitioned ? TABLE_RADIX : TABLE_LINEAR);
}

TEST(tables_push_a_selective_bloom_filter_down)
{
	for (int key = KEY_SPARSE; key <= KEY_QUOTIENT; key++)
	{
		Chain chain = {
			generate_table(scaled(3000), 400, KEYS_WITH_NULLS),
			2,
			{{.inner = generate_table(400, 400, KEYS_UNIQUE), .key = KEY_SPARSE},
			 {.inner = generate_table(200, 400, KEYS_UNIQUE), .key = key, .filtered = true}}};
		Execution execution = check_chain(&chain, chain_plan(&chain));
		StepReport first = execution.steps[chain.depths[0].lookup_step];

		CHECK(execution.steps[chain.depths[1].lookup_step].filtered_early);
		CHECK(first.rows_in <= execution.rows->count + chain.source->count / 10);
		chain.depths[1].join = JOIN_KIND_LEFT;
		execution = check_chain(&chain, chain_plan(&chain));
		CHECK_EQUAL(execution.steps[chain.depths[0].lookup_step].rows_in, chain.source->count);
	}
}

TEST(tables_delete_claimed_keys_and_restore_them_for_a_rescan)
{
	for (JoinKind join = JOIN_KIND_RIGHT_SEMI; join <= JOIN_KIND_RIGHT_ANTI; join++)
		for (Keys keys = KEYS_UNIQUE; keys <= KEYS_REPEATED; keys++)
			for (Decider condition = NOBODY; condition <= BY_DEVICE; condition++)
			{
				Chain chain = {.depth_count = 1,
							   .depths = {{.inner = generate_table(90, 100, keys),
										   .join = join,
										   .key = KEY_TEXT,
										   .condition = condition}}};

				for (int scan = 0; scan < 3; scan++)
				{
					Plan *plan;

					chain.source = generate_table(150, 100, KEYS_REPEATED);
					plan = chain_plan(&chain);
					plan_pipelines(plan)[0].kept = scan > 0;
					CHECK_EQUAL(
						check_chain(&chain, plan).steps[chain.depths[0].lookup_step].deletes,
						scan == 0);
				}
			}
}

TEST(tables_partition_every_key_for_every_join)
{
	const Rows *source = generate_table(scaled(1500), 500, KEYS_WITH_NULLS);

	for (int key = KEY_SPARSE; key <= KEY_QUOTIENT; key++)
		FOR_JOINS(join)
		{
			Depth depth = {.inner = generate_table(400, 600, random_below(KEYS_ONE_HOT + 1)),
						   .join = join,
						   .key = key,
						   .condition =
							   join_returns_only_inner(join) ? NOBODY : random_below(BY_BOTH + 1),
						   .partitioned = true};
			StepReport report = check_one_depth(source, depth);

			CHECK_EQUAL(report.table, TABLE_RADIX);
			CHECK_EQUAL(rows_probed(report), source->count);
		}
}

TEST(tables_probe_partitions_in_three_ways)
{
	const uint32_t inner_rows[PROBE_WAYS] = {20, 100, 900};
	const Rows *source = generate_table(2 * BLOCK_ROWS + 1, 1000, KEYS_WITH_NULLS);

	for (int way = 0; way < PROBE_WAYS; way++)
		CHECK(check_one_depth(source,
							  (Depth){.inner = generate_table(inner_rows[way], 1000, KEYS_UNIQUE),
									  .key = KEY_SPARSE,
									  .partitioned = true})
				  .rows_by_way[way] >= BLOCK_ROWS);
}

TEST(tables_outlast_keys_that_all_fall_in_one_partition)
{
	const Rows *all = generate_table(4000, 4000, KEYS_UNIQUE);
	Rows *inner = rows_new("wwtdfwwww");

	for (uint32_t row = 0; row < all->count; row++)
		if (hash_code(hash_mix(HASH_SEED, row_at(all, row)[KEY_SPARSE].number)) < UINT32_MAX / 20)
		{
			rows_add(inner, row_at(all, row));
			row_at(inner, inner->count - 1)[COLUMN_ID] = NUMBER(inner->count - 1);
		}
	CHECK_EQUAL(
		check_one_depth(all, (Depth){.inner = inner, .key = KEY_SPARSE, .partitioned = true}).table,
		TABLE_LINEAR);
}

/* Half of the rows have key 0. Only the last few of those are heavy, so a match comes late. */
static Rows *
table_with_a_hot_key(void)
{
	uint32_t count = 9 * OFFER_MORSEL_TILES * device.tile_rows;
	Rows *rows = generate_table(count, count, KEYS_ONE_HOT);

	for (uint32_t row = 0; row < count; row++)
		row_at(rows, row)[COLUMN_WEIGHT] = NUMBER(row % (count / 3) == count / 4 ? 6 : 1);
	return rows;
}

/* Rows with the hot key that match all, few or none of its candidates, and one with another key. */
static Rows *
rows_for_a_hot_key(void)
{
	Rows *rows = generate_table(6, 10, KEYS_ONE_HOT);

	for (uint32_t row = 0; row < rows->count; row++)
		row_at(rows, row)[COLUMN_WEIGHT] = NUMBER((int64_t) row * 2);
	return rows;
}

TEST(tables_share_a_hot_key_among_all_warps)
{
	const Rows *inner = table_with_a_hot_key();
	const Rows *source = rows_for_a_hot_key();

	FOR_JOINS(join)
		CHECK(check_one_depth(source, (Depth){.inner = inner,
											  .join = join,
											  .key = join % 2 == 0 ? KEY_DENSE : KEY_SPARSE,
											  .condition = BY_DEVICE,
											  .partitioned = join % 4 == 3})
				  .offered);
}
