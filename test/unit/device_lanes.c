/*
 * Stands in for the CUDA device with the GPU's own kernel code, run on the CPU. Each of a warp's
 * lanes is a coroutine that runs until the next warp-wide operation. So a machine without a GPU
 * tests the GPU's primitives, and that all lanes reach each of them together.
 */
#undef _FORTIFY_SOURCE /* It forbids a jump to another stack. */
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define WARP_LANES 32
#define STACK_SIZE (256 << 10)

static _Thread_local struct
{
	int x;
} threadIdx;

static const uint64_t *exchange(uint64_t word, int line);
static uint32_t ballot(int flag, int line);

/* NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names. */
#define __CUDACC__
#define __device__ __attribute__((unused))
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffsll __builtin_ffsll
#define __clzll(bits) ((bits) == 0 ? 64 : __builtin_clzll(bits))
#define __ldca(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define __threadfence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define __syncwarp() exchange(0, __LINE__)
#define __syncthreads() exchange(0, -__LINE__)
#define __ballot_sync(mask, flag) ballot(flag, __LINE__)
#define __any_sync(mask, flag) (ballot(flag, __LINE__) != 0)
#define __shfl_sync(mask, word, lane) exchange(word, __LINE__)[lane]
/* NOLINTEND(bugprone-reserved-identifier) */
#define atomicAdd(address, value) \
	_Generic(*(address), double : add_double, uint32_t : add32, default : add64)(address, value)
#define atomicMax(address, value) \
	_Generic(*(address), uint32_t : max32, default : max64)(address, value)
#define BLOCK_THREADS WARP_LANES
#define atomicExch(address, value) __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST)
#define atomicOr __sync_fetch_and_or
#define atomicCAS __sync_val_compare_and_swap

static uint32_t
add32(uint32_t *address, uint32_t value)
{
	return __sync_fetch_and_add(address, value);
}

static uint64_t
add64(unsigned long long *address, uint64_t value)
{
	return __sync_fetch_and_add(address, value);
}

static double
add_double(double *address, double value)
{
	double seen = *address;
	double sum;

	do
		sum = seen + value;
	while (!__atomic_compare_exchange(address, &seen, &sum, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
	return seen;
}

#define DEFINE_MAX(name, type) \
	static void name(__typeof__(type) *address, type value) \
	{ \
		for (type seen = 0, before = 1; seen != before && seen < value;) \
			seen = atomicCAS(address, before = seen, value); \
	}
DEFINE_MAX(max32, uint32_t)
DEFINE_MAX(max64, unsigned long long)

#include "items.h"
#include "pipeline.h"
#include "service/device.h"
#include "service/support.h"
#include "service/thread_pool.h"
#include "similar_kernels.h"

/* A thread's warp. Two rounds of words are kept, since a lane reads one as others fill the next. */
typedef struct Lanes
{
	jmp_buf places[WARP_LANES];
	jmp_buf caller;
	uint64_t words[2][WARP_LANES];
	uint32_t round;
	int line; /* of the operation that the lanes are at */
	int turn;
	int order; /* varies who goes first, so that a missing warp_sync() shows */
	const Pipeline *pipeline;
	const ItemLaunch *launch;	  /* in its place, if the warp is a block */
	const SimilarLaunch *similar; /* in place of both */
	uint32_t number;
	SharedMemory shared;
	SimilarScratch scratch;
} Lanes;

static _Thread_local Lanes lanes;
static _Thread_local char *stacks;

static void
resume(int turn)
{
	lanes.turn = turn;
	threadIdx.x = turn ^ lanes.order;
	_longjmp(lanes.places[threadIdx.x], 1);
}

static void
require_same_place(int line)
{
	if (lanes.turn > 0 && line != lanes.line)
		service_fail("lanes diverged: at lines %d and %d", lanes.line, line);
	lanes.line = line;
}

static const uint64_t *
exchange(uint64_t word, int line)
{
	require_same_place(line);
	lanes.words[lanes.round % 2][threadIdx.x] = word;
	lanes.round += lanes.turn == WARP_LANES - 1;
	if (_setjmp(lanes.places[threadIdx.x]) == 0)
		resume((lanes.turn + 1) % WARP_LANES);
	return lanes.words[(lanes.round - 1) % 2];
}

static uint32_t
ballot(int flag, int line)
{
	const uint64_t *flags = exchange(flag != 0, line);
	uint32_t bits = 0;

	for (int lane = 0; lane < WARP_LANES; lane++)
		bits |= (uint32_t) flags[lane] << lane;
	return bits;
}

static void
lane_main(void)
{
	for (;;)
	{
		Warp warp;

		if (_setjmp(lanes.places[threadIdx.x]) == 0)
			_longjmp(lanes.caller, 1);
		/* A GPU thread's local memory starts as garbage. */
		memset(&warp, 0xa5, sizeof(warp));
		if (lanes.similar != NULL)
			similar_run(lanes.similar->kernel, lanes.similar, &lanes.scratch, lanes.number);
		else if (lanes.launch != NULL)
			block_run(lanes.launch->kernel, lanes.launch, &lanes.shared, lanes.number);
		else
			pipeline_run(&warp, lanes.pipeline, lanes.number);
		exchange(0, 0);
	}
}

/* Runs a lane until it waits for the next warp. */
static void
park(int lane, ucontext_t *start)
{
	if (_setjmp(lanes.caller) != 0)
		return;
	if (start == NULL)
		resume(lane);
	threadIdx.x = lane;
	setcontext(start);
}

static void
create_lanes(void)
{
	stacks = host_allocate(WARP_LANES, STACK_SIZE);
	for (int lane = 0; lane < WARP_LANES; lane++)
	{
		ucontext_t start;

		getcontext(&start);
		start.uc_stack = (stack_t){.ss_sp = stacks + lane * STACK_SIZE, .ss_size = STACK_SIZE};
		makecontext(&start, lane_main, 0);
		park(lane, &start);
	}
}

static void
run_lanes(const Pipeline *pipeline, const ItemLaunch *launch, uint32_t number)
{
	if (stacks == NULL)
		create_lanes();
	lanes.pipeline = pipeline;
	lanes.launch = launch;
	lanes.number = number;
	lanes.order = (lanes.order + 13) % WARP_LANES;
	for (int turn = 0; turn < WARP_LANES; turn++)
		park(turn, NULL);
}

static void
run_warp(void *workspace, const void *pipeline, uint32_t warp)
{
	(void) workspace;
	run_lanes(pipeline, NULL, warp);
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	thread_pool_run(stream->own, run_warp, pipeline, warps);
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	(void) stream;
	for (uint64_t item = launch->end; item-- > launch->first;)
		if (launch->kernel < FIRST_BLOCK_KERNEL)
			item_run(launch, item);
		else
		{
			memset(&lanes.shared, 0xa5, sizeof(lanes.shared));
			run_lanes(NULL, launch, item);
		}
}

static void
run_similar(Stream *stream, const SimilarLaunch *launch)
{
	(void) stream;
	lanes.similar = launch;
	for (uint32_t item = launch->end; item-- > launch->first;)
	{
		memset(&lanes.scratch, 0xa5, sizeof(lanes.scratch));
		run_lanes(NULL, NULL, item);
	}
	lanes.similar = NULL;
}

const char *
device_open_cuda(uint32_t count)
{
	device_open_cpu(count, 0);
	strcpy(device.report.name, "emulated lanes"); /* NOLINT: it fits */
	device.report.is_cuda = true;
	device.tile_rows = device.least_morsel_rows = TILE;
	device.span_rows = SPAN_TILES * TILE;
	device.max_warps = 48;
	device.replicas = device.replicated_groups = 64;
	device.run_pipeline = run_pipeline;
	device.run_items = run_items;
	device.run_similar = run_similar;
	return NULL;
}
