/*
 * Evaluates a stage's program, with the backend's help where the device cannot decide.
 *
 * An undecided row is stored as a question, takes a ticket, and goes back on the stage's queue;
 * the warp then suspends. The next launch brings the answers, which the row finds by its ticket. A
 * row whose ticket is not among the answers simply asks again. A row whose evaluation raised is
 * dropped: the backend keeps the error, and raises it if the query reads that far.
 */
#ifndef GPUJOIN_VERDICT_H
#define GPUJOIN_VERDICT_H

#include "expression.h"
#include "offer.h"
#include "store.h"

/* What a filter's memo knows of a dictionary entry. */
enum
{
	MEMO_UNKNOWN,
	MEMO_ASKED,
	MEMO_REJECTED,
	MEMO_ACCEPTED
};

INLINE void
tickets_prepare(Warp *warp)
{
	if (!warp->has_tickets)
		FOR_ITEMS(i, warp->count)
			warp->slots[SLOT_TICKET][i] = NO_ROW;
	warp->has_tickets = true;
}

/* Those that the string does not reach show no places. */
INLINE uint8_t
answer_state(Value scales, uint32_t result)
{
	const Bytes *string = value_bytes(scales);

	return result < string->size ? (uint8_t) (bytes_data(string)[result] << STATE_SCALE_SHIFT) : 0;
}

/* Fills in an item's results from its answer, if that has come. */
INLINE bool
answer_take(Warp *warp, const Stage *stage, int i)
{
	const Inquiry *inquiry = &stage->inquiry;
	uint32_t ticket = warp->slots[SLOT_TICKET][i];
	uint32_t row = (ticket - inquiry->first_answer) & TICKET_MASK;
	const KdsColumn *scales;

	if (ticket == NO_ROW || row >= inquiry->answer_count)
		return false;
	scales = &inquiry->answers[stage->result_count];
	warp->live[i] = !kds_is_null(scales, row);
	for (int result = 0; result < stage->result_count; result++)
	{
		const KdsColumn *answer = &inquiry->answers[result];

		vector_set(&warp->registers[result], VALUE_DECIMAL, i, kds_value(answer, row));
		warp->registers[result].state[i] = !warp->live[i] || kds_is_null(answer, row)
											   ? STATE_NULL
											   : answer_state(kds_value(scales, row), result);
	}
	/* The rest of a dropped row's offer must not go on as unmatched. */
	if (!warp->live[i] && stage->kind == STAGE_MATCH)
		offer_note_match(warp->pipeline, warp->slots[SLOT_MATCHED][i]);
	return true;
}

/* Stores the flagged rows as questions and gives them tickets, or NO_ROW if there is no room. */
INLINE void
questions_ask(Warp *warp, const Stage *stage, const uint8_t *flags)
{
	const Inquiry *inquiry = &stage->inquiry;
	uint32_t *tickets = warp->slots[SLOT_TICKET];

	store_rows(warp, &inquiry->questions, flags, tickets);
	FOR_ITEMS(i, warp->count)
		if (flags[i] && tickets[i] != NO_ROW)
			tickets[i] = (inquiry->first_answer + inquiry->answer_count + tickets[i]) & TICKET_MASK;
}

INLINE void
rows_wait(Warp *warp, int stage, const uint8_t *waiting)
{
	queue_defer(warp, stage, waiting);
	FOR_ITEMS(i, warp->count)
		warp->live[i] &= !waiting[i];
}

OUTLINE void
settle_undecided(Warp *warp, int index, uint8_t *undecided)
{
	const Stage *stage = &warp->pipeline->stages[index];

	tickets_prepare(warp);
	FOR_ITEMS_ROLLED(i, warp->count)
		undecided[i] = undecided[i] && !answer_take(warp, stage, i);
	if (!tile_any(undecided, warp->count))
		return;
	questions_ask(warp, stage, undecided);
	rows_wait(warp, index, undecided);
}

/* Flags the live items that lack one of the stage's results, and returns whether there are any. */
INLINE bool
find_undecided(const Warp *warp, const Stage *stage, uint8_t *undecided)
{
	if (!stage->may_ask)
		return false;
	FOR_ITEMS(i, warp->count)
		undecided[i] = 0;
	for (uint32_t result = stage->deferred_ops; result < stage->result_count; result++)
		FOR_ITEMS_APART(i, warp->count)
			undecided[i] |= warp->live[i] & (warp->registers[result].state[i] / STATE_UNDECIDED);
	return tile_any(undecided, warp->count);
}

/* Afterwards every live item has all its results. */
INLINE void
stage_evaluate(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	FLAG_ARRAY uint8_t undecided[ITEMS];

	program_run(warp, stage->ops + stage->deferred_ops, stage->op_count - stage->deferred_ops);
	if (find_undecided(warp, stage, undecided))
		settle_undecided(warp, index, undecided);
}

/*
 * A filter on one dictionary column keeps a memo of its verdict on each entry. NULL is the entry
 * after the last. This drops the rows that the memo rejects, and opens those that it does not know.
 */
INLINE uint32_t *
entries_recall(Warp *warp, const Stage *stage, int64_t *codes, uint8_t *open)
{
	const KdsColumn *column = column_find(warp, stage->column);
	const uint32_t *offsets = warp->pipeline->memo_offsets + warp->context.chunk;
	uint32_t *memo = stage->memo + offsets[0];

	column_read_words(warp_rows(warp, SOURCE_RELATION), column, 0, codes);
	column_read_present(warp_rows(warp, SOURCE_RELATION), column->nulls, open);
	FOR_ITEMS(i, warp->count)
	{
		uint32_t known;

		codes[i] = open[i] ? codes[i] : offsets[1] - offsets[0] - 1;
		known = READ_CACHED(uint32_t, memo + codes[i]);
		open[i] = warp->live[i] & (known < MEMO_REJECTED);
		warp->live[i] &= known != MEMO_REJECTED;
	}
	return memo;
}

/*
 * The first row to bring an undecided entry asks about it and writes the verdict down for all
 * others, so PostgreSQL sees each entry once, and only if a row that passed the earlier stages has
 * it.
 */
INLINE void
entries_ask(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	ITEM_ARRAY int64_t codes[ITEMS];
	FLAG_ARRAY uint8_t open[ITEMS];
	FLAG_ARRAY uint8_t asking[ITEMS];
	uint32_t *memo = entries_recall(warp, stage, codes, open);

	tickets_prepare(warp);
	FOR_ITEMS_ROLLED(i, warp->count)
	{
		uint32_t known;

		asking[i] = false;
		if (!open[i])
			continue;
		if (answer_take(warp, stage, i))
		{
			known =
				warp->live[i] && vector_is_true(warp->registers, i) ? MEMO_ACCEPTED : MEMO_REJECTED;
			WRITE_SHARED(uint32_t, memo + codes[i], known);
		}
		else if (warp->slots[SLOT_TICKET][i] != NO_ROW)
			known = MEMO_UNKNOWN;
		else if ((known = READ_FRESH(uint32_t, memo + codes[i])) == MEMO_UNKNOWN)
			known = atomic_swap32_if(memo + codes[i], MEMO_UNKNOWN, MEMO_ASKED);
		asking[i] = known == MEMO_UNKNOWN;
		open[i] = known < MEMO_REJECTED;
		warp->live[i] = known != MEMO_REJECTED;
	}
	if (!tile_any(open, warp->count))
		return;
	questions_ask(warp, stage, asking);
	FOR_ITEMS(i, warp->count)
		if (asking[i] && warp->slots[SLOT_TICKET][i] == NO_ROW)
			WRITE_SHARED(uint32_t, memo + codes[i], MEMO_UNKNOWN);
	rows_wait(warp, index, open);
}

OUTLINE void
stage_filter_by_entry(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	ITEM_ARRAY int64_t codes[ITEMS];
	FLAG_ARRAY uint8_t open[ITEMS];
	uint32_t *memo = entries_recall(warp, stage, codes, open);

	if (!tile_any(open, warp->count))
		return;
	program_run(warp, stage->ops, stage->op_count);
	FOR_ITEMS(i, warp->count)
		if (open[i] && (warp->registers->state[i] & STATE_UNDECIDED) == 0)
		{
			open[i] = false;
			WRITE_SHARED(uint32_t, memo + codes[i],
						 MEMO_REJECTED + (warp->live[i] = vector_is_true(warp->registers, i)));
		}
	if (tile_any(open, warp->count))
		entries_ask(warp, index);
}

#endif
