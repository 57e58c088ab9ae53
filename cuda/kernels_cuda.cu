/*
 * The kernels as CUDA code.
 */
#include "kernels.h"
#include "pipeline.h"

#define PIPELINE_THREADS 128
#define PIPELINE_WARPS (PIPELINE_THREADS / LANES)
/* Caps the registers, so that enough warps are resident to hide the latency of memory. */
#ifndef PIPELINE_BLOCKS
#define PIPELINE_BLOCKS 6
#endif
#define ITEM_THREADS 256

static __global__ void
__launch_bounds__(PIPELINE_THREADS, PIPELINE_BLOCKS) pipeline_kernel(const Pipeline *pipeline)
{
	/* Neighbouring morsels go to different blocks, so that a small input uses many of them. */
	uint32_t index = threadIdx.x / LANES * gridDim.x + blockIdx.x;
	Warp warp;

	if (index < pipeline->warp_count)
		pipeline_run(&warp, pipeline, index);
}

static __global__ void
item_kernel(const __grid_constant__ ItemLaunch launch)
{
	uint64_t item = launch.first + (uint64_t) blockIdx.x * ITEM_THREADS + threadIdx.x;

	if (item < launch.end)
		item_run(&launch, item);
}

void
cuda_launch_pipeline(void *stream, const Pipeline *pipeline, uint32_t warps)
{
	uint32_t blocks = (warps + PIPELINE_WARPS - 1) / PIPELINE_WARPS;

	pipeline_kernel<<<blocks, PIPELINE_THREADS, 0, (cudaStream_t) stream>>>(pipeline);
}

void
cuda_launch_items(void *stream, const ItemLaunch *launch)
{
	uint32_t blocks = (uint32_t) ((launch->end - launch->first + ITEM_THREADS - 1) / ITEM_THREADS);

	item_kernel<<<blocks, ITEM_THREADS, 0, (cudaStream_t) stream>>>(*launch);
}

int
cuda_resident_warps(void)
{
	int blocks = 0;

	cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pipeline_kernel, PIPELINE_THREADS, 0);
	return blocks * PIPELINE_WARPS;
}
