#include "grouping.h"

enum
{
	TOTAL_ROWS,
	TOTAL_NULLS,
	TOTAL_SUM,
	TOTAL_MIN,
	TOTAL_MAX,
	TOTAL_WIDE
};

Plan *
grouping_plan(const Rows *source, int key, int key_count)
{
	Plan *plan = plan_new();
	int weight = key_count;
	int sparse = key_count + 1;

	for (int at = 0; at < key_count; at++)
	{
		plan_load(plan, at, column_of(source, 0, key + at));
		plan_output(plan, in_register(at, source->kinds[key + at]));
	}
	plan_load(plan, weight, column_of(source, 0, COLUMN_WEIGHT));
	plan_load(plan, sparse, column_of(source, 0, KEY_SPARSE));
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_accumulator(plan, ACCUMULATE_NULLS, VALUE_WORD, weight);
	plan_accumulator(plan, ACCUMULATE_SUM, VALUE_WORD, weight);
	plan_accumulator(plan, ACCUMULATE_MIN, VALUE_WORD, weight);
	plan_accumulator(plan, ACCUMULATE_MAX, VALUE_WORD, weight);
	plan_accumulator(plan, ACCUMULATE_SUM_WIDE, VALUE_WORD, sparse);
	plan_groups(plan, source, key_count, key_count + 2);
	return plan;
}

static Cell *
start_group(Rows *groups, const Cell *keys, int key_count)
{
	Cell cells[MOST_COLUMNS] = {0};

	for (int at = 0; at < key_count; at++)
		cells[at] = keys[at];
	rows_add(groups, cells);
	return row_at(groups, groups->count - 1) + key_count;
}

static void
keep_greater(Cell *total, int64_t encoded)
{
	if ((uint64_t) encoded > (uint64_t) total->number)
		total->number = encoded;
}

static void
add_to_totals(Cell *totals, Cell weight, Cell sparse)
{
	totals[TOTAL_ROWS].number++;
	totals[TOTAL_NULLS].number += weight.is_null;
	totals[TOTAL_WIDE].number += sparse.number;
	if (weight.is_null)
		return;
	totals[TOTAL_SUM].number += weight.number;
	keep_greater(&totals[TOTAL_MIN], (int64_t) weight.number ^ INT64_MAX);
	keep_greater(&totals[TOTAL_MAX], (int64_t) weight.number ^ INT64_MIN);
}

Rows *
grouping_reference(const Rows *source, int key, int key_count)
{
	char kinds[MOST_COLUMNS] = {0};
	Rows *sorted;
	Rows *groups;
	Cell *totals;

	for (int at = 0; at < key_count; at++)
		kinds[at] = kind_letter(source->kinds[key + at]);
	sorted = rows_new(scratch_format("%sww", kinds));
	groups = rows_new(scratch_format("%swwwwwd", kinds));
	for (uint32_t row = 0; row < source->count; row++)
	{
		Cell cells[MOST_COLUMNS];

		memcpy(cells, row_at(source, row) + key, key_count * sizeof(Cell));
		cells[key_count] = row_at(source, row)[COLUMN_WEIGHT];
		cells[key_count + 1] = row_at(source, row)[KEY_SPARSE];
		rows_add(sorted, cells);
	}
	rows_sort(sorted);
	totals = key_count == 0 ? start_group(groups, NULL, 0) : NULL;
	for (uint32_t row = 0; row < sorted->count; row++)
	{
		const Cell *cells = row_at(sorted, row);
		bool is_new = totals == NULL;

		for (int at = 0; !is_new && at < key_count; at++)
			is_new = cell_compare(cells[at], totals[at - key_count]) != 0;
		if (is_new)
			totals = start_group(groups, cells, key_count);
		add_to_totals(totals, cells[key_count], cells[key_count + 1]);
	}
	return groups;
}

Rows *
with_wide_total(const Rows *result)
{
	uint32_t low = result->width - 2;
	char kinds[MOST_COLUMNS] = {0};
	Rows *joined;

	for (uint32_t column = 0; column < low; column++)
		kinds[column] = kind_letter(result->kinds[column]);
	joined = rows_new(scratch_format("%sd", kinds));
	for (uint32_t row = 0; row < result->count; row++)
	{
		rows_add(joined, row_at(result, row));
		row_at(joined, row)[low].number += row_at(result, row)[low + 1].number * ((Wide) 1 << 64);
	}
	return joined;
}

Execution
check_grouping(const Plan *plan, int key, int key_count)
{
	Execution execution = execute(plan);

	CHECK_SAME_ROWS(with_wide_total(execution.rows),
					grouping_reference(plan->sources[0], key, key_count));
	return execution;
}
