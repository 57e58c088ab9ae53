/*
 * The tables of a round, and the search in them.
 *
 * A bucket maps by a second hash to one of its table's reservoirs. In a round each right row
 * belongs to one of a reservoir's slots, the same in all tables, and has a code that is unique
 * among the rows of that slot. A slot keeps the row of least seeded hash, so an insertion is one
 * atomic operation and the result does not depend on their order. The bits under the hash are a
 * fingerprint, which tells most other buckets of the reservoir apart.
 *
 * In a search each slot has a counter of its own. On a GPU a lane so reads one word of a reservoir
 * and shares no counter, and the counts are the same as on the CPU.
 */
#ifndef GPUJOIN_SIMILAR_TABLES_H
#define GPUJOIN_SIMILAR_TABLES_H

#include "similar_sketch.h"

/* Their product is 1, modulo any power of two. */
#define CODE_FACTOR 0x9e3779b1u
#define CODE_INVERSE 0x0e8b2f51u
/* A cell of a counter is a code above a count. */
#define COUNT_BITS 8
#define COUNT_MASK ((1u << COUNT_BITS) - 1)
#define CELLS_TRIED 4
#define RANKS 16

typedef struct Bucket
{
	uint32_t reservoir; /* among those of all tables */
	uint32_t stamp;		/* the table's mask for codes, above the bucket's fingerprint */
} Bucket;

/* A warp's own. */
typedef struct SimilarScratch
{
	union
	{
		uint32_t cells[COUNTER_CELLS][RESERVOIR_SLOTS];
		uint32_t filter[FILTER_WORDS];
	};
	uint32_t cells_used[RESERVOIR_SLOTS];
	union
	{
		Bucket buckets[MOST_ROUND_TABLES * MOST_PROBES];
		uint32_t candidates[MOST_CANDIDATES];
	};
} SimilarScratch;

INLINE uint32_t
slot_rotation(const LshRound *round, uint32_t run)
{
	return (uint32_t) hash_mix(round->seed, run);
}

INLINE uint32_t
row_of_code(const LshRound *round, uint32_t code, uint32_t slot)
{
	uint32_t run = code * CODE_INVERSE & ((1u << round->code_bits) - 1);

	return run * RESERVOIR_SLOTS + (slot - slot_rotation(round, run)) % RESERVOIR_SLOTS;
}

INLINE uint32_t *
bucket_slots(const LshRound *round, Bucket bucket)
{
	return round->slots + (size_t) bucket.reservoir * RESERVOIR_SLOTS;
}

/* A lane takes a table. */
INLINE void
find_buckets(const SimilarLaunch *launch, uint32_t query, uint32_t probes, Bucket *buckets)
{
	const LshRound *round = &launch->round;
	uint32_t fingerprint_mask = UINT32_MAX >> round->code_bits;

	FOR_LANES(at, round->tables)
	{
		uint32_t table = round->first_table + at;
		uint64_t seed = hash_mix(~round->seed, table);
		uint64_t keys[MOST_PROBES];

		if (launch->kind == SIMILAR_VECTORS)
			projection_keys(&round->sketches[query], seed, round->key_lengths[table], probes, keys);
		else
			minhash_keys(&round->sketches[query], seed, round->key_lengths[table], probes, keys);
		for (uint32_t probe = 0; probe < probes; probe++)
		{
			uint64_t hash = hash_mix(seed, keys[probe]);
			Bucket *bucket = &buckets[at * probes + probe];

			bucket->reservoir =
				table * round->reservoirs + (uint32_t) ((hash >> 32) * round->reservoirs >> 32);
			/* An empty slot is 0, so no fingerprint is. */
			bucket->stamp =
				((uint32_t) seed & ~fingerprint_mask) | ((uint32_t) hash & fingerprint_mask) | 1;
		}
	}
}

INLINE void
insert_row(const SimilarLaunch *launch, SimilarScratch *scratch, uint32_t query)
{
	const LshRound *round = &launch->round;
	uint32_t row = query_row(launch, query);
	uint32_t run = row / RESERVOIR_SLOTS;
	uint32_t slot = (row + slot_rotation(round, run)) % RESERVOIR_SLOTS;
	uint32_t code = run * CODE_FACTOR << (32 - round->code_bits);

	find_buckets(launch, query, 1, scratch->buckets);
	FOR_LANES(at, round->tables)
		prefetch_line(bucket_slots(round, scratch->buckets[at]) + slot);
	/* The hash is the complement of the word, so that zeros are an empty table. */
	FOR_LANES(at, round->tables)
		raise_word(bucket_slots(round, scratch->buckets[at]) + slot,
				   code ^ scratch->buckets[at].stamp);
}

/* Misra and Gries's frequent items: a code that finds no cell takes one from the counts it met. */
INLINE void
count_collision(SimilarScratch *scratch, uint32_t slot, uint32_t code)
{
	uint32_t vacant = COUNTER_CELLS;

	for (uint32_t tried = 0; tried < CELLS_TRIED; tried++)
	{
		uint32_t cell = (code + tried) % COUNTER_CELLS;
		uint32_t *entry = &scratch->cells[cell][slot];

		if ((scratch->cells_used[slot] >> cell & 1) == 0)
		{
			scratch->cells_used[slot] |= 1u << cell;
			*entry = code << COUNT_BITS | 1;
			return;
		}
		if (*entry >> COUNT_BITS == code)
		{
			++*entry;
			return;
		}
		vacant = (*entry & COUNT_MASK) == 0 ? cell : vacant;
	}
	if (vacant < COUNTER_CELLS)
		scratch->cells[vacant][slot] = code << COUNT_BITS | 1;
	else
		for (uint32_t tried = 0; tried < CELLS_TRIED; tried++)
			scratch->cells[(code + tried) % COUNTER_CELLS][slot]--;
}

INLINE void
count_bucket(const LshRound *round, SimilarScratch *scratch, Bucket bucket)
{
	const uint32_t *slots = bucket_slots(round, bucket);
	uint32_t own = 0;

	FOR_LANES(slot, RESERVOIR_SLOTS)
		own |= (uint32_t) ((slots[slot] ^ bucket.stamp) << round->code_bits == 0) << slot;
	for (; own != 0; own &= own - 1)
	{
		uint32_t slot = lowest_bit(own);

		count_collision(scratch, slot, (slots[slot] ^ bucket.stamp) >> (32 - round->code_bits));
	}
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first arguments. */
#define FOR_USED_CELLS(slot, used, scratch) \
	FOR_LANES(slot, RESERVOIR_SLOTS) \
		for (uint32_t used = (scratch)->cells_used[slot]; used != 0; used &= used - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

INLINE uint32_t
cell_rank(uint32_t entry)
{
	return LESSER(entry & COUNT_MASK, RANKS - 1);
}

/* Lists the rows of most collisions, in that order. Within a rank the earlier slots go first. */
INLINE uint32_t
choose_candidates(const LshRound *round, SimilarScratch *scratch)
{
	uint32_t places[RANKS] = {0};
	uint32_t listed = 0;

	FOR_USED_CELLS(slot, used, scratch)
	places[cell_rank(scratch->cells[lowest_bit(used)][slot])]++;
	for (int rank = RANKS - 1; rank >= 0; rank--)
	{
		uint64_t total;

		places[rank] = listed + (uint32_t) warp_prefix_sum(places[rank], &total);
		listed += (uint32_t) total;
	}
	FOR_USED_CELLS(slot, used, scratch)
	{
		uint32_t entry = scratch->cells[lowest_bit(used)][slot];
		uint32_t place = places[cell_rank(entry)]++;

		if (place < round->candidates)
			scratch->candidates[place] = row_of_code(round, entry >> COUNT_BITS, slot);
	}
	return LESSER(listed, round->candidates);
}

INLINE void
search_tables(const SimilarLaunch *launch, SimilarScratch *scratch, uint32_t query)
{
	const LshRound *round = &launch->round;
	uint32_t buckets = round->tables * round->probes;
	Seeker seeker = seeker_of(launch, query);
	uint32_t count;

	find_buckets(launch, query, round->probes, scratch->buckets);
	warp_sync();
	FOR_LANES(at, buckets)
	{
		prefetch_line(bucket_slots(round, scratch->buckets[at]));
		prefetch_line(bucket_slots(round, scratch->buckets[at]) + RESERVOIR_SLOTS / 2);
		prefetch_line(bucket_slots(round, scratch->buckets[at]) + RESERVOIR_SLOTS - 1);
	}
	FOR_LANES(slot, RESERVOIR_SLOTS)
		scratch->cells_used[slot] = 0;
	for (uint32_t at = 0; at < buckets; at++)
		count_bucket(round, scratch, scratch->buckets[at]);
	warp_sync();
	count = choose_candidates(round, scratch);
	warp_sync();
	FOR_LANES(at, count)
		prefetch_line(&launch->right.rows[scratch->candidates[at]]);
	warp_offer_rows(launch, &seeker, scratch->candidates, count, scratch->filter);
	if (LANE == 0 && seeker.improved)
		atomic_add32(&round->counts->improved, 1);
	if (LANE == 0 && seeker.list[0] != 0)
		atomic_add32(&round->counts->matched, 1);
}

#endif
