/*
 * Sketches: one-pass minhash of a set, and signed random projections of a vector.
 */
#ifndef GPUJOIN_SIMILAR_SKETCH_H
#define GPUJOIN_SIMILAR_SKETCH_H

#include "similar_exact.h"

#define CENTRE_SAMPLE_ROWS 1024
/* Where a float's exponent and two more bits put 2 to the power of -28. */
#define LEAST_MAGNITUDE ((127 - 28) << 2)

/* The two least hashes that each bin has seen. */
typedef struct Bins
{
	uint32_t least[MINHASH_BINS];
	uint32_t second[MINHASH_BINS];
} Bins;

INLINE void
bins_empty(Bins *bins)
{
	ALL_BINS_AT_ONCE
	for (uint32_t bin = 0; bin < MINHASH_BINS; bin++)
		bins->least[bin] = bins->second[bin] = UINT32_MAX;
}

INLINE void
bin_add(Bins *bins, uint32_t bin, uint32_t hash)
{
	uint32_t loser = GREATER(bins->least[bin], hash);

	bins->least[bin] = LESSER(bins->least[bin], hash);
	bins->second[bin] = LESSER(bins->second[bin], loser);
}

INLINE uint64_t
element_hash(const SimilarLaunch *launch, const SimilarRow *row, uint32_t at)
{
	return hash_mix(launch->round.seed,
					row_element(&launch->queries.side, row, at, launch->kind == SIMILAR_WIDE_SETS));
}

/*
 * In one pass each element goes to one bin. A set too small to give every bin two makes up the rest
 * from all its elements, in an order of that bin's own, so two sets still agree in a bin as often
 * as they are similar.
 */
INLINE void
minhash_row(const SimilarLaunch *launch, const SimilarRow *row, const uint32_t *factors,
			Sketch *sketch)
{
	Bins own;
	Bins spare;
	uint32_t worst = 0;

	bins_empty(&own);
	bins_empty(&spare);
	for (uint32_t at = 0; at < row->size; at++)
	{
		uint64_t hash = element_hash(launch, row, at);

		bin_add(&own, (hash >> 32) % MINHASH_BINS, (uint32_t) hash);
	}
	ALL_BINS_AT_ONCE
	for (uint32_t bin = 0; bin < MINHASH_BINS; bin++)
		worst = GREATER(worst, own.second[bin]);
	for (uint32_t at = 0; worst == UINT32_MAX && at < row->size; at++)
	{
		uint32_t hash = (uint32_t) element_hash(launch, row, at);

		ALL_BINS_AT_ONCE
		for (uint32_t bin = 0; bin < MINHASH_BINS; bin++)
			bin_add(&spare, bin, hash * factors[bin]);
	}
	ALL_BINS_AT_ONCE
	for (uint32_t bin = 0; bin < MINHASH_BINS; bin++)
	{
		uint32_t least = own.least[bin];
		uint32_t second = own.second[bin];
		uint32_t spare_least = spare.least[bin];
		uint32_t spare_second = spare.second[bin];
		uint32_t next_spare = least != UINT32_MAX ? spare_least : spare_second;

		sketch->minhashes[bin][0] = (uint16_t) (least != UINT32_MAX ? least : spare_least);
		sketch->minhashes[bin][1] = (uint16_t) (second != UINT32_MAX ? second : next_spare);
	}
}

INLINE void
minhash_rows(const SimilarLaunch *launch, uint32_t item)
{
	uint32_t factors[MINHASH_BINS];

	ALL_BINS_AT_ONCE
	for (uint32_t bin = 0; bin < MINHASH_BINS; bin++)
		factors[bin] = (uint32_t) hash_mix(HASH_SEED, bin) | 1;
	FOR_ITEM_ROWS(query, item, launch->queries.count)
	{
		SimilarRow row = launch->queries.side.rows[query_row(launch, query)];

		minhash_row(launch, &row, factors, &launch->round.sketches[query]);
	}
}

/* Planes through the origin would rarely part vectors that all point much the same way. */
INLINE void
find_centre(const SimilarLaunch *launch, uint32_t item)
{
	uint32_t rows = LESSER(launch->right.count, CENTRE_SAMPLE_ROWS);
	uint32_t stride = launch->right.count / rows;

	FOR_ITEM_ROWS(dimension, item, launch->dimensions)
	{
		float sum = 0;

		for (uint32_t at = 0; at < rows; at++)
			sum += side_vector(&launch->right, at * stride, launch->dimensions)[dimension];
		launch->round.centre[dimension] = sum / (float) rows;
	}
}

INLINE void
draw_plane(const SimilarLaunch *launch, uint32_t plane)
{
	const LshRound *round = &launch->round;
	float *normal = round->planes + (size_t) plane * launch->dimensions;
	const float *centre = round->centre;

	FOR_LANES(dimension, launch->dimensions)
	{
		uint64_t hash = hash_mix(round->seed, (uint64_t) plane << 32 | dimension);
		int sum = 0;

		/* Four uniform numbers add up to a nearly normal one. */
		for (int shift = 0; shift < 64; shift += 16)
			sum += (int16_t) (hash >> shift);
		normal[dimension] = (float) sum / 65536;
	}
	warp_sync();
	if (LANE == 0)
		dot_products(normal, &centre, 1, launch->dimensions, &round->plane_offsets[plane]);
}

INLINE uint8_t
projection_byte(float distance)
{
	uint32_t bits;
	int magnitude;

	memcpy(&bits, &distance, sizeof(bits));
	magnitude = (int) ((bits & 0x7fffffff) >> 21) - LEAST_MAGNITUDE;
	return (uint8_t) (LESSER(GREATER(magnitude, 0), 127) << 1 | bits >> 31);
}

INLINE void
project_vectors(const SimilarLaunch *launch, uint32_t group)
{
	const LshRound *round = &launch->round;
	const float *vectors[VECTOR_GROUP];

	group_vectors(launch, group, vectors);
	FOR_LANES(plane, PLANES)
	{
		float products[VECTOR_GROUP];

		dot_products(round->planes + (size_t) plane * launch->dimensions, vectors, VECTOR_GROUP,
					 launch->dimensions, products);
		UNROLL_GROUP
		for (int at = 0; at < VECTOR_GROUP; at++)
		{
			round->sketches[group_query(launch, group, at)].projections[plane] =
				projection_byte(products[at] - round->plane_offsets[plane]);
		}
	}
}

/* Probe 0 is the row's own bucket. Each later one has a runner-up in place of one minhash. */
INLINE void
minhash_keys(const Sketch *sketch, uint64_t seed, uint32_t length, uint32_t probes, uint64_t *keys)
{
	for (uint32_t probe = 0; probe < probes; probe++)
	{
		uint32_t bin = (uint32_t) seed;
		uint64_t key = 0;

		for (uint32_t at = 0; at < length; at++, bin += (uint32_t) (seed >> 32) | 1)
			key = key * 0x9e3779b97f4a7c15 + sketch->minhashes[bin % MINHASH_BINS][at + 1 == probe];
		keys[probe] = key;
	}
}

/* Here the later probes cross the nearest plane, the next nearest, and both. */
INLINE void
projection_keys(const Sketch *sketch, uint64_t seed, uint32_t length, uint32_t probes,
				uint64_t *keys)
{
	uint32_t plane = (uint32_t) seed;
	uint32_t nearest = UINT32_MAX;
	uint32_t next = UINT32_MAX;
	uint64_t key = 0;

	for (uint32_t at = 0; at < length; at++, plane += (uint32_t) (seed >> 32) | 1)
	{
		uint32_t projection = sketch->projections[plane % PLANES];
		uint32_t distance = projection << 6 | at;
		uint32_t farther = GREATER(nearest, distance);

		key |= (uint64_t) (projection & 1) << at;
		nearest = LESSER(nearest, distance);
		next = LESSER(next, farther);
	}
	for (uint32_t probe = 0; probe < probes; probe++)
		keys[probe] =
			key ^ (uint64_t) (probe & 1) << nearest % 64 ^ (uint64_t) (probe >> 1) << next % 64;
}

#endif
