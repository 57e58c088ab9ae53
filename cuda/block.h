/*
 * A block: threads that share a little fast memory, and work on BLOCK_ROWS rows in phases. On the
 * CPU one thread is the block. Functions named block_* must be called by all its threads together.
 */
#ifndef GPUJOIN_BLOCK_H
#define GPUJOIN_BLOCK_H

#include "item_launch.h"
#include "warp.h"

#ifdef __CUDACC__

#ifndef BLOCK_THREADS
#define BLOCK_THREADS 512
#endif
#define THREAD ((uint32_t) threadIdx.x)
#define block_sync() __syncthreads()
#define shared_add(address, value) atomicAdd(address, value)
#define UNROLLED _Pragma("unroll")
#define BLOCK_ITEMS_OF(count) BLOCK_ITEMS

#else

#define BLOCK_THREADS 1
#define THREAD 0u
#define block_sync() ((void) 0)
#define UNROLLED
#define BLOCK_ITEMS_OF(count) (count)

INLINE uint32_t
shared_add(uint32_t *address, uint32_t value)
{
	return (*address += value) - value;
}

#endif

#define BLOCK_ITEMS (BLOCK_ROWS / BLOCK_THREADS)
#define BLOCK_WARPS (BLOCK_THREADS / LANES)
/* The place in the block of a thread's item. */
#define BLOCK_INDEX(i) ((i) *BLOCK_THREADS + THREAD)

/* NOLINTBEGIN(bugprone-macro-parentheses): the loop macros declare their first argument. */
#define FOR_BLOCK_ITEMS(i, count) \
	UNROLLED for (uint32_t i = 0; i < BLOCK_ITEMS_OF(count); \
				  i++) for (bool i##_due = BLOCK_INDEX(i) < (count); i##_due; i##_due = false)
#define FOR_THREADS(n, limit) for (uint32_t n = THREAD; n < (limit); n += BLOCK_THREADS)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Room for the groups of two earlier ones, which is all that a block's rows usually touch. */
#define BLOCK_COUNTERS (2 << MOST_PASS_BITS)

typedef struct SharedMemory
{
	union
	{
		uint64_t words[BLOCK_ROWS];
		uint64_t slots[MOST_PARTITION_SLOTS];
		uint32_t halves[2 * BLOCK_ROWS];
	};
	uint32_t counts[BLOCK_COUNTERS + 1];
	uint32_t starts[BLOCK_COUNTERS];
	uint32_t warp_sums[BLOCK_WARPS];
	uint32_t common[2];
} SharedMemory;

/* The sum of the threads before this one. */
INLINE uint32_t
block_prefix_sum(SharedMemory *shared, uint32_t number)
{
	uint64_t total;
	uint32_t sum = (uint32_t) warp_prefix_sum(number, &total);

	if (LANE == 0)
		shared->warp_sums[THREAD / LANES] = (uint32_t) total;
	block_sync();
	for (uint32_t warp = THREAD / LANES; warp > 0; warp--)
		sum += shared->warp_sums[warp - 1];
	return sum;
}

/* Replaces each number by the sum of those before it. */
INLINE void
block_scan(SharedMemory *shared, uint32_t *numbers, uint32_t count)
{
	uint32_t each = (count + BLOCK_THREADS - 1) / BLOCK_THREADS;
	uint32_t first = LESSER(THREAD * each, count);
	uint32_t end = LESSER(first + each, count);
	uint32_t sum = 0;

	for (uint32_t at = first; at < end; at++)
		sum += numbers[at];
	sum = block_prefix_sum(shared, sum);
	for (uint32_t at = first; at < end; at++)
	{
		uint32_t number = numbers[at];

		numbers[at] = sum;
		sum += number;
	}
	block_sync();
}

#endif
