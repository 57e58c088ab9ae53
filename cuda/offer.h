/*
 * Offers: how all warps share the candidates of a row whose key is very common.
 *
 * The warp that meets such a row writes it down and drops it. Once the batch's rows are used up,
 * the offers' candidates are the morsels. Then the offers that nothing matched go on as unmatched.
 */
#ifndef GPUJOIN_OFFER_H
#define GPUJOIN_OFFER_H

#include "warp.h"

#define OFFER_MORSEL_ROWS (OFFER_MORSEL_TILES * TILE)
#define MOST_CLAIMING_OFFERS 16
#define OFFER_MORSELS(word) ((word) & (((uint64_t) 1 << OFFER_COUNT_SHIFT) - 1))

/* Every item holds the same row. Returns whether its remaining candidates are now on offer. */
OUTLINE bool
offer_make(const Warp *warp, int stage)
{
	const Pipeline *pipeline = warp->pipeline;
	PipelineStatus *status = pipeline->status;
	SourceRange range = {warp->context.chunk, warp->slots[SLOT_CURSOR][0], warp->slots[SLOT_END][0],
						 0};
	uint32_t morsels = (range.end_row - range.first_row - 1) / OFFER_MORSEL_ROWS + 1;
	uint64_t added = (uint64_t) 1 << OFFER_COUNT_SHIFT | morsels;
	uint64_t before = warp_read_lane(READ_FRESH(uint64_t, &status->offers_tried), 0);
	uint64_t index = before >> OFFER_COUNT_SHIFT;

	/* Claims that wait for the offers' turn cannot spare the source's later rows their candidates.
	 */
	if (pipeline->stages[stage].table.claims != NULL && pipeline->stages[stage].result_count > 0 &&
		index >= MOST_CLAIMING_OFFERS)
		return false;
	/* The fuller the list, the more a row must have, which keeps room for the very largest. */
	if (index >= MOST_OFFERS || morsels <= 2u << (index * 12 / MOST_OFFERS))
		return false;
	before = warp_reserve(&status->offers_tried, added);
	index = before >> OFFER_COUNT_SHIFT;
	if (index >= MOST_OFFERS || OFFER_MORSELS(before + added) > INT32_MAX)
		return false;
	if (LANE == 0)
	{
		Offer *offer = pipeline->new_offers.offers + index;

		range.first_morsel = (uint32_t) OFFER_MORSELS(before);
		pipeline->new_offers.ranges[index] = range;
		offer->stage = (uint32_t) stage;
		offer->matched = warp->slots[SLOT_MATCHED][0];
		for (uint64_t slots = pipeline->stages[stage].carried; slots != 0; slots &= slots - 1)
			offer->slots[lowest_bit(slots)] = warp->slots[lowest_bit(slots)][0];
		atomic_max64(&status->offers_made, before + added);
	}
	return true;
}

/* Notes a match of a row with this SLOT_MATCHED. Returns false if another morsel had one first. */
INLINE bool
offer_note_match(const Pipeline *pipeline, uint32_t state)
{
	uint32_t *matched;

	if (state < 2)
		return true;
	matched = &pipeline->offers[state / 2 - 1].matched;
	return READ_CACHED(uint32_t, matched) == 0 && atomic_swap32_if(matched, 0, 1) == 0;
}

/* Takes the morsel as one row, and returns whether there is anything to do for it. */
OUTLINE bool
offer_take(Warp *warp, int *stage)
{
	const Pipeline *pipeline = warp->pipeline;
	WarpContext *context = &warp->context;
	const Offer *offer = pipeline->offers + context->morsel_range;
	const Stage *match = pipeline->stages + offer->stage;
	bool matched = warp_any(READ_FRESH(uint32_t, &offer->matched) != 0);
	bool has_candidates = pipeline->phase == PHASE_CANDIDATES;
	bool is_first = context->next_row == pipeline->ranges[context->morsel_range].first_row;

	FOR_ITEMS(i, 1)
	{
		for (uint64_t slots = match->carried; slots != 0; slots &= slots - 1)
			warp->slots[lowest_bit(slots)][i] = offer->slots[lowest_bit(slots)];
		warp->slots[SLOT_CURSOR][i] = has_candidates ? context->next_row : context->end_row;
		warp->slots[SLOT_END][i] = context->end_row;
		warp->slots[SLOT_MATCHED][i] = 2 * (context->morsel_range + 1);
		warp->live[i] = ITEM_INDEX(i) == 0;
	}
	warp->count = 1;
	warp->consecutive = NO_RELATION;
	context->next_row = context->end_row;
	*stage = (int) offer->stage;
	return has_candidates ? !(matched && join_tests_existence(match->join)) : is_first && !matched;
}

#endif
