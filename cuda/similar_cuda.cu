/*
 * The similarity join's kernels as CUDA code.
 */
#include "kernels.h"
#include "similar_kernels.h"

#define SIMILAR_WARPS 4

/* A template, so that each kernel has only the registers and shared memory that it needs. */
template <SimilarKernel kernel>
static __global__ void
__launch_bounds__(SIMILAR_WARPS *LANES) similar_kernel(const __grid_constant__ SimilarLaunch launch)
{
	__shared__ SimilarScratch scratch[SIMILAR_WARPS];
	uint32_t warp = threadIdx.x / LANES;
	/* Neighbouring items go to different blocks, so that a few use many of them. */
	uint32_t item = launch.first + warp * gridDim.x + blockIdx.x;

	if (item < launch.end)
		similar_run(kernel, &launch, &scratch[warp], item);
}

/* In the order of SimilarKernel. */
static void (*const similar_kernels[SIMILAR_KERNELS])(SimilarLaunch) = {
	similar_kernel<SIMILAR_DESCRIBE>,
	similar_kernel<SIMILAR_COMPARE_SETS>,
	similar_kernel<SIMILAR_COMPARE_VECTORS>,
	similar_kernel<SIMILAR_LIST_HASHES>,
	similar_kernel<SIMILAR_FIND_TWINS>,
	similar_kernel<SIMILAR_FIND_CENTRE>,
	similar_kernel<SIMILAR_DRAW_PLANES>,
	similar_kernel<SIMILAR_MINHASH>,
	similar_kernel<SIMILAR_PROJECT>,
	similar_kernel<SIMILAR_INSERT>,
	similar_kernel<SIMILAR_SEARCH>,
	similar_kernel<SIMILAR_JUDGE>,
	similar_kernel<SIMILAR_WEIGH>};

void
cuda_launch_similar(void *stream, const SimilarLaunch *launch)
{
	uint32_t blocks = (launch->end - launch->first + SIMILAR_WARPS - 1) / SIMILAR_WARPS;

	similar_kernels[launch->kernel]<<<blocks, SIMILAR_WARPS * LANES, 0, (cudaStream_t) stream>>>(
		*launch);
}
