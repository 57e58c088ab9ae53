/*
 * The stages that only remove rows.
 */
#ifndef GPUJOIN_FILTER_H
#define GPUJOIN_FILTER_H

#include "verdict.h"

/* Flags rows whose column lies in [low, high] and, for a key filter, in the table's bitmap. */
INLINE void
filter_column(const Stage *stage, const KdsColumn *column, TileRows rows, uint8_t *passed)
{
	const uint32_t *bitmap = stage->table.bitmap;
	uint64_t low = stage->low;
	uint64_t span = (uint64_t) stage->high - low;
	ITEM_ARRAY int64_t words[ITEMS];
	FLAG_ARRAY uint8_t present[ITEMS];

	column_read_words(rows, column, column->base, words);
	column_read_present(rows, column, present);
	if (bitmap == NULL)
	{
		FOR_ITEMS_APART(i, rows.count)
			passed[i] = present[i] & ((uint64_t) words[i] - low <= span);
	}
	else
	{
		FOR_ITEMS_APART(i, rows.count)
		{
			uint64_t offset = (uint64_t) words[i] - low;
			bool inside = present[i] & (offset <= span);
			uint32_t bit = inside ? (uint32_t) offset : 0;

			passed[i] = inside & (READ_ONLY(bitmap + (int32_t) (bit / 32)) >> (bit % 32));
		}
	}
}

OUTLINE void
stage_filter_column(Warp *warp, const Stage *stage)
{
	filter_column(stage, column_find(warp, stage->column), warp_rows(warp, stage->column.relation),
				  warp->live);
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
