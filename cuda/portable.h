/*
 * Spellings that let one C source serve gcc and nvcc.
 */
#ifndef GPUJOIN_PORTABLE_H
#define GPUJOIN_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define OUTLINE static __device__ __noinline__
#else
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline, unused))
#endif

/* Reads memory that no running kernel writes. */
#ifdef __CUDA_ARCH__
#define READ_ONLY(address) __ldg(address)
#else
#define READ_ONLY(address) (*(address))
#endif

typedef __int128 Wide;
typedef unsigned __int128 UnsignedWide;

#define ROUND_UP(size, unit) (((size) + (unit) -1) / (unit) * (unit))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#endif
