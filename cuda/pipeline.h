/*
 * The warp-context pipeline.
 *
 * Each warp takes a tile from the source or from a queue, and carries it through the stages for as
 * long as most of its rows survive. When few are left it compacts them onto the next stage's queue.
 * The deepest queue that is ready always goes first, so a queue holds under a tile when rows join
 * it.
 *
 * All rows that a warp has in flight come from one chunk: it drains its queues before it moves to
 * another. Columns then have one width and base for the whole tile, and a row number is 32 bits.
 */
#ifndef GPUJOIN_PIPELINE_H
#define GPUJOIN_PIPELINE_H

#include "aggregate.h"
#include "depth.h"
#include "filter.h"

/* A tile with fewer live rows than this is compacted. */
#define DENSE_ROWS (TILE * 5 / 8)
#define TILES_BETWEEN_CLOCK_READS 4
/* A leading filter is cheaper than compaction unless there are fewer than this. */
#define SPARSE_ROWS (SPAN_TILES * TILE / 8)
#define SPANS_A_READ 8
#define ROWS_AHEAD (4u * TILE)
#define NO_TILE (-1)
#define ALL_DONE (-2)

OUTLINE void
warp_enter_chunk(Warp *warp, uint32_t chunk)
{
	const Pipeline *pipeline = warp->pipeline;

	warp->context.chunk = chunk;
	warp->source =
		pipeline->relations[SOURCE_RELATION] + (size_t) chunk * pipeline->source_column_count;
	for (int at = 0; at < pipeline->leading_filters; at++)
		warp->leading[at] = filter_prepare(pipeline->stages + at,
										   warp->source + pipeline->stages[at].column.column);
}

INLINE void
warp_take_morsel(Warp *warp, uint64_t morsel)
{
	const Pipeline *pipeline = warp->pipeline;
	const SourceRange *range;
	WarpContext *context = &warp->context;

	context->exhausted = morsel >= pipeline->morsel_count;
	if (context->exhausted)
		return;
	range = range_of_morsel(pipeline->ranges, pipeline->range_count, (uint32_t) morsel);
	context->morsel_range = (uint32_t) (range - pipeline->ranges);
	context->morsel_chunk = range->chunk;
	context->next_row =
		range->first_row + ((uint32_t) morsel - range->first_morsel) * pipeline->morsel_rows;
	context->end_row =
		context->next_row + LESSER(pipeline->morsel_rows, range->end_row - context->next_row);
}

/* Unmatched inner rows, or a right semi join's matched ones, enter with earlier relations null. */
OUTLINE void
warp_read_unmatched(Warp *warp)
{
	const Pipeline *pipeline = warp->pipeline;
	bool wants_matched = pipeline->stages[pipeline->entry_stage - 1].join == JOIN_KIND_RIGHT_SEMI;

	FOR_ITEMS(i, warp->count)
	{
		uint32_t row = warp->slots[SOURCE_RELATION][i];

		warp->live[i] =
			warp->live[i] && row_is_marked(pipeline->entry_matched, row) == wants_matched;
		warp->slots[pipeline->entry_relation][i] = row;
		for (int relation = 0; relation < pipeline->entry_relation; relation++)
			warp->slots[relation][i] = NO_ROW;
	}
	warp->consecutive = NO_RELATION;
	warp->rows_out[pipeline->entry_stage - 1] += tile_count(warp->live, warp->count);
}

INLINE int
warp_hold_rows(Warp *warp, TileRows rows, int stage)
{
	FOR_ITEMS_APART(i, rows.count)
	{
		warp->live[i] = rows.live != NULL ? rows.live[i] : ITEM_INDEX(i) < rows.count;
		warp->slots[SOURCE_RELATION][i] = tile_row(rows, i);
	}
	warp->count = rows.count;
	warp->consecutive = SOURCE_RELATION;
	warp->first_row = rows.first;
	warp->ahead = rows.ahead;
	if (warp->pipeline->entry_relation != SOURCE_RELATION)
		warp_read_unmatched(warp);
	return stage + warp->pipeline->entry_stage;
}

/* Takes up to `most` of the morsel's rows, all of them live. */
INLINE TileRows
warp_take_rows(Warp *warp, uint32_t most)
{
	uint32_t first = warp->context.next_row;
	uint32_t left = warp->context.end_row - first;
	TileRows rows = {(int) LESSER(left, most), first, left > most + ROWS_AHEAD ? ROWS_AHEAD : 0,
					 NULL, NULL};

	warp->context.next_row = first + rows.count;
	return rows;
}

/*
 * Most rows end at the leading column filters, so those run here, on local variables. Returns the
 * stage of a tile that stays dense, or NO_TILE after queueing the survivors of a few spans.
 */
CALLED_ONCE int
warp_read_source(Warp *warp)
{
	int filters = warp->pipeline->leading_filters;

	warp->has_tickets = false;
	if (warp->pipeline->phase != PHASE_SOURCE)
	{
		int stage;

		return offer_take(warp, &stage) ? stage : NO_TILE;
	}
	if (filters == 0)
		return warp_hold_rows(warp, warp_take_rows(warp, TILE), 0);
	for (int span = 0; span < SPANS_A_READ && warp->ready_queues == 0 &&
					   warp->context.next_row < warp->context.end_row;
		 span++)
	{
		FLAG_ARRAY uint8_t live[SPAN_ITEMS];
		TileRows rows = warp_take_rows(warp, SPAN_TILES * TILE);
		int survivors;
		int stage = 0;

		rows.live = live;
		FOR_SPAN(i, SPAN_TILES, rows.count)
			live[i] = ITEM_INDEX(i) < rows.count;
		do
		{
			filter_span(warp->leading[stage], rows, live);
			survivors = span_count(live, SPAN_TILES, rows.count);
			warp->rows_out[stage++] += survivors;
		} while (stage < filters && survivors >= SPARSE_ROWS);
		if (SPAN_TILES == 1 && survivors >= DENSE_ROWS)
			return warp_hold_rows(warp, rows, stage);
		if (survivors > 0)
			queue_push_span(warp, stage, rows, survivors);
	}
	return NO_TILE;
}

/* Puts a tile in the warp's hands and returns its stage; or NO_TILE, or ALL_DONE. */
INLINE int
warp_next_tile(Warp *warp)
{
	const Pipeline *pipeline = warp->pipeline;
	WarpContext *context = &warp->context;
	int stage_count = (int) pipeline->stage_count;
	int stage = stage_count;

	if (warp->ready_queues > 0)
		while (!fill_is_ready(context->fill[--stage]))
			;
	else
	{
		if (context->next_row == context->end_row && !context->exhausted)
			warp_take_morsel(warp, pipeline->warp_count +
									   warp_reserve(&pipeline->status->claimed_morsels, 1));
		if (context->exhausted || context->morsel_chunk != context->chunk)
		{
			for (stage = 0; stage < stage_count && context->fill[stage] == 0; stage++)
				;
			if (stage == stage_count && context->exhausted)
				return ALL_DONE;
			if (stage == stage_count)
				warp_enter_chunk(warp, context->morsel_chunk);
		}
	}
	if (stage == stage_count)
		return warp_read_source(warp);
	queue_pop(warp, stage, false);
	return stage;
}

INLINE void
stage_run(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];

	switch (stage->kind)
	{
		case STAGE_RANGE:
		case STAGE_KEY_FILTER:
			stage_filter_column(warp, stage);
			break;
		case STAGE_FILTER:
			stage_filter(warp, index);
			break;
		case STAGE_BLOOM:
		case STAGE_LOOKUP:
			stage_lookup(warp, index);
			break;
		case STAGE_MATCH:
			stage_match(warp, index);
			break;
		case STAGE_STORE:
			stage_evaluate(warp, index);
			stage_store(warp, index);
			break;
		default:
			stage_aggregate(warp, index);
	}
}

INLINE void
warp_carry_tile(Warp *warp, int stage)
{
	for (;;)
	{
		int survivors;

		stage_run(warp, stage);
		survivors = tile_count(warp->live, warp->count);
		warp->rows_out[stage++] += survivors;
		warp->has_tickets = false;
		if (survivors == 0 || stage == (int) warp->pipeline->stage_count)
			return;
		if (survivors < DENSE_ROWS)
		{
			queue_push(warp, stage, warp->live);
			return;
		}
	}
}

INLINE void
context_copy(WarpContext *to, const WarpContext *from, uint32_t stage_count)
{
	memcpy(to, from, offsetof(WarpContext, fill));
	for (uint32_t stage = 0; stage < stage_count; stage++)
		to->fill[stage] = from->fill[stage];
}

INLINE void
warp_start(Warp *warp, const Pipeline *pipeline, uint32_t index)
{
	warp->pipeline = pipeline;
	warp->index = index;
	warp->queues = pipeline->contexts + (size_t) index * pipeline->context_words;
	warp->ready_queues = 0;
	warp->must_suspend = false;
	warp->tiles_without_twins = 0;
	if (pipeline->resumes)
		context_copy(&warp->context, (const WarpContext *) warp->queues, pipeline->stage_count);
	else
	{
		memset(&warp->context, 0, offsetof(WarpContext, fill));
		warp_take_morsel(warp, index);
		warp->context.chunk = warp->context.morsel_chunk;
	}
	warp_enter_chunk(warp, warp->context.chunk);
	for (uint32_t stage = 0; stage < pipeline->stage_count; stage++)
	{
		if (!pipeline->resumes)
			warp->context.fill[stage] = 0;
		warp->ready_queues += fill_is_ready(warp->context.fill[stage]);
		warp->rows_out[stage] = 0;
	}
}

/* Runs one warp until its work is done, it needs the host, or its time slice ends. */
INLINE void
pipeline_run(Warp *warp, const Pipeline *pipeline, uint32_t index)
{
	uint64_t deadline = clock_microseconds() + pipeline->slice_microseconds;

	warp_start(warp, pipeline, index);
	for (uint32_t tiles = 1; !warp->must_suspend; tiles++)
	{
		int stage = warp_next_tile(warp);

		if (stage == ALL_DONE)
			break;
		if (stage != NO_TILE)
			warp_carry_tile(warp, stage);
		if (tiles % TILES_BETWEEN_CLOCK_READS == 0 && warp_any(clock_microseconds() > deadline))
			warp->must_suspend = true;
	}

	warp_sync();
	if (LANE == 0)
	{
		context_copy((WarpContext *) warp->queues, &warp->context, pipeline->stage_count);
		if (warp->must_suspend)
			atomic_add64(&pipeline->status->suspended_warps, 1);
	}
	FOR_LANES(stage, pipeline->stage_count)
		if (warp->rows_out[stage] > 0)
			atomic_add64(&pipeline->status->rows_out[stage], warp->rows_out[stage]);
}

#endif
