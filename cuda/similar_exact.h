/*
 * The kernels that need no sketch: exhaustive comparison, equal values, and the check of recall.
 */
#ifndef GPUJOIN_SIMILAR_EXACT_H
#define GPUJOIN_SIMILAR_EXACT_H

#include "similar_score.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument. */
#define FOR_ITEM_ROWS(row, item, count) \
	for (uint32_t row = (item) *ROWS_AN_ITEM + LANE; \
		 row < LESSER(((item) + 1) * ROWS_AN_ITEM, count); row += LANES)
/* NOLINTEND(bugprone-macro-parentheses) */

INLINE void
describe_rows(const SimilarLaunch *launch, uint32_t item)
{
	const SimilarSide *side = &launch->queries.side;

	FOR_ITEM_ROWS(number, item, side->count)
	{
		SimilarRow row = side->rows[number];

		row.marks[0] = row.marks[1] = row.hash = 0;
		for (uint32_t at = 0; at < row.size; at++)
		{
			uint64_t element = row_element(side, &row, at, launch->kind == SIMILAR_WIDE_SETS);
			uint64_t hash = hash_mix(HASH_SEED, element);

			row.marks[0] |= (hash & 1) << (hash >> 58);
			row.marks[1] |= (~hash & 1) << (hash >> 58);
			row.hash += hash_mix(hash, at);
		}
		side->rows[number] = row;
	}
}

INLINE void
compare_sets(const SimilarLaunch *launch, uint32_t *filter, uint32_t query)
{
	Seeker seeker = seeker_of(launch, query);

	seeker_fill_filter(launch, &seeker, filter);
	for (uint32_t first = launch->stripe_first; first < launch->stripe_end; first += LANES)
		warp_offer(launch, &seeker,
				   first + LANE < launch->stripe_end ? score_set(launch, &seeker, first + LANE)
													 : 0);
}

/*
 * Counts the elements that comparing a query with some right rows would read. Its list is complete
 * by now, so the count is the same on every device.
 */
INLINE void
weigh_comparison(const SimilarLaunch *launch, uint32_t query)
{
	Seeker seeker = seeker_of(launch, query);
	int elements = 0;

	FOR_LANES(at, WEIGHED_ROWS)
	{
		uint32_t row =
			(uint32_t) (hash_mix(launch->seed, query * WEIGHED_ROWS + at) % launch->right.count);

		elements += marks_allow(launch, &seeker, row) ? (int) launch->right.rows[row].size : 0;
	}
	elements = warp_sum(elements);
	if (LANE == 0)
		atomic_add64(launch->elements_read, (uint64_t) elements);
}

/* The last query stands in for those that a group lacks. */
INLINE uint32_t
group_query(const SimilarLaunch *launch, uint32_t group, int member)
{
	return LESSER(group * VECTOR_GROUP + member, launch->queries.count - 1);
}

INLINE void
group_vectors(const SimilarLaunch *launch, uint32_t group, const float **vectors)
{
	UNROLL_GROUP
	for (int at = 0; at < VECTOR_GROUP; at++)
	{
		uint32_t row = query_row(launch, group_query(launch, group, at));

		vectors[at] = side_vector(&launch->queries.side, row, launch->dimensions);
	}
}

INLINE void
compare_vectors(const SimilarLaunch *launch, uint32_t group)
{
	uint32_t members = LESSER(launch->queries.count - group * VECTOR_GROUP, VECTOR_GROUP);
	const float *vectors[VECTOR_GROUP];
	Seeker seekers[VECTOR_GROUP];
	float bars[VECTOR_GROUP];

	group_vectors(launch, group, vectors);
	for (int at = 0; at < VECTOR_GROUP; at++)
	{
		seekers[at] = seeker_of(launch, group_query(launch, group, at));
		bars[at] = product_bar(&seekers[at]);
	}
	for (uint32_t first = launch->stripe_first; first < launch->stripe_end; first += LANES)
	{
		/* Lanes past the end repeat the last row, and equal offers count once. */
		uint32_t row = LESSER(first + LANE, launch->stripe_end - 1);
		float products[VECTOR_GROUP];
		int hopeful = 0;

		dot_products(side_vector(&launch->right, row, launch->dimensions), vectors, VECTOR_GROUP,
					 launch->dimensions, products);
		for (int at = 0; at < VECTOR_GROUP; at++)
			hopeful += products[at] >= bars[at];
		if (!warp_any(hopeful > 0))
			continue;
		for (uint32_t at = 0; at < members; at++)
		{
			warp_offer(launch, &seekers[at],
					   cosine_neighbour(launch, &seekers[at], row, products[at]));
			bars[at] = product_bar(&seekers[at]);
		}
	}
}

INLINE void
list_hashes(const SimilarLaunch *launch, uint32_t item)
{
	FOR_ITEM_ROWS(row, item, launch->right.count)
	{
		launch->hashes[row] = launch->right.rows[row].hash;
		launch->hashed_rows[row] = row;
	}
}

/* The first place from `low` to `high` whose hash is not below this one. */
INLINE uint32_t
hash_place(const uint64_t *hashes, uint32_t low, uint32_t high, uint64_t hash)
{
	while (low < high)
	{
		uint32_t middle = (low + high) / 2;

		if (hashes[middle] < hash)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Equal values are found apart from the tables, so that no reservoir can drop them. */
INLINE void
find_twins(const SimilarLaunch *launch, uint32_t *filter, uint32_t query)
{
	Seeker seeker = seeker_of(launch, query);
	uint32_t first = hash_place(launch->hashes, 0, launch->right.count, seeker.row.hash);
	uint32_t most = LESSER(launch->k + 1, launch->right.count - first);
	uint32_t count = 0;

	while (count < most && launch->hashes[first + count] == seeker.row.hash)
		count++;
	warp_offer_rows(launch, &seeker, launch->hashed_rows + first, count, filter);
}

/* A neighbour counts if it is as similar as the worst true one. */
INLINE void
judge_query(const SimilarLaunch *launch, uint32_t query)
{
	const Neighbour *truth = launch->truth + (size_t) query * launch->k;
	const Neighbour *list = launch->queries.lists + (size_t) query_row(launch, query) * launch->k;
	Hits hits = {0, 0};

	if (LANE != 0)
		return;
	while (hits.wanted < launch->k && truth[hits.wanted] != 0)
		hits.wanted++;
	while (hits.found < hits.wanted && list[hits.found] >> 32 >= truth[hits.wanted - 1] >> 32)
		hits.found++;
	launch->hits[query] = hits;
}

#endif
