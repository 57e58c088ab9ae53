/*
 * What a warp does with a join table: looks up a tile's keys, marks rows, and deletes keys.
 */
#ifndef GPUJOIN_TABLE_H
#define GPUJOIN_TABLE_H

#include "column.h"
#include "slots.h"

INLINE Key
register_key(const Warp *warp, int i)
{
	Key key = {warp->registers, NULL, NULL, (uint32_t) i};

	return key;
}

/* Codes the keys in the first registers. Those that the Bloom words rule out get NO_KEY. */
INLINE void
table_code_tile(const JoinTable *table, const Warp *warp, uint32_t *codes)
{
	const Vector *key = warp->registers;

	if (table_has_word_key(table))
		FOR_ITEMS_APART(i, warp->count)
			codes[i] =
				warp->live[i] & vector_has_value(key, i) ? word_code(table, key->low[i]) : NO_KEY;
	else
		FOR_ITEMS(i, warp->count)
			codes[i] = warp->live[i] ? key_code(table, register_key(warp, i)) : NO_KEY;
	if (table->bloom != NULL)
		FOR_ITEMS_APART(i, warp->count)
			codes[i] =
				bloom_bits(codes[i]) & ~READ_ONLY(bloom_word(table, codes[i])) ? NO_KEY : codes[i];
}

/* Every item's home is read before any is examined, so that the misses overlap. */
INLINE void
table_probe_hashed(const JoinTable *table, const Warp *warp, const uint32_t *codes, uint32_t *rows)
{
	ITEM_ARRAY uint64_t homes[ITEMS];

	FOR_ITEMS(i, warp->count)
		homes[i] = codes[i] != NO_KEY
					   ? READ_PLAIN(code_slots(table, codes[i]) + code_home(table, codes[i]))
					   : 0;
	if (table_prefetches_strings(table))
		FOR_ITEMS(i, warp->count)
			slots_prefetch(table, code_slots(table, codes[i]), codes[i], register_key(warp, i));
	FOR_ITEMS(i, warp->count)
		rows[i] = slots_look_up(table, code_slots(table, codes[i]), codes[i], homes[i],
								register_key(warp, i));
}

INLINE void
table_probe_direct(const JoinTable *table, const Warp *warp, uint32_t *rows)
{
	const Vector *key = warp->registers;
	const uint32_t *index = table->index;
	uint64_t low = table->low;
	uint64_t range = table->range;

	FOR_ITEMS_APART(i, warp->count)
	{
		uint64_t offset = (uint64_t) key->low[i] - low;
		bool inside = warp->live[i] & vector_has_value(key, i) & (offset < range);
		uint32_t owner = READ_ONLY(index + (inside ? offset : 0));

		rows[i] = inside ? owner - 1 : NO_ROW;
	}
}

INLINE bool
row_is_marked(const uint32_t *matched, uint32_t row)
{
	return READ_CACHED(uint32_t, matched + row / 32) >> (row % 32) & 1;
}

/* Marks a row, and returns whether it was this call that did. */
INLINE bool
row_claim(uint32_t *matched, uint32_t row)
{
	uint32_t bit = (uint32_t) 1 << (row % 32);

	return !row_is_marked(matched, row) && (atomic_or32(matched + row / 32, bit) & bit) == 0;
}

/* The first row with an inner row's key. Sets the key's slot, if the table has slots. */
INLINE uint32_t
table_first_row(const JoinTable *table, uint32_t row, uint64_t **slot)
{
	Key key = table_key(table, row);
	uint32_t code;
	uint32_t place;
	uint64_t found;

	*slot = NULL;
	if (table->kind == TABLE_DIRECT)
		return table->index[direct_offset(table, row)] - 1;
	code = key_code(table, key);
	*slot = code_slots(table, code);
	found = slots_find(table, *slot, code, READ_PLAIN(*slot + code_home(table, code)), key, &place);
	*slot += place;
	return slot_row(found);
}

/* For a table that counts claims. It serves where no key is deleted. */
INLINE bool
key_is_used_up(const JoinTable *table, uint32_t first)
{
	return READ_FRESH(uint32_t, table->claims + first) > READ_ONLY(table->repeats + first);
}

OUTLINE bool
table_row_is_used_up(const JoinTable *table, uint32_t row)
{
	uint64_t *slot;

	return key_is_used_up(table, table_first_row(table, row, &slot));
}

/* Counts claims on rows with this row's key, and deletes the key after the last. */
OUTLINE void
table_count_claims(const JoinTable *table, uint32_t row, uint32_t claims)
{
	uint64_t *slot;
	uint32_t first = table_first_row(table, row, &slot);
	bool is_last = table->claims == NULL ||
				   atomic_add32(table->claims + first, claims) + claims > table->repeats[first];

	if (is_last && table->deletes)
		WRITE_SHARED(uint64_t, slot, READ_PLAIN(slot) | SLOT_DELETED);
}

#endif
