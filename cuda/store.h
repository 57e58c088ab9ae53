/*
 * Copies values of a tile's rows to a store. It takes as many rows as fit, which may be none.
 */
#ifndef GPUJOIN_STORE_H
#define GPUJOIN_STORE_H

#include "column.h"

INLINE uint64_t
bytes_footprint(const Vector *vector, int i)
{
	return (uint64_t) bytes_words(value_bytes(vector_value(vector, VALUE_BYTES, i))->size) * 8;
}

/* Reserves heap for each flagged row's strings, and clears the flags of rows that do not fit. */
INLINE void
store_reserve_heap(Warp *warp, const Store *store, uint8_t *flags, uint64_t *offsets)
{
	uint64_t lane_size = 0;
	uint64_t tile_size;
	uint64_t next;

	FOR_ITEMS(i, warp->count)
		offsets[i] = 0;
	for (int column = 0; column < store->column_count; column++)
		if (store->outputs[column].copied)
		{
			const Vector *vector = column_fetch(warp, store->outputs[column].from);

			FOR_ITEMS(i, warp->count)
				if (flags[i] && vector_has_value(vector, i))
					offsets[i] += bytes_footprint(vector, i);
		}
	FOR_ITEMS(i, warp->count)
		lane_size += offsets[i];
	next = warp_prefix_sum(lane_size, &tile_size);
	if (tile_size == 0)
		return;
	next += warp_reserve(store->heap.used, tile_size);
	FOR_ITEMS(i, warp->count)
	{
		uint64_t size = offsets[i];

		offsets[i] = next;
		next += size;
		flags[i] &= size == 0 || next <= store->heap.capacity;
	}
}

INLINE void
store_bound_key(const Store *store, const Vector *key, const Selection *selection)
{
	uint64_t low = 0;
	uint64_t high = 0;

	FOR_SELECTED(i, rank, selection)
		if (vector_has_value(key, i))
		{
			uint64_t biased = (uint64_t) key->low[i] ^ SIGN_BIT;

			low = GREATER(low, ~biased);
			high = GREATER(high, biased);
		}
	low = warp_max(low);
	high = warp_max(high);
	if (LANE == 0 && low > READ_CACHED(uint64_t, &store->status->key_low))
		atomic_max64(&store->status->key_low, low);
	if (LANE == 0 && high > READ_CACHED(uint64_t, &store->status->key_high))
		atomic_max64(&store->status->key_high, high);
}

/* Gives each flagged item its row in the store, or NO_ROW if there was no room. */
OUTLINE void
store_rows(Warp *warp, const Store *store, const uint8_t *flags, uint32_t *rows)
{
	FLAG_ARRAY uint8_t fits[ITEMS];
	ITEM_ARRAY uint64_t offsets[ITEMS];
	Selection selection;
	uint64_t first;

	FOR_ITEMS(i, warp->count)
	{
		fits[i] = flags[i];
		rows[i] = flags[i] ? NO_ROW : rows[i];
	}
	store_reserve_heap(warp, store, fits, offsets);
	tile_select(&selection, fits, warp->count);
	first = warp_reserve(&store->status->rows, selection.count);
	if (first + selection.count > store->capacity)
	{
		FOR_SELECTED(i, rank, &selection)
			fits[i] = first + rank < store->capacity;
		tile_select(&selection, fits, warp->count);
	}
	if (selection.count == 0)
		return;

	FOR_SELECTED(i, rank, &selection)
		rows[i] = (uint32_t) first + rank;
	for (int index = 0; index < store->column_count; index++)
	{
		Output output = store->outputs[index];
		KdsColumn column = store->columns[index];
		const Vector *vector = column_fetch(warp, output.from);
		bool any_null = false;

		FOR_SELECTED(i, rank, &selection)
		{
			bool is_null = !vector_has_value(vector, i);
			Value value = vector_value(vector, output.from.kind, i);

			if (output.copied && !is_null)
			{
				char *copy = store->heap.start + offsets[i];

				bytes_copy(copy, value_bytes(value));
				offsets[i] += bytes_footprint(vector, i);
				value.low = (int64_t) (uintptr_t) copy;
			}
			kds_put(&column, (uint32_t) first + rank, value, is_null);
			any_null |= is_null;
		}
		if (any_null)
			WRITE_SHARED(uint8_t, store->has_nulls + index, 1);
		if (index == 0 && store->bounds_key)
			store_bound_key(store, vector, &selection);
	}
}

INLINE void
drop_beyond_bound(Warp *warp, Bound bound)
{
	ColumnId column = warp->pipeline->store.outputs[bound.output].from;
	const Vector *key = column_fetch(warp, column);

	FOR_ITEMS_ROLLED(i, warp->count)
		if (warp->live[i] && vector_has_value(key, i))
			warp->live[i] =
				bound.outcomes >> (1 + value_compare(column.kind, vector_value(key, column.kind, i),
													 bound.value)) &
				1;
}

/* The store sink. Rows that find no room wait for the host to empty or enlarge the store. */
OUTLINE void
stage_store(Warp *warp, int stage)
{
	ITEM_ARRAY uint32_t rows[ITEMS];
	FLAG_ARRAY uint8_t waiting[ITEMS];

	if (warp->pipeline->bound.outcomes != 0)
		drop_beyond_bound(warp, warp->pipeline->bound);
	FOR_ITEMS(i, warp->count)
		rows[i] = 0;
	store_rows(warp, &warp->pipeline->store, warp->live, rows);
	FOR_ITEMS(i, warp->count)
	{
		waiting[i] = rows[i] == NO_ROW;
		warp->live[i] &= !waiting[i];
	}
	if (tile_any(waiting, warp->count))
		queue_defer(warp, stage, waiting);
}

#endif
