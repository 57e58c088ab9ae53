/*
 * Grouping by task-wide ids, where all the keys come from inner sides.
 */
#include "grouping.h"
#include "service/device.h"

#define DIMENSIONS 2
#define DIMENSION_ROWS 40
#define LABELS 5
#define FACTS 30000

static void (*run_unwatched)(Stream *stream, const ItemLaunch *launch);
static int numbered_sides;

static void
run_watched(Stream *stream, const ItemLaunch *launch)
{
	numbered_sides += launch->kernel == KERNEL_IDS_CLAIM;
	run_unwatched(stream, launch);
}

/* 0 stands for NULL, which a row with no partner has too. */
static int
label_of(uint64_t key)
{
	return key < DIMENSION_ROWS ? (int) (key % LABELS) : 0;
}

static Cell
label_cell(int label)
{
	return label == 0 ? NULL_CELL : NUMBER(label);
}

static Plan *
labelled_plan(const Rows *facts)
{
	Plan *plan = plan_new();
	Rows *dimension = rows_new("ww");

	for (int key = 0; key < DIMENSION_ROWS; key++)
		ADD_ROW(dimension, NUMBER(key), label_cell(label_of(key)));
	for (int depth = 0; depth < DIMENSIONS; depth++)
	{
		plan_load(plan, 0, column_of(dimension, 0, 0));
		plan_output(plan, in_register(0, VALUE_WORD));
		plan_output(plan, column_of(dimension, 0, 1));
		plan_inner_side(plan, dimension, 1);
	}
	for (int depth = 0; depth < DIMENSIONS; depth++)
	{
		plan_load(plan, 0, column_of(facts, 0, depth));
		plan_step(plan, (StepSpec){STAGE_LOOKUP, JOIN_KIND_LEFT, depth + 1, 1, .inner = depth});
		plan_step(plan, (StepSpec){STAGE_MATCH, JOIN_KIND_LEFT, depth + 1, .result_count = 0});
	}
	for (int depth = 0; depth < DIMENSIONS; depth++)
	{
		plan_load(plan, depth, (ColumnId){1, depth + 1, VALUE_WORD});
		plan_output(plan, in_register(depth, VALUE_WORD));
	}
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, facts, DIMENSIONS, DIMENSIONS);
	plan->chunk_rows = FACTS;
	return plan;
}

TEST(groups_are_found_by_the_ids_of_inner_rows)
{
	Rows *facts = rows_new("ww");
	Rows *wanted = rows_new("www");
	int counts[LABELS][LABELS] = {0};

	while (facts->count < FACTS)
	{
		uint64_t first = random_below(DIMENSION_ROWS + 3);
		uint64_t second = random_below(DIMENSION_ROWS + 3);

		ADD_ROW(facts, NUMBER(first), NUMBER(second));
		counts[label_of(first)][label_of(second)]++;
	}
	for (int first = 0; first < LABELS; first++)
		for (int second = 0; second < LABELS; second++)
			ADD_ROW(wanted, label_cell(first), label_cell(second), NUMBER(counts[first][second]));

	limit_warps(4);
	run_unwatched = device.run_items;
	device.run_items = run_watched;
	numbered_sides = 0;
	CHECK_SAME_ROWS(execute(labelled_plan(facts)).rows, wanted);
	CHECK_EQUAL(numbered_sides, DIMENSIONS);
}
