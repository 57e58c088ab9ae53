/*
 * The CPU device: the same kernels, with a thread for each warp. A stream is a thread's workspace.
 */
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels.h"
#include "service/device.h"
#include "service/support.h"
#include "service/thread_pool.h"
#include "tile_size.h"

#define ITEMS_A_PART 8192
#define BLOCKS_A_PART 4
#define RADIX_ROWS (1 << 20)
#define BYTES_A_PART ((size_t) 1 << 20)
#define HUGE_PAGE ((size_t) 2 << 20)
#define KEPT_BYTES (32 << 20)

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
	void *address;

	/* The kernel would grant more than there is, and kill a server process when it is touched. */
	if (device_memory_used(stream->device) + size > device.report.memory_total)
		return NULL;
	if (size < 2 * HUGE_PAGE)
		return malloc(size);
	address = aligned_alloc(HUGE_PAGE, ROUND_UP(size, HUGE_PAGE));
	if (address != NULL)
		(void) madvise(address, size, MADV_HUGEPAGE);
	return address;
}

static void
release(Stream *stream, void *address)
{
	(void) stream;
	free(address);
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

/* The lesser of `limit` and the number in a file, if it holds one. */
static uint64_t
limited_by_file(uint64_t limit, const char *path)
{
	FILE *file = fopen(path, "re");
	char line[32];
	uint64_t number = 0;

	if (file == NULL)
		return limit;
	if (fgets(line, sizeof(line), file) != NULL)
		number = strtoull(line, NULL, 10);
	(void) fclose(file);
	return number > 0 ? LESSER(limit, number) : limit;
}

/* Physical memory, or less if this process's control group or one above it has a limit. */
static uint64_t
memory_limit(void)
{
	uint64_t limit = (uint64_t) sysconf(_SC_PHYS_PAGES) * (uint64_t) sysconf(_SC_PAGESIZE);
	FILE *groups = fopen("/proc/self/cgroup", "re");
	char line[1024];
	char path[sizeof(line) + 64];

	while (groups != NULL && fgets(line, sizeof(line), groups) != NULL)
	{
		bool unified = strncmp(line, "0::", 3) == 0;
		char *group = strchr(line, '/');

		if (group == NULL || (!unified && strstr(line, ":memory:") == NULL))
			continue;
		for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/'))
		{
			*end = '\0';
			(void) snprintf(path, sizeof(path), "/sys/fs/cgroup%s%s/%s", unified ? "" : "/memory",
							group, unified ? "memory.max" : "memory.limit_in_bytes");
			limit = limited_by_file(limit, path);
		}
	}
	if (groups != NULL)
		(void) fclose(groups);
	return limit;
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
	uint64_t memory = memory_limit() / GREATER(count, 1);
	cpu_set_t cores;

	if (threads == 0)
		threads = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
	kernels = best_kernels();
	thread_pool_start(threads - 1, kernels->workspace_size);
	/* Reuse a query's working memory, or every query pays to fault it in. */
	mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);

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
		.open_stream = open_stream,
		.close_stream = close_stream,
		.allocate = allocate,
		.release = release,
		.copy = copy,
		.zero = zero,
		.run_pipeline = run_pipeline,
		.run_items = run_items,
		.wait = wait_for,
		.pin = pin,
		.unpin = unpin,
	};
}
