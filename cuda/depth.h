/*
 * A join depth: a lookup finds each row's candidates, and a match takes them one at a time.
 */
#ifndef GPUJOIN_DEPTH_H
#define GPUJOIN_DEPTH_H

#include "table.h"
#include "verdict.h"

INLINE void
mark_matched(const Warp *warp, const Stage *stage, const uint8_t *matches)
{
	const uint32_t *rows = warp->slots[stage->relation];
	uint8_t *matched = stage->table.matched;

	if (matched != NULL)
		FOR_ITEMS(i, warp->count)
			if (matches[i] && READ_CACHED(uint8_t, matched + rows[i]) == 0)
				WRITE_SHARED(uint8_t, matched + rows[i], 1);
}

OUTLINE void
stage_lookup(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const JoinTable *table = &stage->table;
	bool keeps_matched = !stage->decides || stage->join != JOIN_KIND_ANTI;
	bool keeps_unmatched = join_keeps_unmatched_outer(stage->join);
	ITEM_ARRAY uint32_t first[ITEMS];
	FLAG_ARRAY uint8_t found[ITEMS];

	stage_evaluate(warp, index);
	table_probe(table, warp, first);
	FOR_ITEMS_APART(i, warp->count)
	{
		found[i] = warp->live[i] & (first[i] != NO_ROW);
		warp->live[i] &= found[i] ? keeps_matched : keeps_unmatched;
		warp->slots[stage->relation][i] = first[i];
	}
	if (stage->decides)
	{
		mark_matched(warp, stage, found);
		return;
	}
	FOR_ITEMS(i, warp->count)
	{
		bool listed = found[i] && table->list != NULL;
		uint32_t cursor = listed ? READ_ONLY(table->offsets + first[i]) : first[i];
		uint32_t candidates = listed ? READ_ONLY(table->repeats + first[i]) + 1 : 1;

		if (table->kind == TABLE_LOOP)
			candidates = table->rows;
		warp->slots[SLOT_CURSOR][i] = found[i] ? cursor : 0;
		warp->slots[SLOT_END][i] = found[i] ? cursor + candidates : 0;
		warp->slots[SLOT_MATCHED][i] = false;
	}
}

/*
 * Advances each row by one candidate. Rows with more to come return to the queue. A row with none
 * left is null-extended, or passes an anti join, if nothing matched it.
 */
OUTLINE void
stage_match(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const uint32_t *list = stage->table.list;
	uint32_t *rows = warp->slots[stage->relation];
	uint32_t *cursors = warp->slots[SLOT_CURSOR];
	const uint32_t *ends = warp->slots[SLOT_END];
	bool first_suffices = stage->join == JOIN_KIND_SEMI || stage->join == JOIN_KIND_ANTI;
	bool keeps_matched = stage->join != JOIN_KIND_ANTI;
	bool keeps_unmatched = join_keeps_unmatched_outer(stage->join);
	FLAG_ARRAY uint8_t barren[ITEMS];
	FLAG_ARRAY uint8_t matches[ITEMS];
	FLAG_ARRAY uint8_t unfinished[ITEMS];

	FOR_ITEMS_APART(i, warp->count)
	{
		barren[i] = warp->live[i] & (cursors[i] == ends[i]);
		warp->live[i] &= !barren[i];
		rows[i] = !warp->live[i] ? NO_ROW
				  : list != NULL ? READ_ONLY(list + cursors[i])
								 : cursors[i];
	}
	if (stage->result_count > 0)
	{
		stage_evaluate(warp, index);
		FOR_ITEMS_APART(i, warp->count)
		matches[i] = warp->live[i] & vector_is_true(warp->registers, i);
	}
	else
		FOR_ITEMS_APART(i, warp->count)
	matches[i] = warp->live[i];
	mark_matched(warp, stage, matches);

	FOR_ITEMS_APART(i, warp->count)
	{
		uint32_t matched = warp->slots[SLOT_MATCHED][i] | matches[i];
		bool more = (cursors[i] + 1 < ends[i]) & !(first_suffices & matches[i]);
		bool unmatched = barren[i] | (warp->live[i] & !more & (matched == 0));

		cursors[i]++;
		warp->slots[SLOT_MATCHED][i] = matched;
		unfinished[i] = warp->live[i] & more;
		warp->live[i] = (matches[i] & keeps_matched) | (unmatched & keeps_unmatched);
		rows[i] = matches[i] ? rows[i] : NO_ROW;
	}
	/* A ticket was for the candidate just decided. */
	warp->has_tickets = false;
	queue_push(warp, index, unfinished);
}

#endif
