/*
 * Many warps at once on each structure in global memory, with one hot key and several grid sizes.
 */
#include "grouping.h"

static const uint32_t grids[] = {1, 3, 64, UINT32_MAX};

#define FOR_GRIDS(grid) for (uint32_t grid = quick ? 2 : 0; (grid) < LENGTH(grids); (grid)++)

/* A GPU needs more rows before all its multiprocessors are busy. */
static uint32_t
crowd(void)
{
	return scaled(device.report.is_cuda && !quick ? 200000 : 20000);
}

static void
use_grid(uint32_t grid)
{
	describe_case("at most %u warps", grids[grid]);
	limit_warps(grids[grid]);
	device.least_morsel_rows = device.tile_rows;
}

static void
check_on_grids(const Rows *source, Depth depth)
{
	Chain chain = {source, 1, {depth}};
	Plan *plan = chain_plan(&chain);
	Rows *wanted = chain_reference(&chain);

	FOR_GRIDS(grid)
	{
		use_grid(grid);
		CHECK_SAME_ROWS(execute(plan).rows, wanted);
	}
}

TEST(contention_in_the_build_of_join_tables)
{
	const Rows *inner = generate_table(scaled(26000), scaled(26000), KEYS_ONE_HOT);
	const Rows *source = generate_table(40, 40, KEYS_UNIQUE);

	for (int key = KEY_DENSE; key <= KEY_TEXT; key++)
		check_on_grids(source, (Depth){.inner = inner, .join = JOIN_KIND_FULL, .key = key});
}

TEST(contention_in_the_matched_map)
{
	const Rows *source = generate_table(crowd(), crowd(), KEYS_ONE_HOT);

	for (Keys keys = KEYS_UNIQUE; keys <= KEYS_REPEATED; keys++)
		check_on_grids(source, (Depth){.inner = generate_table(100, 100, keys),
									   .join = JOIN_KIND_RIGHT,
									   .condition = keys == KEYS_UNIQUE ? NOBODY : BY_DEVICE});
}

TEST(contention_in_a_store_that_keeps_filling)
{
	const Rows *source = generate_table(crowd(), 1000, KEYS_WITH_NULLS);
	Plan *plan = plan_new();
	Rows *wanted = rows_new("wwtdfwwww");

	for (uint32_t column = 0; column < source->width; column++)
		plan_output(plan, column_of(source, 0, column));
	plan_result(plan, source, 0);
	plan->result_buffer = 100000;
	for (uint32_t row = 0; row < source->count; row++)
		rows_add(wanted, row_at(source, row));
	FOR_GRIDS(grid)
	{
		use_grid(grid);
		CHECK_SAME_ROWS(execute(plan).rows, wanted);
	}
}

TEST(contention_in_the_group_table)
{
	const Rows *sources[] = {generate_table(crowd(), 1, KEYS_REPEATED),
							 generate_table(crowd(), crowd(), KEYS_ONE_HOT),
							 generate_table(crowd(), 700, KEYS_REPEATED)};

	for (uint32_t at = 0; at < LENGTH(sources); at++)
	{
		int key = at == 0 ? KEY_DENSE : KEY_TEXT;
		Rows *wanted = grouping_reference(sources[at], key, 1);

		FOR_GRIDS(grid)
		{
			use_grid(grid);
			/* With fewer replicated groups, the warps share more totals. */
			device.replicated_groups = grid % 2 == 0 ? 256 : 1;
			CHECK_SAME_ROWS(with_wide_total(execute(grouping_plan(sources[at], key, 1)).rows),
							wanted);
		}
	}
}
