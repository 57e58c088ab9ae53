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

static Stream *
open_stream(void)
{
	cudaStream_t stream;

	CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	return (Stream *) stream;
}

static void
close_stream(Stream *stream)
{
	CHECK(cudaStreamDestroy((cudaStream_t) stream));
}

static void *
allocate(Stream *stream, size_t size)
{
	void *address;

	if (had_memory(cudaMallocAsync(&address, size, (cudaStream_t) stream), "cudaMallocAsync"))
		return address;
	return NULL;
}

static void
release(Stream *stream, void *address)
{
	CHECK(cudaFreeAsync(address, (cudaStream_t) stream));
}

static void
copy(Stream *stream, void *to, const void *from, size_t size)
{
	if (size > 0)
		CHECK(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, (cudaStream_t) stream));
}

static void
zero(Stream *stream, void *address, size_t size)
{
	CHECK(cudaMemsetAsync(address, 0, size, (cudaStream_t) stream));
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	cuda_launch_pipeline(stream, pipeline, warps);
	CHECK(cudaGetLastError());
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	cuda_launch_items(stream, launch);
	CHECK(cudaGetLastError());
}

static void
wait_for(Stream *stream)
{
	CHECK(cudaStreamSynchronize((cudaStream_t) stream));
}

static bool
pin(void *address, size_t size)
{
	return had_memory(cudaHostRegister(address, size, cudaHostRegisterDefault), "cudaHostRegister");
}

static void
unpin(void *address)
{
	CHECK(cudaHostUnregister(address));
}

const char *
device_open_cuda(void)
{
	struct cudaDeviceProp card;
	cudaMemPool_t pool;
	uint64_t kept_bytes = UINT64_MAX;
	size_t free_bytes;
	size_t total_bytes;
	int warps;
	/* Yielding lets more connections wait than there are cores. */
	cudaError_t error = cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid);

	if (error != cudaSuccess)
		return cudaGetErrorString(error);
	if ((warps = cuda_resident_warps()) == 0)
		return "the kernels were not built for this card";
	CHECK(cudaGetDeviceProperties(&card, 0));
	CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
	/* The pool keeps what is released, so a query pays for no allocation. */
	CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
	CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));

	device = (Device){
		.report = {.is_cuda = true, .memory_total = total_bytes},
		.default_cache_size = free_bytes / 2,
		.tile_rows = GPU_TILE_ROWS,
		.span_rows = GPU_SPAN_TILES * GPU_TILE_ROWS,
		.max_warps = warps * card.multiProcessorCount,
		.least_morsel_rows = GPU_TILE_ROWS,
		.radix_rows = card.l2CacheSize / TABLE_BYTES_A_KEY,
		.replicas = 256,
		.replicated_groups = 256,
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
	(void) snprintf(device.report.name, sizeof(device.report.name), "%s", card.name);
	return NULL;
}
