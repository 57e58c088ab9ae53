/*
 * Finds the items of a tile whose grouping keys are the very same words, so that one of them can
 * search for their group and carry their sums. Only a core gains: a GPU's lanes all search at once.
 */
#ifndef GPUJOIN_TWINS_H
#define GPUJOIN_TWINS_H

#include "warp.h"

#define TWIN_SLOT_BITS 10
/* After a tile with too few twins, so many are not tried. */
#define TILES_WITHOUT_TWINS 31

typedef struct Twins
{
	ITEM_ARRAY int32_t eldest[ITEMS]; /* of each item; one that is not live is its own */
	FLAG_ARRAY uint8_t is_eldest[ITEMS];
	Selection elders;
} Twins;

INLINE int64_t
word_or_zero(const Vector *key, const int64_t *words, int i)
{
	return vector_has_value(key, i) ? words[i] : 0;
}

/* Gives each live item one that has the same hash. */
INLINE void
twins_guess(const GroupTable *table, const Warp *warp, int32_t *eldest)
{
	ITEM_ARRAY uint32_t slots[ITEMS];
	uint16_t owners[(1 << TWIN_SLOT_BITS) + 1];

	FOR_ITEMS_APART(i, warp->count)
		slots[i] = 0;
	for (const Vector *key = warp->registers; key < warp->registers + table->key_count; key++)
		FOR_ITEMS_APART(i, warp->count)
		{
			uint64_t word = (uint64_t) word_or_zero(key, key->low, i);

			slots[i] = (slots[i] + (uint32_t) (word ^ word >> 32) + key->state[i]) * 0x9e3779b1;
		}
	FOR_ITEMS_APART(i, warp->count)
		slots[i] = warp->live[i] ? slots[i] >> (32 - TWIN_SLOT_BITS) : 1 << TWIN_SLOT_BITS;
	FOR_ITEMS(i, warp->count)
		owners[slots[i]] = (uint16_t) i;
	FOR_ITEMS(i, warp->count)
		eldest[i] = warp->live[i] ? owners[slots[i]] : i;
}

INLINE void
twins_confirm(const Vector *key, const int64_t *words, int count, int32_t *eldest)
{
	ITEM_ARRAY int32_t missing[ITEMS];

	FOR_ITEMS_APART(i, count)
		missing[i] = !vector_has_value(key, i);
	FOR_ITEMS_APART(i, count)
	{
		int32_t other = eldest[i];
		bool same = (missing[i] == missing[other]) & (missing[i] | (words[i] == words[other]));

		eldest[i] = same ? other : i;
	}
}

/* Returns false if they are too few to be of use. */
OUTLINE bool
twins_find(const GroupTable *table, Warp *warp, Twins *twins)
{
	int live = 0;

	if (warp->tiles_without_twins > 0)
	{
		warp->tiles_without_twins--;
		return false;
	}
	twins_guess(table, warp, twins->eldest);
	for (int at = 0; at < table->key_count; at++)
	{
		const Vector *key = warp->registers + at;

		twins_confirm(key, key->low, warp->count, twins->eldest);
		if (table->outputs[at].from.kind == VALUE_DECIMAL)
			twins_confirm(key, key->high, warp->count, twins->eldest);
	}
	FOR_ITEMS_APART(i, warp->count)
	{
		twins->is_eldest[i] = warp->live[i] & (twins->eldest[i] == i);
		live += warp->live[i];
	}
	tile_select(&twins->elders, twins->is_eldest, warp->count);
	if (2 * twins->elders.count > live)
		warp->tiles_without_twins = TILES_WITHOUT_TWINS;
	return warp->tiles_without_twins == 0;
}

#endif
