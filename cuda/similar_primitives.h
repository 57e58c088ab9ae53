/*
 * The similarity join's only kernel code that differs between the devices.
 */
#ifndef GPUJOIN_SIMILAR_PRIMITIVES_H
#define GPUJOIN_SIMILAR_PRIMITIVES_H

#include "similar_launch.h"
#include "tile.h"

#ifdef __CUDACC__

#define count_bits(word) __popcll(word)
#define raise_word(address, value) atomicMax(address, value)
#define UNROLL_GROUP _Pragma("unroll")
/* Goes before a loop over all minhash bins, so that they can be registers. */
#define ALL_BINS_AT_ONCE _Pragma("unroll")
/* The candidate vectors that a lane reads at once. */
#define SCORED_AT_ONCE 1

typedef struct Octet
{
	__align__(16) float parts[VECTOR_STEP];
} Octet;

INLINE void
octet_add_product(Octet *sum, const Octet *one, const float *other)
{
	Octet loaded = *(const Octet *) other;

	UNROLL_GROUP
	for (int at = 0; at < VECTOR_STEP; at++)
		sum->parts[at] += one->parts[at] * loaded.parts[at];
}

#else

#define count_bits(word) __builtin_popcountll(word)
#define UNROLL_GROUP _Pragma("GCC unroll 8")
/* This side effect keeps gcc from fusing two turns of an outer loop, which it leaves scalar. */
#define ALL_BINS_AT_ONCE __asm__ volatile("");
#define SCORED_AT_ONCE VECTOR_GROUP

INLINE void
raise_word(uint32_t *address, uint32_t value)
{
	uint32_t seen = READ_PLAIN(address);

	while (seen < value && !__atomic_compare_exchange_n(address, &seen, value, true,
														__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

typedef float EightFloats __attribute__((vector_size(VECTOR_STEP * sizeof(float)), aligned(4)));

typedef struct Octet
{
	EightFloats parts;
} Octet;

INLINE void
octet_add_product(Octet *sum, const Octet *one, const float *other)
{
	sum->parts += one->parts * *(const EightFloats *) other;
}

#endif

/* Adds up the parts of each of a constant number of sums, in one order on every device. */
INLINE void
octet_totals(const Octet *sums, int count, float *totals)
{
#if defined(__AVX2__) && !defined(__CUDACC__)
	if (count == VECTOR_GROUP)
	{
		__m256 halves[4];

		UNROLL_GROUP
		for (int at = 0; at < 4; at++)
			halves[at] = _mm256_permute2f128_ps(sums[at].parts, sums[at + 4].parts, 0x20) +
						 _mm256_permute2f128_ps(sums[at].parts, sums[at + 4].parts, 0x31);
		_mm256_storeu_ps(totals, _mm256_hadd_ps(_mm256_hadd_ps(halves[0], halves[1]),
												_mm256_hadd_ps(halves[2], halves[3])));
		return;
	}
#endif
	UNROLL_GROUP
	for (int at = 0; at < count; at++)
	{
		const Octet sum = sums[at];

		totals[at] = ((sum.parts[0] + sum.parts[4]) + (sum.parts[1] + sum.parts[5])) +
					 ((sum.parts[2] + sum.parts[6]) + (sum.parts[3] + sum.parts[7]));
	}
}

#endif
