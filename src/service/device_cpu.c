/*
 * The CPU device: the same kernels, with a thread for each warp. A stream is a thread's workspace.
 */
#include <sched.h>

#include "kernels.h"
#include "service/cpu_memory.h"
#include "service/cpu_sort.h"
#include "service/device.h"
#include "service/support.h"
#include "service/thread_pool.h"
#include "similar_launch.h"
#include "tile_size.h"

#define ITEMS_A_PART 8192
#define BLOCKS_A_PART 4
#define PARTS_A_THREAD 64
#define SIMILAR_PARTS_A_THREAD 8
#define RADIX_ROWS (1 << 20)
#define BYTES_A_PART ((size_t) 1 << 20)

static const CpuKernels *kernels;

static void
open_stream(Stream *stream)
{
	stream->own = thread_pool_new_workspace();
}

static void
close_stream(Stream *stream)
{
	free(stream->own);
}

static void *
allocate(Stream *stream, size_t size)
{
	/* The kernel would grant more than there is, and kill a server process when it is touched. */
	if (device_memory_used(stream->device) + size > device.report.memory_total)
		return NULL;
	return cpu_memory_allocate(size);
}

static void
release(Stream *stream, void *address)
{
	(void) stream;
	cpu_memory_release(address);
}

static void
copy(Stream *stream, void *to, const void *from, size_t size)
{
	(void) stream;
	if (size > 0)
		memcpy(to, from, size);
}

typedef struct Extent
{
	char *start;
	size_t size;
} Extent;

static void
zero_part(void *workspace, const void *argument, uint32_t part)
{
	const Extent *extent = argument;
	size_t offset = part * BYTES_A_PART;

	(void) workspace;
	memset(extent->start + offset, 0, LESSER(BYTES_A_PART, extent->size - offset));
}

static void
zero(Stream *stream, void *address, size_t size)
{
	Extent extent = {address, size};

	thread_pool_run(stream->own, zero_part, &extent, size / BYTES_A_PART + 1);
}

static void
run_warp(void *workspace, const void *pipeline, uint32_t warp)
{
	kernels->run_warp(workspace, pipeline, warp);
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	thread_pool_run(stream->own, run_warp, pipeline, warps);
}

static uint64_t
part_items(const ItemLaunch *launch)
{
	return launch->kernel < FIRST_BLOCK_KERNEL ? ITEMS_A_PART : BLOCKS_A_PART;
}

static void
run_some_items(void *workspace, const void *argument, uint32_t part)
{
	const ItemLaunch *launch = argument;
	uint64_t first = launch->first + part * part_items(launch);

	(void) workspace;
	kernels->run_items(launch, first, LESSER(first + part_items(launch), launch->end));
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	thread_pool_run(stream->own, run_some_items, launch,
					(launch->end - launch->first - 1) / part_items(launch) + 1);
}

static uint32_t
similar_parts(const SimilarLaunch *launch)
{
	return LESSER(launch->end - launch->first, SIMILAR_PARTS_A_THREAD * device.report.threads);
}

static void
run_some_similar(void *workspace, const void *argument, uint32_t part)
{
	const SimilarLaunch *launch = argument;
	uint64_t items = launch->end - launch->first;

	(void) workspace;
	kernels->run_similar(launch, launch->first + items * part / similar_parts(launch),
						 launch->first + items * (part + 1) / similar_parts(launch));
}

static void
run_similar(Stream *stream, const SimilarLaunch *launch)
{
	thread_pool_run(stream->own, run_some_similar, launch, similar_parts(launch));
}

static void
wait_for(Stream *stream)
{
	(void) stream;
}

static bool
pin(void *address, size_t size)
{
	(void) address;
	(void) size;
	return true;
}

static void
unpin(void *address)
{
	(void) address;
}

static const CpuKernels *
best_kernels(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		__builtin_cpu_supports("avx512vl"))
		return &cpu_kernels_avx512;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return &cpu_kernels_avx2;
#endif
	return &cpu_kernels_base;
}

void
device_open_cpu(uint32_t count, uint32_t threads)
{
	uint64_t memory = cpu_memory_limit() / GREATER(count, 1);
	cpu_set_t cores;

	if (threads == 0)
		threads = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
	kernels = best_kernels();
	thread_pool_start(threads - 1, kernels->workspace_size);
	cpu_memory_open(memory / 16);
	/* The one more has work ready when a thread comes free. */
	device_queue.turns = threads + 1;

	/* The other half is left to the server. */
	device = (Device){
		.report = {.name = "CPU", .threads = threads, .memory_total = memory / 2},
		.count = GREATER(count, 1),
		.default_cache_size = memory / 8,
		.tile_rows = CPU_TILE_ROWS,
		.span_rows = CPU_TILE_ROWS,
		.max_warps = threads,
		.least_morsel_rows = 8 * CPU_TILE_ROWS,
		.radix_rows = RADIX_ROWS,
		.replicas = next_power_of_two(threads),
		.replicated_groups = 8192,
		.items_a_launch = threads * PARTS_A_THREAD * ITEMS_A_PART,
		.blocks_a_launch = threads * PARTS_A_THREAD * BLOCKS_A_PART,
		.open_stream = open_stream,
		.close_stream = close_stream,
		.allocate = allocate,
		.release = release,
		.copy = copy,
		.zero = zero,
		.run_pipeline = run_pipeline,
		.run_items = run_items,
		.run_similar = run_similar,
		.sort = cpu_sort,
		.wait = wait_for,
		.pin = pin,
		.unpin = unpin,
	};
}
