/*
 * Plain rows on the host: the inputs of tests, and the answers that they compare.
 */
#ifndef GPUJOIN_UNIT_ROWS_H
#define GPUJOIN_UNIT_ROWS_H

#include "check.h"
#include "value.h"

#define MOST_COLUMNS 40

typedef struct Cell
{
	Wide number; /* a word, a decimal, or the bits of a float */
	const char *text;
	bool is_null;
} Cell;

typedef struct Rows
{
	Cell *cells;
	uint32_t count;
	uint32_t capacity;
	uint32_t width;
	uint8_t kinds[MOST_COLUMNS];
} Rows;

#define NULL_CELL ((Cell){.is_null = true})
#define NUMBER(value) ((Cell){.number = (value)})
#define TEXT(value) ((Cell){.text = (value)})
#define ADD_ROW(rows, ...) rows_add(rows, (const Cell[]){__VA_ARGS__})
#define CHECK_SAME_ROWS(got, wanted) check_same_rows(__FILE__, __LINE__, got, wanted)

/* A letter for each column: w for a word, f for a float, d for a decimal, t for text. */
extern Rows *rows_new(const char *kinds);
extern void rows_add(Rows *rows, const Cell *cells);
/* NULL sorts first and equals NULL. */
extern int cell_compare(Cell a, Cell b);
/* In any order; it sorts both. */
extern void check_same_rows(const char *file, int line, Rows *got, Rows *wanted);
extern void rows_sort(Rows *rows);

static inline Cell *
row_at(const Rows *rows, uint32_t row)
{
	return rows->cells + (size_t) row * rows->width;
}

static inline char
kind_letter(int kind)
{
	return "wfdt"[kind];
}

#endif
