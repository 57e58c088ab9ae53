/*
 * Fetches a column for the rows of a tile.
 */
#ifndef GPUJOIN_COLUMN_H
#define GPUJOIN_COLUMN_H

#include "warp.h"

INLINE const KdsColumn *
column_find(const Warp *warp, ColumnId ref)
{
	if (ref.relation == SOURCE_RELATION)
		return warp->source + ref.column;
	return warp->pipeline->relations[ref.relation] + ref.column;
}

/* Row 0 stands in for NO_ROW; every relation has storage for it. */
INLINE uint32_t
row_or_first(uint32_t row)
{
	return row == NO_ROW ? 0 : row;
}

INLINE void
column_read_width(TileRows rows, const void *values, uint32_t width, uint64_t base, int64_t *words)
{
	if (rows.numbers == NULL)
		FOR_ITEMS_APART(i, rows.count)
			words[i] = (int64_t) (base + (WORTH_READING(rows.live[i])
											  ? kds_stored(values, width, item_row(rows.first, i))
											  : 0));
	else
		FOR_ITEMS_APART(i, rows.count)
			words[i] =
				(int64_t) (base + (WORTH_READING(rows.live[i])
									   ? kds_stored(values, width, row_or_first(rows.numbers[i]))
									   : 0));
}

/* Reads base + what is stored, for a width of at most 8. */
INLINE void
column_read_words(TileRows rows, const KdsColumn *column, int64_t base, int64_t *words)
{
	const void *values = column->values;
	uint32_t width = column->width;

	if (rows.numbers == NULL && rows.ahead > 0)
		tile_prefetch(values, width, rows.first + rows.ahead, rows.count);
	if (width == 4)
		column_read_width(rows, values, 4, base, words);
	else if (width == 2)
		column_read_width(rows, values, 2, base, words);
	else if (width == 1)
		column_read_width(rows, values, 1, base, words);
	else if (width == 8)
		column_read_width(rows, values, 8, base, words);
	else
		column_read_width(rows, values, 0, base, words);
}

/* Flags the live items that have a value in the column with this null map. */
INLINE void
column_read_present(TileRows rows, const uint8_t *nulls, uint8_t *present)
{
	if (nulls != NULL && rows.numbers == NULL)
		FOR_ITEMS_APART(i, rows.count)
			present[i] = WORTH_READING(rows.live[i])
							 ? rows.live[i] & (READ_ONLY(nulls + item_row(rows.first, i)) == 0)
							 : 0;
	else if (nulls != NULL)
		FOR_ITEMS(i, rows.count)
			present[i] = rows.live[i] && rows.numbers[i] != NO_ROW &&
						 READ_ONLY(nulls + rows.numbers[i]) == 0;
	else if (rows.numbers != NULL)
		FOR_ITEMS_APART(i, rows.count)
			present[i] = rows.live[i] & (rows.numbers[i] != NO_ROW);
	else
		FOR_ITEMS_APART(i, rows.count)
			present[i] = rows.live[i];
}

/* Loads a register. Items that are not live read as NULL, so nothing follows their addresses. */
OUTLINE void
column_load(const Warp *warp, ColumnId ref, uint8_t value_state, Vector *vector)
{
	const KdsColumn *column = column_find(warp, ref);
	const uint32_t *entries = column->entries;
	int64_t base = column->base;
	TileRows rows = warp_rows(warp, ref.relation);
	FLAG_ARRAY uint8_t present[ITEMS];

	column_read_present(rows, column->nulls, present);
	if (column->width == sizeof(Value))
	{
		FOR_ITEMS(i, rows.count)
			if (present[i])
				vector_set(vector, VALUE_DECIMAL, i,
						   ((const Value *) column->values)[tile_row(rows, i)]);
	}
	else
	{
		ITEM_ARRAY int64_t words[ITEMS];

		column_read_words(rows, column, entries != NULL ? 0 : base, words);
		if (entries != NULL)
			FOR_ITEMS_APART(i, rows.count)
				words[i] = base + READ_ONLY(entries + words[i]);
		FOR_ITEMS_APART(i, rows.count)
			vector->low[i] = words[i];
		if (ref.kind == VALUE_DECIMAL)
			FOR_ITEMS_APART(i, rows.count)
				vector->high[i] = words[i] >> 63;
	}
	FOR_ITEMS_APART(i, rows.count)
		vector->state[i] = present[i] ? value_state : STATE_NULL;
}

/* The register that holds a value, loading it into the scratch register if it is a column. */
INLINE const Vector *
column_fetch(Warp *warp, ColumnId ref)
{
	if (ref.relation == IN_REGISTER)
		return &warp->registers[ref.column];
	column_load(warp, ref, 0, &warp->scratch);
	return &warp->scratch;
}

#endif
