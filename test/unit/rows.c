#include "rows.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIRST_CAPACITY 16

Rows *
rows_new(const char *kinds)
{
	Rows *rows = scratch_allocate(1, sizeof(Rows));

	CHECK(strlen(kinds) <= MOST_COLUMNS);
	for (; kinds[rows->width] != '\0'; rows->width++)
		while (kind_letter(rows->kinds[rows->width]) != kinds[rows->width])
			rows->kinds[rows->width]++;
	rows->capacity = FIRST_CAPACITY;
	rows->cells = scratch_allocate(rows->capacity, rows->width * sizeof(Cell));
	return rows;
}

void
rows_add(Rows *rows, const Cell *cells)
{
	size_t row_size = rows->width * sizeof(Cell);

	if (rows->count == rows->capacity)
	{
		rows->capacity *= 2;
		rows->cells =
			memcpy(scratch_allocate(rows->capacity, row_size), rows->cells, rows->count * row_size);
	}
	memcpy(row_at(rows, rows->count++), cells, row_size);
}

int
cell_compare(Cell a, Cell b)
{
	if (a.is_null || b.is_null)
		return b.is_null - a.is_null;
	if (a.text != NULL)
		return strcmp(a.text, b.text);
	return (a.number > b.number) - (a.number < b.number);
}

static int
row_compare(const void *a, const void *b, void *rows)
{
	int order = 0;

	for (uint32_t column = 0; order == 0 && column < ((const Rows *) rows)->width; column++)
		order = cell_compare(((const Cell *) a)[column], ((const Cell *) b)[column]);
	return order;
}

void
rows_sort(Rows *rows)
{
	qsort_r(rows->cells, rows->count, rows->width * sizeof(Cell), row_compare, rows);
}

static const char *
row_text(const Rows *rows, uint32_t row)
{
	const char *text = row < rows->count ? "" : " nothing";

	for (uint32_t column = 0; row < rows->count && column < rows->width; column++)
	{
		Cell cell = row_at(rows, row)[column];
		Value value = decimal_value(cell.number);

		if (cell.is_null || cell.text != NULL)
			text = scratch_format("%s %.40s", text, cell.is_null ? "NULL" : cell.text);
		else if (decimal_is_narrow(value))
			text = scratch_format("%s %" PRId64, text, value.low);
		else
			text = scratch_format("%s 0x%" PRIx64 "%016" PRIx64, text, value.high, value.low);
	}
	return text;
}

void
check_same_rows(const char *file, int line, Rows *got, Rows *wanted)
{
	check_equal(file, line, "the number of columns", got->width, wanted->width);
	rows_sort(got);
	rows_sort(wanted);
	for (uint32_t row = 0; row < GREATER(got->count, wanted->count); row++)
		if (row >= LESSER(got->count, wanted->count) ||
			row_compare(row_at(got, row), row_at(wanted, row), got) != 0)
			check_fail(file, line, "got %u rows, wanted %u; row %u is%s, not%s", got->count,
					   wanted->count, row, row_text(got, row), row_text(wanted, row));
}
