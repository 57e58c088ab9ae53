#include "joins.h"

#define FILTERED_WEIGHTS 4

static void
add_generated_row(Rows *rows, uint32_t key, bool is_null)
{
	ADD_ROW(rows, NUMBER((int64_t) key - 7), NUMBER((int64_t) (key * 0x9e3779b97f4a7c15)),
			TEXT(scratch_format("%.*u", (int) (key % 19), key)),
			NUMBER(((Wide) key - 7) * INT64_MAX), NUMBER(float_bits(key * 0.25 - 3)),
			NUMBER(key / 5), NUMBER(key % 5),
			random_below(12) == 0 ? NULL_CELL : NUMBER(random_below(10)), NUMBER(rows->count));
	if (!is_null)
		return;
	for (int column = 0; column < KEY_QUOTIENT; column++)
		row_at(rows, rows->count - 1)[column] = NULL_CELL;
	row_at(rows, rows->count - 1)[KEY_QUOTIENT + random_below(2)] = NULL_CELL;
}

Rows *
generate_table(uint32_t count, uint32_t range, Keys keys)
{
	Rows *rows = rows_new("wwtdfwwww");
	uint32_t *unused = scratch_allocate(range, sizeof(uint32_t));
	uint32_t left = range;

	for (uint32_t key = 0; key < range; key++)
		unused[key] = key;
	while (rows->count < count)
		if (keys == KEYS_REPEATED || keys == KEYS_WITH_NULLS)
			add_generated_row(rows, random_below(range),
							  keys == KEYS_WITH_NULLS && random_below(6) == 0);
		else if (keys == KEYS_ONE_HOT && rows->count % 2 == 0)
			add_generated_row(rows, 0, false);
		else
		{
			uint32_t pick = random_below(left--);

			add_generated_row(rows, unused[pick], false);
			unused[pick] = unused[left];
		}
	return rows;
}

static int
key_count(const Depth *depth)
{
	return depth->key == KEY_NONE ? 0 : depth->key == KEY_QUOTIENT ? 2 : 1;
}

static bool
is_shown(const Depth *depth)
{
	return !depth->hidden && depth->join != JOIN_KIND_SEMI && depth->join != JOIN_KIND_ANTI;
}

static bool
weights_ascend(Cell outer, Cell inner)
{
	return !outer.is_null && !inner.is_null && outer.number <= inner.number;
}

static bool
answer_condition(const Cell *question, Cell *results)
{
	results[0] = NUMBER(weights_ascend(question[0], question[1]));
	return true;
}

static bool
answer_key(const Cell *question, Cell *results)
{
	results[0] = question[0];
	return true;
}

/* An inner side keeps all its columns, after its keys. */
static ColumnId
chain_column(const Chain *chain, int relation, int column)
{
	ColumnId id = column_of(chain->source, relation, column);

	if (relation != SOURCE_RELATION)
		id.column += key_count(&chain->depths[relation - 1]);
	return id;
}

static void
plan_build(Plan *plan, const Depth *depth)
{
	plan->radix_rows |= depth->partitioned;
	if (depth->filtered)
		plan_step(plan, (StepSpec){.kind = STAGE_RANGE,
								   .column = column_of(depth->inner, 0, COLUMN_WEIGHT),
								   .low = INT64_MIN,
								   .high = FILTERED_WEIGHTS - 1});
	for (int key = 0; key < key_count(depth); key++)
	{
		plan_load(plan, key, column_of(depth->inner, 0, depth->key + key));
		plan_output(plan, in_register(key, depth->inner->kinds[depth->key + key]));
	}
	for (uint32_t column = 0; column < depth->inner->width; column++)
		plan_output(plan, column_of(depth->inner, 0, column));
	plan_inner_side(plan, depth->inner, key_count(depth));
}

static void
plan_condition(Plan *plan, Decider decider, ColumnId outer, ColumnId inner)
{
	plan_load(plan, 0, outer);
	plan_load(plan, 1, inner);
	if (decider == BY_BOTH)
	{
		/* x / x is 1, and undecided where x is 0. */
		plan_load(plan, 2, inner);
		plan_op(plan, OP_DIVIDE, VALUE_WORD, 2, 2);
		plan_op(plan, OP_MULTIPLY, VALUE_WORD, 1, 2);
	}
	plan_op(plan, OP_COMPARE, VALUE_WORD, 0, 1)->flag = ORDER_LESS | ORDER_EQUAL;
	if (decider == BY_DEVICE)
		return;
	if (decider == BY_HOST)
		plan_undecided(plan, 0);
	plan_question(plan, outer);
	plan_question(plan, inner);
	plan_answerer(plan, answer_condition, "w");
}

static void
plan_depth(Plan *plan, Chain *chain, int relation)
{
	Depth *depth = &chain->depths[relation - 1];
	StepSpec lookup = {.kind = STAGE_LOOKUP,
					   .join = depth->join,
					   .relation = relation,
					   .result_count = key_count(depth),
					   .inner = relation - 1};

	for (int key = 0; key < key_count(depth); key++)
		plan_load(plan, key, chain_column(chain, depth->outer, depth->key + key));
	if (depth->host_computes_key)
	{
		plan_undecided(plan, 0);
		plan_question(plan, chain_column(chain, depth->outer, depth->key));
		plan_answerer(plan, answer_key, "w");
	}
	else if (key_count(depth) == 1)
	{
		lookup.on_column = true;
		lookup.column = chain_column(chain, depth->outer, depth->key);
	}
	depth->lookup_step = plan_step(plan, lookup);
	if (depth->condition != NOBODY)
		plan_condition(plan, depth->condition, chain_column(chain, depth->outer, COLUMN_WEIGHT),
					   chain_column(chain, relation, COLUMN_WEIGHT));
	plan_step(plan, (StepSpec){.kind = STAGE_MATCH,
							   .join = depth->join,
							   .relation = relation,
							   .result_count = depth->condition != NOBODY});
}

Plan *
chain_plan(Chain *chain)
{
	Plan *plan = plan_new();

	for (int at = 0; at < chain->depth_count; at++)
		plan_build(plan, &chain->depths[at]);
	for (int relation = 1; relation <= chain->depth_count; relation++)
		plan_depth(plan, chain, relation);
	for (int relation = 0; relation <= chain->depth_count; relation++)
		if (relation == SOURCE_RELATION || is_shown(&chain->depths[relation - 1]))
			plan_output(plan, chain_column(chain, relation, COLUMN_ID));
	plan_output(plan, chain_column(chain, SOURCE_RELATION, KEY_TEXT));
	plan_result(plan, chain->source, 0);
	return plan;
}

static bool
takes_part(const Depth *depth, const Cell *inner)
{
	return !depth->filtered ||
		   (!inner[COLUMN_WEIGHT].is_null && inner[COLUMN_WEIGHT].number < FILTERED_WEIGHTS);
}

/* The outer row is NULL if it was null-extended. */
static bool
rows_join(const Depth *depth, const Cell *outer, const Cell *inner)
{
	if (depth->key != KEY_NONE &&
		(outer == NULL || outer[KEY_DENSE].number != inner[KEY_DENSE].number ||
		 outer[KEY_DENSE].is_null || inner[KEY_DENSE].is_null))
		return false;
	return takes_part(depth, inner) &&
		   (depth->condition == NOBODY ||
			(outer != NULL && weights_ascend(outer[COLUMN_WEIGHT], inner[COLUMN_WEIGHT])));
}

static void
add_joined(Rows *joined, const Cell *earlier, Cell inner)
{
	Cell ids[MAX_DEPTHS + 1];

	for (uint32_t relation = 0; relation + 1 < joined->width; relation++)
		ids[relation] = earlier != NULL ? earlier[relation] : NULL_CELL;
	ids[joined->width - 1] = inner;
	rows_add(joined, ids);
}

static Rows *
rows_of_words(int count, const char *then)
{
	return rows_new(
		scratch_format("%s%s", (char *) memset(scratch_allocate(count + 1, 1), 'w', count), then));
}

/* A joined row is an id for each relation so far. */
static Rows *
join_next(const Chain *chain, const Rows *earlier)
{
	const Depth *depth = &chain->depths[earlier->width - 1];
	const Rows *outers = depth->outer == 0 ? chain->source : chain->depths[depth->outer - 1].inner;
	JoinKind join = depth->join;
	Rows *joined = rows_of_words(earlier->width + 1, "");
	bool *inner_matched = scratch_allocate(depth->inner->count, sizeof(bool));

	for (uint32_t row = 0; row < earlier->count; row++)
	{
		const Cell *ids = row_at(earlier, row);
		const Cell *outer =
			ids[depth->outer].is_null ? NULL : row_at(outers, ids[depth->outer].number);
		bool matched = false;

		for (uint32_t inner = 0; inner < depth->inner->count; inner++)
			if (rows_join(depth, outer, row_at(depth->inner, inner)))
			{
				matched = inner_matched[inner] = true;
				if (join < JOIN_KIND_SEMI)
					add_joined(joined, ids, NUMBER(inner));
			}
		if (matched ? join == JOIN_KIND_SEMI
					: join == JOIN_KIND_LEFT || join == JOIN_KIND_FULL || join == JOIN_KIND_ANTI)
			add_joined(joined, ids, NULL_CELL);
	}
	if (join == JOIN_KIND_RIGHT || join == JOIN_KIND_FULL || join >= JOIN_KIND_RIGHT_SEMI)
		for (uint32_t inner = 0; inner < depth->inner->count; inner++)
			if (inner_matched[inner] == (join == JOIN_KIND_RIGHT_SEMI) &&
				takes_part(depth, row_at(depth->inner, inner)))
				add_joined(joined, NULL, NUMBER(inner));
	return joined;
}

Rows *
chain_reference(const Chain *chain)
{
	Rows *joined = rows_new("w");
	int shown[MAX_DEPTHS + 1] = {SOURCE_RELATION};
	int shown_count = 1;
	Rows *result;

	for (uint32_t row = 0; row < chain->source->count; row++)
		ADD_ROW(joined, NUMBER(row));
	for (int at = 0; at < chain->depth_count; at++)
	{
		joined = join_next(chain, joined);
		if (is_shown(&chain->depths[at]))
			shown[shown_count++] = at + 1;
	}
	result = rows_of_words(shown_count, "t");
	for (uint32_t row = 0; row < joined->count; row++)
	{
		const Cell *ids = row_at(joined, row);
		Cell cells[MOST_COLUMNS];

		for (int at = 0; at < shown_count; at++)
			cells[at] = ids[shown[at]];
		cells[shown_count] =
			ids[0].is_null ? NULL_CELL : row_at(chain->source, ids[0].number)[KEY_TEXT];
		rows_add(result, cells);
	}
	return result;
}

Execution
check_chain(const Chain *chain, const Plan *plan)
{
	Execution execution = execute(plan);

	CHECK_SAME_ROWS(execution.rows, chain_reference(chain));
	return execution;
}

StepReport
check_one_depth(const Rows *source, Depth depth)
{
	Chain chain = {.source = source, .depth_count = 1};
	Execution execution;
	StepReport report;

	chain.depths[0] = depth;
	describe_case("join %d, key %d, condition %d, %u by %u rows", depth.join, depth.key,
				  depth.condition, source->count, depth.inner->count);
	execution = check_chain(&chain, chain_plan(&chain));
	report = execution.steps[chain.depths[0].lookup_step];
	CHECK_EQUAL(report.rows_in, source->count);
	CHECK_EQUAL(report.rows_out, execution.rows->count);
	return report;
}

static Depth
random_depth(const Chain *chain, uint32_t range)
{
	Depth depth = {.join = random_below(JOIN_KIND_RIGHT_ANTI + 1),
				   .key = random_below(2) == 0 ? KEY_DENSE : random_below(KEY_QUOTIENT + 1),
				   .condition = random_below(2) == 0 ? NOBODY : random_below(BY_BOTH + 1),
				   .hidden = random_below(3) == 0,
				   .filtered = random_below(3) == 0};

	do
		depth.outer = (int) random_below(chain->depth_count + 1);
	while (depth.outer > 0 && join_tests_existence(chain->depths[depth.outer - 1].join));
	depth.host_computes_key = depth.key == KEY_DENSE && random_below(4) == 0;
	if (random_below(12) == 0 && !depth.host_computes_key)
		depth.key = KEY_NONE;
	depth.inner =
		generate_table(depth.key == KEY_NONE ? random_below(4) : range - random_below(range / 4),
					   range, random_below(KEYS_WITH_NULLS + 1));
	return depth;
}

Chain
random_chain(uint32_t range)
{
	int depths = 2 + (int) random_below(6);
	Chain chain = {.source = generate_table(random_below(scaled(3000)), range, KEYS_WITH_NULLS)};

	for (; chain.depth_count < depths; chain.depth_count++)
		chain.depths[chain.depth_count] = random_depth(&chain, range);
	return chain;
}
