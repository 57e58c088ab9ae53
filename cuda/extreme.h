/*
 * Keeps the least or the greatest string of each group, in the last words of its record.
 *
 * Such a word is zero or the address of a string that never changes. A better string is copied to
 * the heap if it must be, and then swapped in; the one that it replaces is abandoned. Offering a
 * string twice changes nothing, so a row that finds the heap full can wait and start again.
 */
#ifndef GPUJOIN_EXTREME_H
#define GPUJOIN_EXTREME_H

#include "group.h"
#include "verdict.h"

/* Odd, and near a tile's golden section. In their own order, sorted rows would all be copied. */
#define SCATTERING_STRIDE 317

INLINE uint64_t *
extreme_word(const GroupTable *table, uint32_t group, int field)
{
	return group_record(table, group) + table->record_words - (table->output_count - field);
}

/* As bytes_compare, where another warp may just have written the second string. */
INLINE int
compare_with_recorded(const Bytes *bytes, const uint64_t *recorded)
{
	uint64_t head = read_written_once(recorded);
	Bytes other;
	uint32_t words;

	memcpy(&other, &head, sizeof(other));
	words = bytes_words(LESSER(bytes->size, other.size));
	for (uint32_t word = 1; word < words; word++)
	{
		uint64_t ours = ((const uint64_t *) bytes)[word];
		uint64_t theirs = read_written_once(recorded + word);

		if (ours != theirs)
		{
			int shift = lowest_bit(ours ^ theirs) / 8 * 8;

			return word_compare((uint8_t) (ours >> shift), (uint8_t) (theirs >> shift));
		}
	}
	return word_compare(bytes->size, other.size);
}

INLINE bool
extreme_is_beaten(Output output, uint64_t extreme, const Bytes *bytes)
{
	int order;

	if (extreme == 0)
		return true;
	order = compare_with_recorded(bytes, (const uint64_t *) (uintptr_t) extreme);
	return output.extreme == EXTREME_LEAST ? order < 0 : order > 0;
}

/* A swap fails only because a better string has come, so the loop ends. */
INLINE void
extreme_replace(Output output, uint64_t *extreme, const Bytes *lasting)
{
	uint64_t seen = READ_FRESH(uint64_t, extreme);

	while (extreme_is_beaten(output, seen, lasting))
	{
		uint64_t expected = seen;

		if ((seen = atomic_publish64_if(extreme, expected, (uintptr_t) lasting)) == expected)
			return;
	}
}

/* Returns false if the heap is full. It is reserved at once, so a row that gets any is done. */
INLINE bool
extremes_offer_row(const GroupTable *table, uint32_t group, const Vector *fields, int i)
{
	uint64_t beaten = 0;
	uint64_t size = 0;
	uint64_t offset = 0;

	for (int field = table->fixed_count; field < table->output_count; field++)
		if (vector_has_value(fields + field, i) &&
			extreme_is_beaten(table->outputs[field],
							  read_written_once(extreme_word(table, group, field)),
							  value_bytes(vector_value(fields + field, VALUE_BYTES, i))))
		{
			beaten |= (uint64_t) 1 << field;
			size += table->outputs[field].copied ? bytes_footprint(fields + field, i) : 0;
		}
	if (!heap_reserve(&table->heap, size, &offset))
		return false;
	for (; beaten != 0; beaten &= beaten - 1)
	{
		int field = lowest_bit(beaten);

		extreme_replace(table->outputs[field], extreme_word(table, group, field),
						value_bytes(field_keep(table, field, fields, i, &offset)));
	}
	return true;
}

/* The rows that stay live have been offered to all their group's extremes. */
OUTLINE void
extremes_keep(Warp *warp, int stage, const uint32_t *groups)
{
	const GroupTable *table = &warp->pipeline->groups;
	FLAG_ARRAY uint8_t waiting[ITEMS];

	FOR_ITEMS_ROLLED(step, ITEMS)
	{
		int i = step * SCATTERING_STRIDE % ITEMS;

		waiting[i] =
			ITEM_INDEX(i) < warp->count && warp->live[i] &&
			!extremes_offer_row(table, table->key_count > 0 ? groups[i] : 0, warp->registers, i);
	}
	if (tile_any(waiting, warp->count))
		rows_wait(warp, stage, waiting);
	if (tile_any(warp->live, warp->count) && !READ_CACHED(uint64_t, &table->status->took_extremes))
		WRITE_SHARED(uint64_t, &table->status->took_extremes, 1);
}

#endif
