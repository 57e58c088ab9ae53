/*
 * The primitives: the only kernel code that differs between the devices.
 *
 * A warp works on a tile of rows. Under nvcc its 32 lanes hold four items each. On the CPU one
 * thread is the warp, and a loop over the items is one that gcc can vectorise. Functions named
 * warp_* and tile_* must be called by all lanes together.
 */
#ifndef GPUJOIN_TILE_H
#define GPUJOIN_TILE_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "portable.h"
#include "tile_size.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the loop macros declare their first argument. */
#ifdef __CUDACC__

#define TILE GPU_TILE_ROWS
#define SPAN_TILES GPU_SPAN_TILES
#define LANES 32
#define ITEMS (TILE / LANES)
#define LANE ((int) (threadIdx.x % LANES))
#define ALL_LANES 0xffffffff
#define ITEM_INDEX(i) ((i) *LANES + LANE)

/* Items past the count are visited here and not on the CPU; they are never live. */
#define FOR_ITEMS(i, count) _Pragma("unroll") for (int i = 0; i < ITEMS; i++)
/* For a body too large to repeat. */
#define FOR_ITEMS_ROLLED(i, count) _Pragma("unroll 1") for (int i = 0; i < ITEMS; i++)
/* For a body whose items do not depend on each other. */
#define FOR_ITEMS_APART(i, count) FOR_ITEMS(i, count)
/* The same over a constant number of tiles. */
#define FOR_SPAN(i, tiles, count) _Pragma("unroll") for (int i = 0; i < (tiles) *ITEMS; i++)
/* Whether to read for an item where reading is safe but only a live item needs it. */
#define WORTH_READING(live) (live)

/* The flagged items of a tile, ranked in order. */
typedef struct Selection
{
	int count;
	int rank[ITEMS]; /* -1 if not flagged */
} Selection;

/* The inner loop runs once or not at all. An `if` would capture the caller's `else`. */
#define FOR_SELECTED(i, k, selection) \
	FOR_ITEMS(i, TILE) \
		for (int k = (selection)->rank[i]; k >= 0; k = -1)

INLINE void
tile_select(Selection *selection, const uint8_t *flags, int count)
{
	int total = 0;

	FOR_ITEMS(i, count)
	{
		uint32_t flagged = __ballot_sync(ALL_LANES, flags[i]);

		selection->rank[i] = flags[i] ? total + __popc(flagged & ((1u << LANE) - 1)) : -1;
		total += __popc(flagged);
	}
	selection->count = total;
}

INLINE int
warp_sum(int number)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
	return __reduce_add_sync(ALL_LANES, number);
#else
	for (int distance = 1; distance < LANES; distance *= 2)
		number += (int) __shfl_sync(ALL_LANES, number, LANE ^ distance);
	return number;
#endif
}

/* Lists the numbers of a span's flagged rows, each lane's together. */
INLINE void
span_list(uint32_t *list, const uint8_t *flags, uint32_t first, int count)
{
	int end = 0;

	FOR_SPAN(i, SPAN_TILES, count)
		end += flags[i];
	for (int distance = 1; distance < LANES; distance *= 2)
	{
		int earlier = (int) __shfl_sync(ALL_LANES, end, (LANE - distance) & (LANES - 1));

		end += LANE >= distance ? earlier : 0;
	}
	FOR_SPAN(i, SPAN_TILES, count)
		if (flags[i])
			list[--end] = first + ITEM_INDEX(i);
}

/* Starts to bring in a later tile of a column, since a warp has only one in flight. */
INLINE void
tile_prefetch(const void *values, uint32_t width, uint32_t first, int count)
{
	if (LANE * ITEMS < count)
		prefetch_line((const char *) values + ((size_t) first + LANE * ITEMS) * width);
}

INLINE void
warp_sync(void)
{
	__syncwarp();
}

INLINE bool
warp_any(bool flag)
{
	return __any_sync(ALL_LANES, flag);
}

INLINE uint64_t
warp_read_lane(uint64_t word, int lane)
{
	return __shfl_sync(ALL_LANES, word, lane);
}

INLINE int
lowest_bit(uint64_t bits)
{
	return __ffsll((long long) bits) - 1;
}

INLINE int
leading_zeros(uint64_t bits)
{
	return __clzll((long long) bits);
}

#define atomic_add32(address, value) atomicAdd(address, value)
#define atomic_or32(address, value) atomicOr(address, value)
#define atomic_swap32_if(address, expected, value) atomicCAS(address, expected, value)
#define atomic_add64(address, value) atomicAdd((unsigned long long *) (address), value)
#define atomic_swap64(address, value) atomicExch((unsigned long long *) (address), value)
#define atomic_max64(address, value) atomicMax((unsigned long long *) (address), value)
#define atomic_swap64_if(address, expected, value) \
	atomicCAS((unsigned long long *) (address), expected, value)
#define atomic_add_double(address, value) atomicAdd((double *) (address), value)

/* A read that sees other warps' writes, and one that may see an older value but is cheaper. */
#define READ_FRESH(type, address) (*(volatile const type *) (address))
#define READ_CACHED(type, address) __ldca((const type *) (address))
/* Like the second, for an address that may be in shared memory. */
#define READ_PLAIN(address) (*(address))
#define WRITE_SHARED(type, address, value) (*(volatile type *) (address) = (value))
/* Whoever reads this value can also read the earlier writes. */
#define PUBLISH(type, address, value) (__threadfence(), WRITE_SHARED(type, address, value))
#define atomic_publish64_if(address, expected, value) \
	(__threadfence(), atomic_swap64_if(address, expected, value))

/* Lanes share the replicas of a group's totals, so they must use atomics. */
#define OWNS_REPLICA false

#else

#define TILE CPU_TILE_ROWS
#define SPAN_TILES 1
#define LANES 1
#define ITEMS TILE
#define LANE 0
#define ITEM_INDEX(i) (i)

#define FOR_ITEMS(i, count) for (int i = 0, i##_end = (count); i < i##_end; i++)
#define FOR_ITEMS_ROLLED(i, count) FOR_ITEMS(i, count)
#ifdef __clang__
#define FOR_ITEMS_APART(i, count) FOR_ITEMS(i, count)
#else
#define FOR_ITEMS_APART(i, count) _Pragma("GCC ivdep") FOR_ITEMS(i, count)
#endif
#define FOR_SPAN(i, tiles, count) FOR_ITEMS_APART(i, count)
#define WORTH_READING(live) ((void) (live), true)

typedef struct Selection
{
	int count;
	uint16_t item[TILE + 1];
} Selection;

#define FOR_SELECTED(i, k, selection) \
	for (int k = 0, k##_end = (selection)->count, i; k < k##_end && (i = (selection)->item[k], 1); \
		 k++)

INLINE int
lowest_bit(uint64_t bits)
{
	return __builtin_ctzll(bits);
}

INLINE int
leading_zeros(uint64_t bits)
{
	return bits == 0 ? 64 : __builtin_clzll(bits);
}

/* Flags are 0 or 1. Gathering 64 of them into a word makes a sparse tile cheap. */
INLINE void
tile_select(Selection *selection, const uint8_t *flags, int count)
{
	int total = 0;
	int first = 0;

	for (; first + 64 <= count; first += 64)
	{
		uint64_t flagged = 0;

		for (int part = 0; part < 64; part += 8)
		{
			uint64_t eight;

			memcpy(&eight, flags + first + part, sizeof(eight));
			flagged |= (eight * 0x0102040810204080 >> 56) << part;
		}
		for (; flagged != 0; flagged &= flagged - 1)
			selection->item[total++] = (uint16_t) (first + lowest_bit(flagged));
	}
	for (; first < count; first++)
	{
		selection->item[total] = (uint16_t) first;
		total += flags[first];
	}
	selection->count = total;
}

INLINE int
warp_sum(int number)
{
	return number;
}

INLINE void
span_list(uint32_t *list, const uint8_t *flags, uint32_t first, int count)
{
	Selection selection;

	tile_select(&selection, flags, count);
	FOR_SELECTED(i, rank, &selection)
		list[rank] = first + i;
}

INLINE void
tile_prefetch(const void *values, uint32_t width, uint32_t first, int count)
{
	for (uint32_t offset = 0; offset < count * width; offset += 64)
		prefetch_line((const char *) values + (size_t) first * width + offset);
}

INLINE void
warp_sync(void)
{
}

INLINE bool
warp_any(bool flag)
{
	return flag;
}

INLINE uint64_t
warp_read_lane(uint64_t word, int lane)
{
	(void) lane;
	return word;
}

#define atomic_add32(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomic_or32(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)
#define atomic_swap32_if(address, expected, value) \
	__sync_val_compare_and_swap(address, expected, value)
#define atomic_add64(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomic_swap64(address, value) __atomic_exchange_n(address, value, __ATOMIC_RELAXED)
#define atomic_swap64_if(address, expected, value) \
	__sync_val_compare_and_swap(address, expected, value)

#define READ_FRESH(type, address) __atomic_load_n((const type *) (address), __ATOMIC_ACQUIRE)
#define READ_CACHED(type, address) READ_FRESH(type, address)
#define READ_PLAIN(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define WRITE_SHARED(type, address, value) \
	__atomic_store_n((type *) (address), value, __ATOMIC_RELAXED)
#define PUBLISH(type, address, value) __atomic_store_n((type *) (address), value, __ATOMIC_RELEASE)
#define atomic_publish64_if atomic_swap64_if

INLINE void
atomic_max64(uint64_t *address, uint64_t value)
{
	uint64_t seen = READ_FRESH(uint64_t, address);

	while (seen < value && !__atomic_compare_exchange_n(address, &seen, value, true,
														__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

INLINE double
atomic_add_double(uint64_t *address, double value)
{
	double *total = (double *) address;
	double seen;
	double sum;

	__atomic_load(total, &seen, __ATOMIC_RELAXED);
	do
		sum = seen + value;
	while (
		!__atomic_compare_exchange(total, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return seen;
}

/* There are as many replicas as warps. */
#define OWNS_REPLICA true

#endif

/* Spreads the numbers below a limit over the lanes. */
#define FOR_LANES(n, limit) for (uint32_t n = LANE; n < (limit); n += LANES)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A bit for each word that is below the limit. */
INLINE uint32_t
four_words_below(const int64_t *words, int64_t limit)
{
#if defined(__AVX2__) && !defined(__CUDACC__)
	return _mm256_movemask_pd((__m256d) _mm256_cmpgt_epi64(
		_mm256_set1_epi64x(limit), _mm256_loadu_si256((const __m256i *) words)));
#else
	uint32_t below = 0;

	for (int at = 0; at < 4; at++)
		below |= (uint32_t) (words[at] < limit) << at;
	return below;
#endif
}

/* The row of an item, when rows count up. In this form all items share one address calculation. */
INLINE size_t
item_row(uint32_t first, int i)
{
	return (size_t) (first + LANE) + (size_t) i * LANES;
}

INLINE int
span_count(const uint8_t *flags, int tiles, int count)
{
	uint16_t total = 0;

	(void) tiles;
	FOR_SPAN(i, tiles, count)
		total += flags[i];
	return warp_sum(total);
}

INLINE int
tile_count(const uint8_t *flags, int count)
{
	return span_count(flags, 1, count);
}

INLINE bool
tile_any(const uint8_t *flags, int count)
{
	uint8_t any = 0;

	FOR_ITEMS(i, count)
		any |= flags[i];
	return warp_any(any != 0);
}

/* The sum of the lanes before this one. */
INLINE uint64_t
warp_prefix_sum(uint64_t word, uint64_t *total)
{
	uint64_t sum = word;

	for (int distance = 1; distance < LANES; distance *= 2)
	{
		uint64_t earlier = warp_read_lane(sum, GREATER(LANE - distance, 0));

		sum += LANE >= distance ? earlier : 0;
	}
	*total = warp_read_lane(sum, LANES - 1);
	return sum - word;
}

INLINE uint64_t
warp_max(uint64_t word)
{
	for (int distance = 1; distance < LANES; distance *= 2)
	{
		uint64_t other = warp_read_lane(word, LANE ^ distance);

		word = GREATER(word, other);
	}
	return word;
}

/* Adds to a counter once for the whole warp, and gives every lane its old value. */
INLINE uint64_t
warp_reserve(uint64_t *counter, uint64_t amount)
{
	uint64_t first = 0;

	if (LANE == 0)
		first = atomic_add64(counter, amount);
	return warp_read_lane(first, 0);
}

#endif
