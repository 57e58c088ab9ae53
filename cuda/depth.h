/*
 * A join depth: a lookup finds each row's candidates, and a match takes them one at a time.
 */
#ifndef GPUJOIN_DEPTH_H
#define GPUJOIN_DEPTH_H

#include "loop.h"
#include "offer.h"
#include "tree.h"
#include "verdict.h"

#define MANY_CANDIDATES 64
/* Bounds the time between two looks at the clock. */
#define SPREAD_STEPS 128

/* Marks the flagged items' inner rows, and leaves flagged those that were not marked before. */
OUTLINE void
claim_rows(const Warp *warp, const Stage *stage, uint8_t *flags, bool share_key)
{
	const JoinTable *table = &stage->table;
	const uint32_t *rows = warp->slots[stage->relation];
	uint32_t *matched = table->matched;
	int claims;

	FOR_ITEMS(i, warp->count)
		flags[i] = flags[i] && row_claim(matched, rows[i]);
	if ((!table->deletes && table->claims == NULL) ||
		(claims = tile_count(flags, warp->count)) == 0)
		return;
	if (!share_key)
	{
		FOR_ITEMS_ROLLED(i, warp->count)
			if (flags[i])
				table_count_claims(table, rows[i], 1);
	}
	else if (LANE == 0)
		table_count_claims(table, rows[0], (uint32_t) claims);
}

INLINE void
mark_matched(const Warp *warp, const Stage *stage, const uint8_t *matches, bool share_key)
{
	FLAG_ARRAY uint8_t flags[ITEMS];

	if (stage->table.matched == NULL)
		return;
	FOR_ITEMS(i, warp->count)
		flags[i] = matches[i];
	claim_rows(warp, stage, flags, share_key);
}

/* Finds each item's first row, or NO_ROW. Returns false for a Bloom stage, which only filters. */
INLINE bool
find_first_rows(Warp *warp, int index, uint32_t *first)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const JoinTable *table = &stage->table;
	ITEM_ARRAY uint32_t codes[ITEMS];

	if (table->found != NULL)
	{
		FOR_ITEMS_APART(i, warp->count)
			first[i] =
				warp->live[i] ? READ_ONLY(table->found + warp->slots[SOURCE_RELATION][i]) : NO_ROW;
		return true;
	}
	stage_evaluate(warp, index);
	if (table->kind == TABLE_DIRECT)
		table_probe_direct(table, warp, first);
	else if (table->kind == TABLE_LOOP)
		FOR_ITEMS(i, warp->count)
			first[i] = table->rows > 0 ? 0 : NO_ROW;
	else
	{
		table_code_tile(table, warp, codes);
		if (stage->kind == STAGE_BLOOM)
		{
			FOR_ITEMS_APART(i, warp->count)
				warp->live[i] = codes[i] != NO_KEY;
			return false;
		}
		table_probe_hashed(table, warp, codes, first);
	}
	return true;
}

CALLED_ONCE void
stage_lookup(Warp *warp, int index)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const JoinTable *table = &stage->table;
	bool keeps_matched = !stage->decides || join_keeps_matched_outer(stage->join);
	bool keeps_unmatched = join_keeps_unmatched_outer(stage->join);
	ITEM_ARRAY uint32_t first[ITEMS];
	FLAG_ARRAY uint8_t found[ITEMS];

	if (!find_first_rows(warp, index, first))
		return;
	FOR_ITEMS_APART(i, warp->count)
	{
		found[i] = warp->live[i] & (first[i] != NO_ROW);
		warp->live[i] &= found[i] ? keeps_matched : keeps_unmatched;
		warp->slots[stage->relation][i] = first[i];
	}
	if (stage->decides)
	{
		mark_matched(warp, stage, found, false);
		return;
	}
	/* With no condition, whoever claims a key's first row marks all its others. */
	if (join_returns_only_inner(stage->join) && stage[1].result_count == 0)
		claim_rows(warp, stage, warp->live, false);
	else if (table->claims != NULL)
		FOR_ITEMS(i, warp->count)
			warp->live[i] = found[i] && !key_is_used_up(table, first[i]);
	FOR_ITEMS(i, warp->count)
	{
		bool listed = found[i] && table->offsets != NULL;
		uint32_t cursor = listed ? READ_ONLY(table->offsets + first[i]) : first[i];
		uint32_t candidates = listed ? READ_ONLY(table->repeats + first[i]) + 1 : 1;

		if (table->kind == TABLE_LOOP)
			candidates = table->rows;
		warp->slots[SLOT_CURSOR][i] = found[i] ? cursor : 0;
		warp->slots[SLOT_END][i] = found[i] ? cursor + candidates : 0;
		warp->slots[SLOT_MATCHED][i] = false;
	}
	if (table->tree.nodes != NULL)
		tree_enter(warp, index);
}

/* Flags the tile's matches, unless one of them is for the backend to decide. */
INLINE bool
decide_candidates(Warp *warp, const Stage *stage, bool walks, uint8_t *flags)
{
	program_run(warp, stage->ops + stage->invariant_ops, stage->op_count - stage->invariant_ops);
	if (find_undecided(warp, stage, flags))
	{
		if (walks)
			warp->slots[SLOT_TRIED][0] = 0;
		else
			warp->context.met_undecided = true;
		return false;
	}
	FOR_ITEMS_APART(i, warp->count)
		flags[i] =
			warp->live[i] & ((stage->result_count == 0) | vector_is_true(warp->registers, i));
	return true;
}

/* Every item holds the same row. Returns its next candidate, which is its end if it is finished. */
INLINE uint32_t
try_candidates(Warp *warp, int index, bool walks, uint32_t cursor, uint32_t end, uint32_t *matched)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const uint32_t *list = stage->table.list;
	uint32_t *rows = warp->slots[stage->relation];
	uint32_t stop = end;
	int steps = list != NULL ? OFFER_MORSEL_TILES : SPREAD_STEPS;
	FLAG_ARRAY uint8_t flags[ITEMS];
	LoopMatches matches;
	bool loops;

	if (stage->table.claims != NULL && warp_any(table_row_is_used_up(&stage->table, list[cursor])))
		return end;
	program_run(warp, stage->ops, stage->invariant_ops);
	if (!walks)
		stop = cursor + LESSER(end - cursor, (uint32_t) steps * TILE);
	loops = !walks && loop_suits_row(warp, &stage->loop);
	matches.first = matches.end = 0;
	warp->consecutive = list == NULL ? stage->relation : NO_RELATION;
	while (cursor < stop && steps-- > 0 && !fill_is_ready(warp->context.fill[index + 1]))
	{
		bool decided = loops && loop_next_tile(warp, &stage->loop, &cursor, stop, &matches, flags);
		int count;
		bool is_first;

		if (walks && (cursor = tree_walk_row(&stage->table, warp, cursor, &stop)) == stop)
			break;
		count = (int) LESSER(stop - cursor, TILE);
		if (decided && !tile_any(flags, count))
		{
			cursor += count;
			continue;
		}
		FOR_ITEMS_APART(i, count)
		{
			warp->live[i] = ITEM_INDEX(i) < count;
			rows[i] = list != NULL && ITEM_INDEX(i) < count
						  ? READ_ONLY(list + cursor + ITEM_INDEX(i))
						  : cursor + ITEM_INDEX(i);
		}
		warp->count = count;
		warp->first_row = cursor;
		warp->ahead = 0;
		if (walks)
			tree_sift_tile(warp, stage, cursor);
		if (!decided && !decide_candidates(warp, stage, walks, flags))
			break;
		if (walks)
			tree_count_candidates(warp, index, tile_count(warp->live, count));
		cursor += count;
		if (!tile_any(flags, count))
			continue;
		is_first =
			*matched % 2 == 0 && warp_any(LANE == 0 && offer_note_match(warp->pipeline, *matched));
		*matched |= 1;
		if (join_tests_existence(stage->join))
		{
			Selection selection;

			/* The partner goes along, for a recheck after a concurrent update. */
			tile_select(&selection, flags, count);
			FOR_SELECTED(i, rank, &selection)
				flags[i] = rank == 0 && is_first && stage->join == JOIN_KIND_SEMI;
			cursor = end;
		}
		mark_matched(warp, stage, flags, true);
		if (join_returns_only_inner(stage->join))
			continue;
		warp->rows_out[index] += tile_count(flags, count);
		queue_push(warp, index + 1, flags);
	}
	return walks && cursor >= stop ? end : cursor;
}

INLINE bool
is_worth_offering(const Warp *warp, const JoinTable *table, bool walks, uint32_t left)
{
	return left > OFFER_MORSEL_ROWS && table->list != NULL &&
		   warp->pipeline->new_offers.offers != NULL &&
		   (!walks ||
			warp->slots[SLOT_TRIED][0] >= GREATER(left / LEAST_TRIED_SHARE, OFFER_MORSEL_ROWS));
}

/*
 * A row with many candidates would keep one lane busy while the others idle. So the tile goes back
 * on the queue, and the whole warp takes the candidates of one such row, a tile at a time.
 */
INLINE void
match_one_row(Warp *warp, int index, bool walks, uint8_t *has_many)
{
	uint32_t end;
	uint32_t cursor;
	uint32_t matched;
	bool offered;

	FOR_ITEMS(i, warp->count)
		warp->live[i] &= !has_many[i];
	queue_push(warp, index, warp->live);
	queue_push(warp, index, has_many);
	queue_pop(warp, index, true);
	warp->has_tickets = false;

	end = warp->slots[SLOT_END][0];
	matched = warp->slots[SLOT_MATCHED][0];
	cursor = try_candidates(warp, index, walks, warp->slots[SLOT_CURSOR][0], end, &matched);

	warp->count = 1;
	warp->slots[SLOT_CURSOR][0] = cursor;
	warp->slots[SLOT_END][0] = end;
	warp->slots[SLOT_MATCHED][0] = matched;
	offered = is_worth_offering(warp, &warp->pipeline->stages[index].table, walks, end - cursor) &&
			  offer_make(warp, index);
	FOR_ITEMS(i, 1)
	{
		has_many[i] = ITEM_INDEX(i) == 0 && !offered && (cursor < end || matched == 0);
		warp->live[i] = false;
	}
	queue_push(warp, index, has_many);
}

/*
 * Advances each row by one candidate. Rows with more to come return to the queue. A row with none
 * left is null-extended, or passes an anti join, if nothing matched it.
 */
INLINE void
match_rows(Warp *warp, int index, bool walks)
{
	const Stage *stage = &warp->pipeline->stages[index];
	const uint32_t *list = stage->table.list;
	uint32_t *rows = warp->slots[stage->relation];
	uint32_t *cursors = warp->slots[SLOT_CURSOR];
	const uint32_t *ends = warp->slots[SLOT_END];
	bool first_suffices = join_tests_existence(stage->join);
	bool keeps_matched = join_keeps_matched_outer(stage->join);
	bool keeps_unmatched = join_keeps_unmatched_outer(stage->join);
	FLAG_ARRAY uint8_t aside[ITEMS];
	FLAG_ARRAY uint8_t barren[ITEMS];
	FLAG_ARRAY uint8_t matches[ITEMS];
	FLAG_ARRAY uint8_t unfinished[ITEMS];

	FOR_ITEMS_APART(i, warp->count)
		unfinished[i] = warp->live[i] & (ends[i] - cursors[i] >= MANY_CANDIDATES);
	if (walks)
		FOR_ITEMS_APART(i, warp->count)
			unfinished[i] &= warp->slots[SLOT_TRIED][i] >= MANY_TREE_CANDIDATES;
	if ((walks || !warp->context.met_undecided) && tile_any(unfinished, warp->count))
	{
		match_one_row(warp, index, walks, unfinished);
		return;
	}
	FOR_ITEMS_APART(i, warp->count)
	{
		barren[i] = warp->live[i] & (cursors[i] == ends[i]);
		warp->live[i] &= !barren[i];
		rows[i] = !warp->live[i] ? NO_ROW
				  : list != NULL ? READ_ONLY(list + cursors[i])
								 : cursors[i];
	}
	if (walks)
		tree_set_aside(warp, stage, aside);
	if (stage->result_count > 0)
	{
		stage_evaluate(warp, index);
		FOR_ITEMS_APART(i, warp->count)
			matches[i] = warp->live[i] & vector_is_true(warp->registers, i);
	}
	else
		FOR_ITEMS_APART(i, warp->count)
			matches[i] = warp->live[i];
	mark_matched(warp, stage, matches, false);
	if (warp->pipeline->phase == PHASE_CANDIDATES)
		FOR_ITEMS(i, warp->count)
			if (matches[i] && !offer_note_match(warp->pipeline, warp->slots[SLOT_MATCHED][i]) &&
				first_suffices)
				warp->live[i] = matches[i] = false;
	if (walks)
		tree_advance(warp, index, aside, matches);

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

/* A copy of its own, so that it takes no register from the other joins. */
OUTLINE void
match_through_tree(Warp *warp, int index)
{
	match_rows(warp, index, true);
}

CALLED_ONCE void
stage_match(Warp *warp, int index)
{
	if (warp->pipeline->stages[index].table.tree.nodes != NULL)
		match_through_tree(warp, index);
	else
		match_rows(warp, index, false);
}

#endif
