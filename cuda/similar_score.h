/*
 * True similarities, and each query's list of the best.
 *
 * Floats are added in one fixed order, so both devices compute the same bits.
 */
#ifndef GPUJOIN_SIMILAR_SCORE_H
#define GPUJOIN_SIMILAR_SCORE_H

#include "similar_primitives.h"
#include "value.h"

/* Below the product of any vector with itself. */
#define NEARLY_ONE 0.999f
#define FILTER_WORDS 1024
#define FILTER_WORDS_AN_ELEMENT 16

/* The dot products of one vector with a constant number of others. */
INLINE void
dot_products(const float *one, const float *const *others, int count, uint32_t dimensions,
			 float *products)
{
	Octet sums[VECTOR_GROUP] = {{{0}}};

	for (uint32_t first = 0; first < dimensions; first += VECTOR_STEP)
	{
		Octet part = *(const Octet *) (one + first);

		UNROLL_GROUP
		for (int at = 0; at < count; at++)
			octet_add_product(&sums[at], &part, others[at] + first);
	}
	octet_totals(sums, count, products);
}

INLINE const float *
side_vector(const SimilarSide *side, uint32_t row, uint32_t dimensions)
{
	return (const float *) side->words + (size_t) row * dimensions;
}

INLINE uint64_t
row_element(const SimilarSide *side, const SimilarRow *row, uint32_t at, bool wide)
{
	const uint32_t *words = side->words + row->start;

	return wide ? ((const uint64_t *) words)[at] : words[at];
}

INLINE uint32_t
query_row(const SimilarLaunch *launch, uint32_t query)
{
	uint32_t stride = launch->queries.stride;
	uint32_t number = launch->queries.first + query;

	return stride == 1 ? number
					   : number * stride + (uint32_t) hash_mix(launch->seed, number) % stride;
}

/* A left row while it is offered neighbours. Only the first lane touches its list. */
typedef struct Seeker
{
	SimilarRow row;
	Neighbour *list;
	Neighbour floor; /* what an offer must beat */
	uint32_t itself; /* among all right rows */
	bool improved;
	const uint32_t *filter; /* of a set: a bit for each element, and room for few false hits */
	uint32_t filter_bits;
} Seeker;

INLINE void
seeker_read_floor(const SimilarLaunch *launch, Seeker *seeker)
{
	Neighbour last = warp_read_lane(LANE == 0 ? seeker->list[launch->k - 1] : 0, 0);

	seeker->floor = GREATER(last, launch->least);
}

INLINE Seeker
seeker_of(const SimilarLaunch *launch, uint32_t query)
{
	const Queries *queries = &launch->queries;
	uint32_t row = query_row(launch, query);
	Seeker seeker = {queries->side.rows[row],
					 queries->lists + (size_t) (queries->first + query) * launch->k,
					 0,
					 launch->is_self_join ? queries->side.first + row : UINT32_MAX,
					 false,
					 NULL,
					 0};

	seeker_read_floor(launch, &seeker);
	return seeker;
}

/* For an offer no worse than the last entry. Returns false if the list has it already. */
INLINE bool
list_insert(Neighbour *list, uint32_t k, Neighbour offer)
{
	uint32_t place = 0;

	for (uint32_t end = k - 1; place < end;)
	{
		uint32_t middle = (place + end) / 2;

		if (list[middle] > offer)
			place = middle + 1;
		else
			end = middle;
	}
	if (list[place] == offer)
		return false;
	for (; place < k && offer != 0; place++)
	{
		Neighbour displaced = list[place];

		list[place] = offer;
		offer = displaced;
	}
	return true;
}

/* Every lane offers a neighbour, or 0. Each turn disposes of one offer. */
INLINE void
warp_offer(const SimilarLaunch *launch, Seeker *seeker, Neighbour offer)
{
	while (warp_any(offer > seeker->floor))
	{
		Neighbour best = warp_max(offer);

		if (LANE == 0 && neighbour_row(best) != seeker->itself)
			seeker->improved |= list_insert(seeker->list, launch->k, best);
		seeker_read_floor(launch, seeker);
		offer = offer == best ? 0 : offer;
	}
}

INLINE uint32_t
filter_bit(const Seeker *seeker, uint64_t element)
{
	return (uint32_t) (element * 0x9e3779b97f4a7c15 >> (64 - seeker->filter_bits));
}

/* `filter` is the warp's own, and has FILTER_WORDS. */
INLINE void
seeker_fill_filter(const SimilarLaunch *launch, Seeker *seeker, uint32_t *filter)
{
	uint32_t words = LESSER(GREATER(seeker->row.size, 1) * FILTER_WORDS_AN_ELEMENT, FILTER_WORDS);

	seeker->filter = filter;
	seeker->filter_bits = 64 - leading_zeros(words * 32 - 1);
	FOR_LANES(at, (1u << seeker->filter_bits) / 32)
		filter[at] = 0;
	warp_sync();
	for (uint32_t at = 0; LANE == 0 && at < seeker->row.size; at++)
	{
		uint32_t bit = filter_bit(seeker, row_element(&launch->queries.side, &seeker->row, at,
													  launch->kind == SIMILAR_WIDE_SETS));

		filter[bit / 32] |= 1u << bit % 32;
	}
	warp_sync();
}

/* No fewer than the common elements. Unlike a merge, it has no step that waits for the last. */
INLINE uint32_t
count_filtered(const SimilarLaunch *launch, const Seeker *seeker, const SimilarRow *right,
			   bool wide)
{
	uint32_t passed = 0;

	for (uint32_t at = 0; at < right->size; at++)
	{
		uint32_t bit = filter_bit(seeker, row_element(&launch->right, right, at, wide));

		passed += seeker->filter[bit / 32] >> bit % 32 & 1;
	}
	return LESSER(passed, seeker->row.size);
}

INLINE uint32_t
count_common(const SimilarLaunch *launch, const SimilarRow *left, const SimilarRow *right,
			 bool wide)
{
	uint32_t common = 0;

	for (uint32_t in_left = 0, in_right = 0; in_left < left->size && in_right < right->size;)
	{
		uint64_t one = row_element(&launch->queries.side, left, in_left, wide);
		uint64_t other = row_element(&launch->right, right, in_right, wide);

		common += one == other;
		in_left += one <= other;
		in_right += other <= one;
	}
	return common;
}

INLINE Neighbour
jaccard_neighbour(const SimilarLaunch *launch, uint32_t row, uint32_t common, uint32_t both)
{
	return neighbour_of((float) common / (float) (both - common), launch->right.first + row);
}

/* Whether the marks of two sets allow a neighbour above the floor. */
INLINE bool
marks_allow(const SimilarLaunch *launch, const Seeker *seeker, uint32_t row)
{
	const SimilarRow *left = &seeker->row;
	const SimilarRow *right = &launch->right.rows[row];
	int both = (int) (left->size + right->size);
	/* Each mark that only one set has stands for an element that only it has. */
	int apart =
		count_bits(left->marks[0] ^ right->marks[0]) + count_bits(left->marks[1] ^ right->marks[1]);
	float nearly_floor = neighbour_similarity(seeker->floor) * 0.9999f;

	return (float) (both - apart) >= nearly_floor * (float) (both + apart) &&
		   jaccard_neighbour(launch, row, (both - apart) / 2, both) > seeker->floor;
}

INLINE Neighbour
score_elements(const SimilarLaunch *launch, const Seeker *seeker, uint32_t row, bool wide)
{
	const SimilarRow *right = &launch->right.rows[row];
	uint32_t both = seeker->row.size + right->size;

	if (launch->right.first + row == seeker->itself ||
		jaccard_neighbour(launch, row, count_filtered(launch, seeker, right, wide), both) <=
			seeker->floor)
		return 0;
	return jaccard_neighbour(launch, row, count_common(launch, &seeker->row, right, wide), both);
}

/* May give 0 in place of a neighbour that is not above the floor. */
INLINE Neighbour
score_set(const SimilarLaunch *launch, const Seeker *seeker, uint32_t row)
{
	if (!marks_allow(launch, seeker, row))
		return 0;
	return launch->kind == SIMILAR_WIDE_SETS ? score_elements(launch, seeker, row, true)
											 : score_elements(launch, seeker, row, false);
}

/* Rounding must not take a cosine out of its range, nor make equal vectors differ. */
INLINE Neighbour
cosine_neighbour(const SimilarLaunch *launch, const Seeker *seeker, uint32_t row, float product)
{
	if (product > NEARLY_ONE && (product > 1 || seeker->row.hash == launch->right.rows[row].hash))
		product = 1;
	return neighbour_of(GREATER(product, -1.0f), launch->right.first + row);
}

/* No lesser product makes a neighbour above the floor. */
INLINE float
product_bar(const Seeker *seeker)
{
	float similarity = neighbour_similarity(seeker->floor);

	return similarity > -1 ? LESSER(similarity, NEARLY_ONE) : -2;
}

/* Lanes past the end repeat the last row, and equal offers count once. */
INLINE void
warp_offer_vectors(const SimilarLaunch *launch, Seeker *seeker, const uint32_t *rows,
				   uint32_t count)
{
	const float *own = (const float *) launch->queries.side.words + seeker->row.start;

	for (uint32_t first = 0; first < count; first += LANES * SCORED_AT_ONCE)
	{
		uint32_t chosen[SCORED_AT_ONCE];
		const float *vectors[SCORED_AT_ONCE];
		float products[SCORED_AT_ONCE];

		for (int at = 0; at < SCORED_AT_ONCE; at++)
		{
			chosen[at] = rows[LESSER(first + at * LANES + LANE, count - 1)];
			vectors[at] = side_vector(&launch->right, chosen[at], launch->dimensions);
		}
		dot_products(own, vectors, SCORED_AT_ONCE, launch->dimensions, products);
		for (int at = 0; at < SCORED_AT_ONCE; at++)
			warp_offer(launch, seeker, cosine_neighbour(launch, seeker, chosen[at], products[at]));
	}
}

INLINE void
warp_offer_rows(const SimilarLaunch *launch, Seeker *seeker, const uint32_t *rows, uint32_t count,
				uint32_t *filter)
{
	if (launch->kind == SIMILAR_VECTORS)
	{
		warp_offer_vectors(launch, seeker, rows, count);
		return;
	}
	seeker_fill_filter(launch, seeker, filter);
	for (uint32_t first = 0; first < count; first += LANES)
		warp_offer(launch, seeker,
				   first + LANE < count ? score_set(launch, seeker, rows[first + LANE]) : 0);
}

#endif
