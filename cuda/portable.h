/*
 * Spellings that let one C source serve gcc and nvcc.
 */
#ifndef GPUJOIN_PORTABLE_H
#define GPUJOIN_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define OUTLINE static __device__ __noinline__
/* In a called function, every access to global memory costs two more instructions. */
#define CALLED_ONCE INLINE
/* The registers that a function needs are lost to all its callers, so a large one goes in parts. */
#define HEAVY OUTLINE
#define LOOKUP_TABLE static __device__ const
#else
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline, unused))
#define CALLED_ONCE OUTLINE
#define HEAVY INLINE
#define LOOKUP_TABLE static const
#endif

#ifdef __CUDA_ARCH__

/* Reads memory that no running kernel writes. */
#define READ_ONLY(address) __ldg(address)

INLINE void
prefetch_line(const void *address)
{
	asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

INLINE uint64_t
clock_microseconds(void)
{
	uint64_t nanoseconds;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
	return nanoseconds / 1000;
}

#else

#define READ_ONLY(address) (*(address))

INLINE void
prefetch_line(const void *address)
{
	__builtin_prefetch(address, 0, 2);
}

INLINE uint64_t
clock_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t) now.tv_sec * 1000000 + (uint64_t) now.tv_nsec / 1000;
}

#endif

typedef __int128 Wide;
typedef unsigned __int128 UnsignedWide;

#define ROUND_UP(size, unit) (((size) + (unit) -1) / (unit) * (unit))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#endif
