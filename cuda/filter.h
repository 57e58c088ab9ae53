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

/* Without numbers, the rows are a whole span. */
INLINE void
filter_width(const ColumnFilter *filter, uint32_t width, bool numbered, TileRows rows,
			 uint8_t *live)
{
	ITEM_ARRAY uint32_t bits[SPAN_ITEMS];

	FOR_SPAN(i, numbered ? 1 : SPAN_TILES, rows.count)
	{
		size_t row = numbered ? row_or_first(rows.numbers[i]) : item_row(rows.first, i);
		uint64_t stored = WORTH_READING(live[i]) ? kds_word(filter->values, width, row) : 0;
		uint64_t offset = stored - filter->first;

		live[i] &=
			width < 8 ? (uint32_t) offset <= (uint32_t) filter->span : offset <= filter->span;
		bits[i] = (uint32_t) offset + filter->first_bit;
	}
	if (filter->bitmap == NULL)
		return;
	FOR_SPAN(i, numbered ? 1 : SPAN_TILES, rows.count)
	{
		uint32_t word = READ_ONLY(filter->bitmap + (int32_t) (live[i] ? bits[i] / 32 : 0));

		live[i] &= word >> (bits[i] % 32);
	}
}

/* Leaves live the rows whose value lies in the range and, for a key filter, in the bitmap. */
INLINE void
filter_values(const ColumnFilter *filter, bool numbered, TileRows rows, uint8_t *live)
{
	switch (filter->width)
	{
		SPECIALISED(0, filter_width(filter, known, numbered, rows, live))
		SPECIALISED(1, filter_width(filter, known, numbered, rows, live))
		SPECIALISED(2, filter_width(filter, known, numbered, rows, live))
		SPECIALISED(4, filter_width(filter, known, numbered, rows, live))
		SPECIALISED(8, filter_width(filter, known, numbered, rows, live))
		SPECIALISED(sizeof(Value), filter_width(filter, known, numbered, rows, live))
		default:
			FOR_SPAN(i, numbered ? 1 : SPAN_TILES, rows.count)
				live[i] = false;
	}
}

INLINE void
filter_span(ColumnFilter filter, TileRows rows, uint8_t *live)
{
	/* A span of several tiles has enough loads in flight. */
	if (SPAN_TILES == 1 && rows.ahead > 0 && filter.width != NOTHING_PASSES)
		tile_prefetch(filter.values, filter.width, rows.first + rows.ahead, rows.count);
	if (filter.nulls != NULL)
		FOR_SPAN(i, SPAN_TILES, rows.count)
			live[i] &=
				!WORTH_READING(live[i]) || READ_ONLY(filter.nulls + item_row(rows.first, i)) == 0;
	filter_values(&filter, false, rows, live);
}

CALLED_ONCE void
stage_filter_column(Warp *warp, const Stage *stage)
{
	ColumnFilter filter = filter_prepare(stage, column_find(warp, stage->column));
	TileRows rows = {warp->count, 0, 0, warp->slots[stage->column.relation], warp->live};
	FLAG_ARRAY uint8_t live[ITEMS];

	column_read_present(rows, filter.nulls, live);
	filter_values(&filter, true, rows, live);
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
