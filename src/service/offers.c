#include "service/offers.h"

static uint32_t
morsel_rows(void)
{
	return OFFER_MORSEL_TILES * device.tile_rows;
}

static bool
may_offer(const Stage *stage)
{
	return stage->kind == STAGE_MATCH && stage->table.most_repeats >= 2 * morsel_rows();
}

bool
offers_open(PipelineRun *run)
{
	OfferList *list = &run->batch.new_offers;
	bool wanted = false;

	for (uint32_t at = 0; at < run->stage_count; at++)
		wanted |= may_offer(&run->stages[at]);
	if (!wanted || list->ranges != NULL)
		return true;
	run->status.offers_tried = run->status.offers_made = 0;
	list->ranges =
		memory_allocate(&run->memory, MOST_OFFERS * (sizeof(SourceRange) + sizeof(Offer)), PASSING);
	if (list->ranges != NULL)
		list->offers = (Offer *) (list->ranges + MOST_OFFERS);
	return list->ranges != NULL;
}

/* Each round's offers come from deeper stages than the last one's, so the rounds end. */
bool
offers_next_phase(PipelineRun *run)
{
	Batch *batch = &run->batch;
	uint64_t made = run->status.offers_made;
	bool keeps_unmatched = false;

	for (uint32_t at = 0; at < run->stage_count; at++)
		if (may_offer(&run->stages[at]))
		{
			keeps_unmatched |= join_keeps_unmatched_outer(run->stages[at].join);
			run->states[at].offered |= made != 0;
		}
	if (batch->phase == PHASE_CANDIDATES && keeps_unmatched)
	{
		batch->phase = PHASE_UNMATCHED;
		return true;
	}
	if (made == 0)
		return false;
	memory_release(&run->memory, batch->offers.ranges);
	batch->offers = batch->new_offers;
	batch->new_offers = (OfferList){0};
	batch->phase = PHASE_CANDIDATES;
	batch->offer_count = made >> OFFER_COUNT_SHIFT;
	batch->morsel_count = (uint32_t) made;
	batch->morsel_rows = morsel_rows();
	return true;
}

void
offers_close(PipelineRun *run)
{
	memory_release(&run->memory, run->batch.offers.ranges);
	memory_release(&run->memory, run->batch.new_offers.ranges);
}
