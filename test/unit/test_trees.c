/*
 * Tree depths against a nested loop, with and without a grid, and the sort that packs them.
 */
#include <math.h>

#include "joins.h"
#include "service/device.h"

/* A row is a box: the ends of each axis, with the lower one first. */
enum
{
	BOX_ENDS = 4,
	BOX_KEY = BOX_ENDS,
	BOX_ID,
	BOX_RANK
};

typedef struct TreeJoin
{
	const Rows *outer;
	const Rows *inner;
	JoinKind join;
	int reaches;
	bool has_key;
	bool has_rank; /* and a poor one, so that walks are long */
	bool asks;	   /* about a few of the pairs */
	bool has_grid;
	uint8_t float_axes;
	uint64_t work_mem;
} TreeJoin;

static Rows *
random_boxes(uint32_t count, uint32_t range, uint32_t size)
{
	Rows *rows = rows_new("wwwwwww");

	while (rows->count < count)
	{
		int64_t x = (int64_t) random_below(range) - range / 2;
		int64_t y = random_below(range);

		ADD_ROW(rows, NUMBER(x), NUMBER(x + random_below(size)), NUMBER(y),
				NUMBER(y + random_below(size)), NUMBER(random_below(3)), NUMBER(rows->count),
				NUMBER(random_below(count)));
		if (count > 4 && random_below(30) == 0)
			row_at(rows, rows->count - 1)[random_below(BOX_KEY + 1)] = NULL_CELL;
	}
	return rows;
}

static bool
ends_overlap(const TreeJoin *join, const Cell *outer, const Cell *inner)
{
	bool overlap = true;

	for (int end = 0; overlap && end < join->reaches; end++)
		overlap = !outer[end].is_null && !inner[end ^ 1].is_null &&
				  (end % 2 == 0 ? outer[end].number <= inner[end ^ 1].number
								: outer[end].number >= inner[end ^ 1].number);
	return overlap;
}

static bool
boxes_match(const TreeJoin *join, const Cell *outer, const Cell *inner)
{
	return (!join->has_key ||
			(!outer[BOX_KEY].is_null && cell_compare(outer[BOX_KEY], inner[BOX_KEY]) == 0)) &&
		   ends_overlap(join, outer, inner) &&
		   (outer[BOX_ID].number + inner[BOX_ID].number) % 5 != 0;
}

static Rows *
reference(const TreeJoin *join)
{
	Rows *rows = rows_new("ww");
	bool *inner_matched = scratch_allocate(join->inner->count, sizeof(bool));

	for (uint32_t outer = 0; outer < join->outer->count; outer++)
	{
		bool matched = false;

		for (uint32_t inner = 0; inner < join->inner->count; inner++)
			if (boxes_match(join, row_at(join->outer, outer), row_at(join->inner, inner)))
			{
				matched = inner_matched[inner] = true;
				if (join->join < JOIN_KIND_SEMI)
					ADD_ROW(rows, NUMBER(outer), NUMBER(inner));
			}
		if (matched ? join->join == JOIN_KIND_SEMI : join_keeps_unmatched_outer(join->join))
			ADD_ROW(rows, NUMBER(outer),
					join_tests_existence(join->join) ? NUMBER(outer) : NULL_CELL);
	}
	for (uint32_t inner = 0; join_marks_inner(join->join) && inner < join->inner->count; inner++)
		if (inner_matched[inner] == (join->join == JOIN_KIND_RIGHT_SEMI))
			ADD_ROW(rows, NULL_CELL, NUMBER(inner));
	return rows;
}

static int
plan_keys(Plan *plan, const TreeJoin *join, bool inner)
{
	if (join->has_key)
		plan_load(plan, 0, column_of(join->outer, SOURCE_RELATION, BOX_KEY));
	for (int end = 0; end < join->reaches; end++)
	{
		int target = join->has_key + end;
		Op *op;

		plan_load(plan, target, column_of(join->outer, SOURCE_RELATION, end ^ inner));
		op = plan_op(plan, OP_REACH, VALUE_WORD, target, target);
		op->flag = (inner ? REACH_INNER : 0) | ((end ^ inner) % 2 == 1 ? REACH_GREATER : 0);
		op->constant = word_value(SUBJECT_SCALAR);
	}
	return join->has_key + join->reaches;
}

static bool
answer_ids(const Cell *question, Cell *results)
{
	results[0] = NUMBER((question[0].number + question[1].number) % 5 != 0);
	return true;
}

/* The reaches of words are exact, so the condition need only be one that rejects some candidates.
 */
static void
plan_condition(Plan *plan, const TreeJoin *join, ColumnId inner_id)
{
	ColumnId outer_id = column_of(join->outer, SOURCE_RELATION, BOX_ID);

	plan_load(plan, 0, outer_id);
	plan_load(plan, 1, inner_id);
	plan_op(plan, OP_ADD, VALUE_WORD, 0, 1);
	plan_constant(plan, 2, VALUE_WORD, NUMBER(5));
	plan_op(plan, OP_MODULO, VALUE_WORD, 0, 2);
	if (!join->asks)
		return;
	/* x / x is 1, and undecided where x is 0. */
	plan_constant(plan, 2, VALUE_WORD, NUMBER(701));
	plan_op(plan, OP_MODULO, VALUE_WORD, 1, 2);
	plan_op(plan, OP_DIVIDE, VALUE_WORD, 1, 1);
	plan_op(plan, OP_MULTIPLY, VALUE_WORD, 0, 1);
	plan_question(plan, outer_id);
	plan_question(plan, inner_id);
	plan_answerer(plan, answer_ids, "w");
}

static StepReport
check_tree_join(TreeJoin join)
{
	Plan *plan = plan_new();
	int keys = plan_keys(plan, &join, true);
	ColumnId inner_id = {keys, 1, VALUE_WORD};
	ColumnId outer_id = column_of(join.outer, SOURCE_RELATION, BOX_ID);
	Execution execution;
	uint32_t lookup;

	describe_case("join %d, %d reaches, key %d, rank %d, %u by %u rows", join.join, join.reaches,
				  join.has_key, join.has_rank, join.outer->count, join.inner->count);
	for (int key = 0; key < keys; key++)
		plan_output(plan, in_register(key, VALUE_WORD));
	plan_output(plan, outer_id);
	plan_output(plan, column_of(join.inner, SOURCE_RELATION, BOX_RANK));
	plan->next_pipeline.tree =
		(TreeKeys){join.reaches, 0, join.has_rank ? keys + 1 : 0, join.float_axes, join.has_grid};
	plan_inner_side(plan, join.inner, join.has_key);

	plan_keys(plan, &join, false);
	lookup = plan_step(plan, (StepSpec){.kind = STAGE_LOOKUP,
										.join = join.join,
										.relation = 1,
										.result_count = keys,
										.key_ops = join.has_key});
	plan_condition(plan, &join, inner_id);
	plan_step(plan,
			  (StepSpec){.kind = STAGE_MATCH, .join = join.join, .relation = 1, .result_count = 1});
	plan_output(plan, outer_id);
	plan_output(plan, join_tests_existence(join.join) ? outer_id : inner_id);
	plan_result(plan, join.outer, 0);
	plan->work_mem = join.work_mem > 0 ? join.work_mem : plan->work_mem;

	execution = execute(plan);
	CHECK_SAME_ROWS(execution.rows, reference(&join));
	CHECK(join.work_mem > 0 ? execution.report.batches > 1 : execution.steps[lookup].has_tree);
	CHECK_EQUAL(execution.steps[lookup].grid_cells > 0, join.has_grid);
	return execution.steps[lookup];
}

/* Without a NULL, which only a condition on the ends themselves would reject. */
static Rows *
whole_boxes(uint32_t count, uint32_t range, uint32_t size)
{
	Rows *rows = random_boxes(count, range, size);

	for (Cell *cell = rows->cells; cell < row_at(rows, count); cell++)
		cell->is_null = false;
	return rows;
}

TEST(trees_serve_every_join)
{
	FOR_JOINS(join)
		for (int variant = 0; variant < 4; variant++)
			check_tree_join((TreeJoin){random_boxes(scaled(900), 300, 4), random_boxes(500, 300, 9),
									   join, variant % 2 == 0 ? 2 : 4, variant / 2,
									   .asks = variant == 1});
}

static uint64_t
overlapping_pairs(const TreeJoin *join)
{
	uint64_t pairs = 0;

	for (uint32_t outer = 0; outer < join->outer->count; outer++)
		for (uint32_t inner = 0; inner < join->inner->count; inner++)
			pairs += ends_overlap(join, row_at(join->outer, outer), row_at(join->inner, inner));
	return pairs;
}

TEST(trees_of_any_size_find_exactly_the_candidates)
{
	static const uint32_t sizes[] = {1, 2, 3, 4, 5, 15, 16, 17, 63, 64, 65, 255, 257, 1025};

	for (uint32_t at = 0; at < LENGTH(sizes); at++)
	{
		TreeJoin join = {whole_boxes(200, 40, 3), whole_boxes(sizes[at], 40, 9), .reaches = 4};

		CHECK_EQUAL(check_tree_join(join).candidates, overlapping_pairs(&join));
	}
}

TEST(grids_serve_every_join)
{
	FOR_JOINS(join)
		for (int variant = 0; variant < 4; variant++)
			check_tree_join((TreeJoin){random_boxes(scaled(900), 300, 2),
									   random_boxes(497 + variant, 300, 9), join,
									   variant % 2 == 0 ? 2 : 4, .has_rank = variant == 2,
									   .asks = variant == 1, .has_grid = true});
}

/* Ways to spread small numbers over the words, in order. From FLOAT_STEPS on they are floats. */
typedef enum Spread
{
	SMALL_INTEGERS,
	ALL_INTEGERS,
	CUBES,
	FLOAT_STEPS,
	FLOAT_NEIGHBOURS,
	FLOAT_SUBNORMALS,
	FLOAT_POWERS,
	SPREADS
} Spread;

static int64_t
spread_word(Spread spread, int64_t number)
{
	double real = (double) number;

	switch (spread)
	{
		case SMALL_INTEGERS:
			return number;
		case ALL_INTEGERS:
			return number * (INT64_MAX / 1100);
		case CUBES:
			return number * number * number;
		case FLOAT_STEPS:
			return float_key(float_bits(real / 8));
		case FLOAT_NEIGHBOURS:
			return float_key(float_bits(4e6)) + number;
		case FLOAT_SUBNORMALS:
			return float_key(float_bits(ldexp(real, -1074)));
		default:
			return float_key(float_bits(number > 1000 ? NAN : sinh(real)));
	}
}

/* Most lie in a small corner, and a few have no end. */
static Rows *
spread_boxes(uint32_t count, uint32_t size, Spread spread)
{
	Rows *rows = whole_boxes(count, 1024, size);
	const Rows *cluster = whole_boxes(count, 48, size);

	for (uint32_t row = 0; row < count; row++)
	{
		const Cell *from = row_at(random_below(3) == 0 ? rows : cluster, row);
		Cell *ends = row_at(rows, row);

		for (int end = 0; end < BOX_ENDS; end++)
			ends[end].number = size > 1 && random_below(count) == 0
								   ? (end % 2 == 0 ? INT64_MIN : INT64_MAX)
								   : spread_word(spread, (int64_t) from[end].number);
	}
	return rows;
}

/* The places are as close as the cells are small, so many lie on their borders. */
TEST(grids_find_exactly_the_candidates_however_they_are_spread)
{
	for (Spread spread = 0; spread < SPREADS; spread++)
		for (int reaches = 2; reaches <= 4; reaches += 2)
		{
			TreeJoin join = {spread_boxes(scaled(1500), 1, spread), spread_boxes(701, 3, spread),
							 .reaches = reaches, .has_grid = true,
							 .float_axes = spread >= FLOAT_STEPS ? 3 : 0};
			StepReport report = check_tree_join(join);

			CHECK_EQUAL(report.candidates, overlapping_pairs(&join));
			CHECK(reaches == 2 || spread != SMALL_INTEGERS || report.grid_cells > 701);
		}
}

TEST(grids_are_copied_to_each_device)
{
	use_devices(3);
	check_tree_join((TreeJoin){random_boxes(scaled(900), 300, 1), random_boxes(500, 300, 9),
							   JOIN_KIND_FULL, 4, .has_grid = true});
}

TEST(trees_in_a_poor_order_only_walk_longer)
{
	FOR_JOINS(join)
		check_tree_join((TreeJoin){random_boxes(scaled(80), 5000, 30), random_boxes(6000, 5000, 90),
								   join, 4, .has_rank = true});
}

TEST(trees_share_a_row_that_reaches_very_many)
{
	uint32_t count = 16 * OFFER_MORSEL_TILES * device.tile_rows;
	const Rows *points = random_boxes(count, 1000, 1);
	Rows *areas = random_boxes(4, 1000, 100);

	row_at(areas, 1)[0].number = row_at(areas, 1)[2].number = -1000;
	row_at(areas, 1)[1].number = row_at(areas, 1)[3].number = 800;
	FOR_JOINS(join)
		if (!quick || join == JOIN_KIND_FULL)
		{
			StepReport report = check_tree_join((TreeJoin){areas, points, join, .reaches = 4});

			CHECK(report.offered || join_tests_existence(join));
		}
	check_tree_join((TreeJoin){areas, points, JOIN_KIND_LEFT, 4, .asks = true});
}

TEST(trees_are_packed_again_for_each_batch)
{
	FOR_JOINS(join)
		check_tree_join((TreeJoin){random_boxes(300, 900, 5), random_boxes(2500, 900, 20), join, 4,
								   join % 2, .work_mem = 128 << 10});
}

TEST(sorts_keep_the_order_of_equal_keys)
{
	uint32_t count = scaled(150000);
	size_t size = count * (2 * sizeof(uint64_t) + 2 * sizeof(uint32_t));
	Stream *stream = stream_open(0);
	uint64_t *on_device = device_allocate(stream, size);
	uint32_t *device_rows = (uint32_t *) (on_device + 2 * (size_t) count);
	RowSort sort = {on_device, on_device + count, device_rows, device_rows + count, count, 41};
	uint64_t *keys = scratch_allocate(count, sizeof(uint64_t));
	uint32_t *rows = scratch_allocate(count, sizeof(uint32_t));

	for (uint32_t row = 0; row < count; row++)
		keys[rows[row] = row] = (uint64_t) random_below(500) << 32 | random_below(9);
	device.copy(stream, sort.keys, keys, count * sizeof(uint64_t));
	device.copy(stream, sort.rows, rows, count * sizeof(uint32_t));
	CHECK(device.sort(stream, &sort));
	device.copy(stream, rows, sort.rows, count * sizeof(uint32_t));
	device.wait(stream);
	for (uint32_t at = 1; at < count; at++)
		CHECK(keys[rows[at - 1]] < keys[rows[at]] ||
			  (keys[rows[at - 1]] == keys[rows[at]] && rows[at - 1] < rows[at]));
	device_release(stream, on_device, size);
	stream_close(stream);
}
