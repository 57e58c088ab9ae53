/*
 * The stages that only remove rows.
 */
#ifndef GPUJOIN_FILTER_H
#define GPUJOIN_FILTER_H

#include "verdict.h"

/* In place of a width. */
#define NOTHING_PASSES 32

/* Restates a stage's bounds in terms of what a column stores, so that no row has to be decoded. */
INLINE ColumnFilter
filter_prepare(const Stage *stage, const KdsColumn *column)
{
	int64_t base = column->base;
	int64_t low = column->width < 8 ? GREATER(stage->low, base) : stage->low;
	uint64_t first = (uint64_t) low - (uint64_t) base;
	ColumnFilter filter = {column->values,
						   column->nulls,
						   stage->table.bitmap,
						   first,
						   (uint64_t) stage->high - (uint64_t) low,
						   (uint32_t) ((uint64_t) low - (uint64_t) stage->low),
						   column->width};

	if (low > stage->high || (column->width < 8 && first > UINT32_MAX))
		filter.width = NOTHING_PASSES;
	else if (column->width < 8)
		filter.span = LESSER(filter.span, UINT32_MAX - first);
	return filter;
}

INLINE void
filter_width(const ColumnFilter *filter, uint32_t width, bool counts_up, TileRows rows,
			 uint8_t *passed)
{
	ITEM_ARRAY uint32_t bits[ITEMS];

	FOR_ITEMS_APART(i, rows.count)
	{
		size_t row =
			counts_up ? (size_t) rows.first + ITEM_INDEX(i) : row_or_first(rows.numbers[i]);
		uint64_t offset =
			(WORTH_READING(passed[i]) ? kds_word(filter->values, width, row) : 0) - filter->first;

		passed[i] &=
			width < 8 ? (uint32_t) offset <= (uint32_t) filter->span : offset <= filter->span;
		bits[i] = passed[i] ? (uint32_t) offset + filter->first_bit : 0;
	}
	if (filter->bitmap != NULL)
		FOR_ITEMS_APART(i, rows.count)
			passed[i] &= READ_ONLY(filter->bitmap + (int32_t) (bits[i] / 32)) >> (bits[i] % 32);
}

/* Leaves live the rows whose column lies in the range and, for a key filter, in the bitmap. */
INLINE void
filter_column(ColumnFilter filter, bool counts_up, TileRows rows, uint8_t *live)
{
	column_read_present(rows, filter.nulls, live);
	if (counts_up && rows.ahead > 0 && filter.width != NOTHING_PASSES)
		tile_prefetch(filter.values, filter.width, rows.first + rows.ahead, rows.count);
	switch (filter.width)
	{
		SPECIALISED(0, filter_width(&filter, known, counts_up, rows, live))
		SPECIALISED(1, filter_width(&filter, known, counts_up, rows, live))
		SPECIALISED(2, filter_width(&filter, known, counts_up, rows, live))
		SPECIALISED(4, filter_width(&filter, known, counts_up, rows, live))
		SPECIALISED(8, filter_width(&filter, known, counts_up, rows, live))
		SPECIALISED(sizeof(Value), filter_width(&filter, known, counts_up, rows, live))
		default:
			FOR_ITEMS(i, rows.count)
				live[i] = false;
	}
}

CALLED_ONCE void
stage_filter_column(Warp *warp, const Stage *stage)
{
	TileRows rows = warp_rows(warp, stage->column.relation);
	FLAG_ARRAY uint8_t live[ITEMS];

	rows.numbers = warp->slots[stage->column.relation];
	filter_column(filter_prepare(stage, column_find(warp, stage->column)), false, rows, live);
	FOR_ITEMS_APART(i, rows.count)
		warp->live[i] = live[i];
}

OUTLINE void
stage_filter(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];

	if (stage->memo != NULL && column_find(warp, stage->column)->entries != NULL)
	{
		stage_filter_by_entry(warp, index);
		return;
	}
	stage_evaluate(warp, index);
	FOR_ITEMS_APART(i, warp->count)
		warp->live[i] &= vector_is_true(warp->registers, i);
}

#endif
