/*
 * The kernels as CUDA code.
 */
#include "items.h"
#include "kernels.h"
#include "pipeline.h"

#define PIPELINE_THREADS 128
#define PIPELINE_WARPS (PIPELINE_THREADS / LANES)
/* Caps the registers, so that enough warps are resident to hide the latency of memory. */
#ifndef PIPELINE_BLOCKS
#define PIPELINE_BLOCKS 6
#endif
#define ITEM_THREADS 256
#ifndef RESIDENT_BLOCKS
#define RESIDENT_BLOCKS 2
#endif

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

/* A template, so that each kernel has only the registers that it needs. */
template <ItemKernel kernel>
static __global__ void
__launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
	block_kernel(const __grid_constant__ ItemLaunch launch)
{
	__shared__ SharedMemory shared;

	block_run(kernel, &launch, &shared, (uint32_t) launch.first + blockIdx.x);
}

/* In the order of ItemKernel. */
static void (*const block_kernels[])(ItemLaunch) = {
	block_kernel<KERNEL_TABLE_RANK>,   block_kernel<KERNEL_TABLE_RESERVE>,
	block_kernel<KERNEL_GRID_CELLS>,   block_kernel<KERNEL_RADIX_HISTOGRAM>,
	block_kernel<KERNEL_RADIX_PREFIX>, block_kernel<KERNEL_RADIX_SCATTER>,
	block_kernel<KERNEL_RADIX_INSERT>, block_kernel<KERNEL_RADIX_PROBE>};

void
cuda_launch_pipeline(void *stream, const Pipeline *pipeline, uint32_t warps)
{
	uint32_t blocks = (warps + PIPELINE_WARPS - 1) / PIPELINE_WARPS;

	pipeline_kernel<<<blocks, PIPELINE_THREADS, 0, (cudaStream_t) stream>>>(pipeline);
}

void
cuda_launch_items(void *stream, const ItemLaunch *launch)
{
	uint32_t items = (uint32_t) (launch->end - launch->first);

	if (launch->kernel >= FIRST_BLOCK_KERNEL)
		block_kernels[launch->kernel -
					  FIRST_BLOCK_KERNEL]<<<items, BLOCK_THREADS, 0, (cudaStream_t) stream>>>(
			*launch);
	else
		item_kernel<<<(items + ITEM_THREADS - 1) / ITEM_THREADS, ITEM_THREADS, 0,
					  (cudaStream_t) stream>>>(*launch);
}

int
cuda_resident_warps(void)
{
	int blocks = 0;

	cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pipeline_kernel, PIPELINE_THREADS, 0);
	return blocks * PIPELINE_WARPS;
}
