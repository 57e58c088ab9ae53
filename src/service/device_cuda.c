/*
 * The CUDA device. The runtime is linked statically and loads the driver on demand.
 */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "kernels.h"
#include "service/device.h"
#include "service/support.h"
#include "tile_size.h"

#define CHECK(call) check(call, #call)
#define TABLE_BYTES_A_KEY 16
/* Enough for one query's kernels to fill the gaps between those of others. */
#define TURNS 8

static int cards[MOST_DEVICES];
static uint32_t card_count;

static void
check(cudaError_t error, const char *call)
{
	if (error != cudaSuccess)
		service_fail("%s in %s", cudaGetErrorString(error), call);
}

/* A lack of memory is the one error that leaves the context usable. */
static bool
had_memory(cudaError_t error, const char *call)
{
	if (error == cudaErrorMemoryAllocation)
		(void) cudaGetLastError();
	else
		check(error, call);
	return error == cudaSuccess;
}

/* Makes the stream's card this thread's. */
static cudaStream_t
enter(const Stream *stream)
{
	if (card_count > 1)
		CHECK(cudaSetDevice(cards[stream->device % card_count]));
	return stream->own;
}

static void
open_stream(Stream *stream)
{
	enter(stream);
	CHECK(cudaStreamCreateWithFlags((cudaStream_t *) &stream->own, cudaStreamNonBlocking));
}

static void
close_stream(Stream *stream)
{
	CHECK(cudaStreamDestroy(enter(stream)));
}

static void *
allocate(Stream *stream, size_t size)
{
	void *address;

	if (had_memory(cudaMallocAsync(&address, size, enter(stream)), "cudaMallocAsync"))
		return address;
	return NULL;
}

static void
release(Stream *stream, void *address)
{
	CHECK(cudaFreeAsync(address, enter(stream)));
}

static void
copy(Stream *stream, void *to, const void *from, size_t size)
{
	if (size > 0)
		CHECK(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, enter(stream)));
}

static void
zero(Stream *stream, void *address, size_t size)
{
	CHECK(cudaMemsetAsync(address, 0, size, enter(stream)));
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	cuda_launch_pipeline(enter(stream), pipeline, warps);
	CHECK(cudaGetLastError());
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	cuda_launch_items(enter(stream), launch);
	CHECK(cudaGetLastError());
}

static void
run_similar(Stream *stream, const struct SimilarLaunch *launch)
{
	cuda_launch_similar(enter(stream), launch);
	CHECK(cudaGetLastError());
}

static bool
sort(Stream *stream, RowSort *sorting)
{
	size_t size = 0;
	void *scratch;

	CHECK(cuda_sort(enter(stream), sorting, NULL, &size));
	if ((scratch = allocate(stream, size)) == NULL)
		return false;
	CHECK(cuda_sort(enter(stream), sorting, scratch, &size));
	release(stream, scratch);
	return true;
}

static void
wait_for(Stream *stream)
{
	CHECK(cudaStreamSynchronize(enter(stream)));
}

static bool
pin(void *address, size_t size)
{
	return had_memory(cudaHostRegister(address, size, cudaHostRegisterPortable),
					  "cudaHostRegister");
}

static void
unpin(void *address)
{
	CHECK(cudaHostUnregister(address));
}

/* Yielding lets more connections wait than there are cores. */
static cudaError_t
start_card(int card)
{
	return cudaInitDevice(card, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid);
}

/* Takes the cards of the first one's model. Returns the least memory that one of them has free. */
static size_t
take_cards(const struct cudaDeviceProp *first, uint32_t most)
{
	uint64_t kept_bytes = UINT64_MAX;
	size_t least_free = SIZE_MAX;
	int present;

	CHECK(cudaGetDeviceCount(&present));
	for (int card = 0; card < present && card_count < most; card++)
	{
		struct cudaDeviceProp other;
		cudaMemPool_t pool;
		size_t free_bytes;
		size_t total_bytes;

		CHECK(cudaGetDeviceProperties(&other, card));
		if (strcmp(other.name, first->name) != 0)
			continue;
		CHECK(start_card(card));
		CHECK(cudaSetDevice(card));
		CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
		/* The pool keeps what is released, so a query pays for no allocation. */
		CHECK(cudaDeviceGetDefaultMemPool(&pool, card));
		CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
		least_free = LESSER(least_free, free_bytes);
		cards[card_count++] = card;
	}
	return least_free;
}

const char *
device_open_cuda(uint32_t count)
{
	struct cudaDeviceProp card;
	cudaError_t error = start_card(0);
	size_t free_bytes;
	uint32_t on_a_card;
	int warps;

	if (error != cudaSuccess)
		return cudaGetErrorString(error);
	if ((warps = cuda_resident_warps()) == 0)
		return "the kernels were not built for this card";
	CHECK(cudaGetDeviceProperties(&card, 0));
	free_bytes = take_cards(&card, count > 0 ? count : MOST_DEVICES);
	count = GREATER(count, card_count);
	on_a_card = (count - 1) / card_count + 1;

	device = (Device){
		.report = {.is_cuda = true, .memory_total = card.totalGlobalMem / on_a_card},
		.count = count,
		.default_cache_size = free_bytes / 2 / on_a_card,
		.tile_rows = GPU_TILE_ROWS,
		.span_rows = GPU_SPAN_TILES * GPU_TILE_ROWS,
		.max_warps = warps * card.multiProcessorCount,
		.least_morsel_rows = GPU_TILE_ROWS,
		.radix_rows = card.l2CacheSize / TABLE_BYTES_A_KEY,
		.replicas = 256,
		.replicated_groups = 256,
		.items_a_launch = 1 << 24,
		.blocks_a_launch = 32768,
		.open_stream = open_stream,
		.close_stream = close_stream,
		.allocate = allocate,
		.release = release,
		.copy = copy,
		.zero = zero,
		.run_pipeline = run_pipeline,
		.run_items = run_items,
		.run_similar = run_similar,
		.sort = sort,
		.wait = wait_for,
		.pin = pin,
		.unpin = unpin,
	};
	device_queue.turns = TURNS;
	(void) snprintf(device.report.name, sizeof(device.report.name), "%s", card.name);
	return NULL;
}
