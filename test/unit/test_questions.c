/*
 * What the device cannot decide goes to the backend, and comes back as answers.
 */
#include "joins.h"

#define WEIGHT_LIMIT 4

TEST(questions_about_keys_and_conditions)
{
	const Rows *source = generate_table(scaled(1000), 60, KEYS_WITH_NULLS);
	const Rows *inner = generate_table(100, 70, KEYS_WITH_NULLS);

	for (JoinKind join = JOIN_KIND_INNER; join <= JOIN_KIND_RIGHT_ANTI; join++)
		for (Decider condition = BY_DEVICE; condition <= BY_BOTH; condition++)
		{
			Chain chain = {source,
						   1,
						   {{.inner = inner,
							 .join = join,
							 .condition = condition,
							 .host_computes_key = condition != BY_HOST}}};
			Plan *plan = chain_plan(&chain);

			describe_case("join %d, condition %d", join, condition);
			plan->result_buffer = 8192;
			CHECK(check_chain(&chain, plan).questions > 0);
		}
}

static bool
is_wanted(Cell text)
{
	return text.is_null || strlen(text.text) % 3 != 0;
}

static bool
raises(Cell text)
{
	return !text.is_null && strlen(text.text) == 7;
}

static bool
answer_about_text(const Cell *question, Cell *results)
{
	/* The range before this filter must have hidden that text. */
	CHECK(question->is_null || strcmp(question->text, "hidden") != 0);
	results[0] = NUMBER(is_wanted(*question));
	return !raises(*question);
}

/* Returns the number of questions. */
static uint32_t
check_text_filter(Rows *source, uint32_t chunk_rows, uint64_t result_buffer)
{
	ColumnId text = column_of(source, 0, KEY_TEXT);
	Plan *plan = plan_new();
	Rows *wanted = rows_new("w");
	Execution execution;

	for (uint32_t row = 0; row < source->count; row++)
	{
		Cell *cells = row_at(source, row);

		if (cells[COLUMN_WEIGHT].is_null || cells[COLUMN_WEIGHT].number > WEIGHT_LIMIT)
			cells[KEY_TEXT] = TEXT("hidden");
		else if (is_wanted(cells[KEY_TEXT]) && !raises(cells[KEY_TEXT]))
			ADD_ROW(wanted, cells[COLUMN_ID]);
	}
	plan_step(plan, (StepSpec){.kind = STAGE_RANGE,
							   .column = column_of(source, 0, COLUMN_WEIGHT),
							   .high = WEIGHT_LIMIT});
	plan_undecided(plan, 0);
	plan_question(plan, text);
	plan_answerer(plan, answer_about_text, "w");
	plan_step(
		plan,
		(StepSpec){.kind = STAGE_FILTER, .result_count = 1, .on_column = true, .column = text});
	plan_output(plan, column_of(source, 0, COLUMN_ID));
	plan_result(plan, source, 0);
	plan->chunk_rows = chunk_rows;
	plan->result_buffer = result_buffer;
	execution = execute(plan);
	CHECK_SAME_ROWS(execution.rows, wanted);
	return execution.questions;
}

TEST(questions_about_a_dictionary_come_once_an_entry)
{
	uint32_t entries = 40;
	uint32_t rows = scaled(30000);

	device.least_morsel_rows = device.tile_rows;
	CHECK(check_text_filter(generate_table(rows, entries, KEYS_WITH_NULLS), rows, 1 << 20) <=
		  entries + 1);
}

TEST(questions_about_text_with_and_without_dictionaries)
{
	const uint32_t ranges[] = {1, MOST_ENTRIES / 2, MOST_ENTRIES + 5, 3000};

	for (uint32_t at = 0; at < LENGTH(ranges); at++)
		CHECK(check_text_filter(generate_table(scaled(6000), ranges[at], KEYS_WITH_NULLS), 450,
								8192) > 0);
}

TEST(questions_about_entries_larger_than_the_buffer)
{
	Rows *source = generate_table(scaled(6000), 1, KEYS_REPEATED);
	const char *texts[12];

	for (uint32_t at = 0; at < LENGTH(texts); at++)
		texts[at] = scratch_format("%*u", (int) (at * 1000), at);
	for (uint32_t row = 0; row < source->count; row++)
		row_at(source, row)[KEY_TEXT] = TEXT(texts[random_below(LENGTH(texts))]);
	device.least_morsel_rows = device.tile_rows;
	CHECK(check_text_filter(source, 4000, 8192) > 0);
}

static Cell
group_name(Cell id)
{
	return id.number % 7 == 0 ? NULL_CELL : TEXT(scratch_format("group %d", (int) (id.number / 3)));
}

static bool
answer_with_name(const Cell *question, Cell *results)
{
	results[0] = group_name(*question);
	results[1] = NUMBER(question->number << 70);
	return true;
}

static Plan *
naming_plan(const Rows *source)
{
	Plan *plan = plan_new();

	plan_undecided(plan, 0);
	plan_undecided(plan, 1);
	plan_question(plan, column_of(source, 0, COLUMN_ID));
	plan_answerer(plan, answer_with_name, "td");
	plan_output(plan, in_register(0, VALUE_BYTES));
	plan_output(plan, in_register(1, VALUE_DECIMAL));
	plan->result_buffer = 8192;
	return plan;
}

/* The strings of an answer are freed by the next, so a sink must have copied them. */
TEST(questions_from_sinks_that_run_out_of_room)
{
	const Rows *source = generate_table(scaled(4000), 10, KEYS_REPEATED);
	Rows *rows = rows_new("td");
	Rows *groups = rows_new("tdw");
	Plan *plan = naming_plan(source);

	for (uint32_t row = 0; row < source->count; row++)
	{
		ADD_ROW(groups, group_name(NUMBER(row)), NUMBER((Wide) row << 70), NUMBER(1));
		rows_add(rows, row_at(groups, row));
	}
	plan_result(plan, source, 2);
	CHECK_SAME_ROWS(execute(plan).rows, rows);

	plan = naming_plan(source);
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_groups(plan, source, 2, 2);
	CHECK_SAME_ROWS(execute(plan).rows, groups);
}
