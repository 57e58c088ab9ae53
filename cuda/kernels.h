/*
 * The entry points of the kernels, as the devices call them.
 */
#ifndef GPUJOIN_KERNELS_H
#define GPUJOIN_KERNELS_H

#include "item_launch.h"

struct SimilarLaunch;

#define JOINED_NAME(first, second) first##second
#define SIMILAR_KERNELS_OF(kernels) JOINED_NAME(kernels, _similar)

#ifdef __cplusplus
extern "C"
{
#endif

	typedef void SimilarKernels(const struct SimilarLaunch *launch, uint32_t first, uint32_t end);

	/* One build of the kernels for a level of the processor's instruction set. */
	typedef struct CpuKernels
	{
		size_t workspace_size;
		/* The workspace is aligned to 64 bytes, and starts as zeros. */
		void (*run_warp)(void *workspace, const Pipeline *pipeline, uint32_t warp);
		void (*run_items)(const ItemLaunch *launch, uint64_t first, uint64_t end);
		SimilarKernels *run_similar;
	} CpuKernels;

#ifdef CPU_KERNELS
	extern SimilarKernels SIMILAR_KERNELS_OF(CPU_KERNELS);
#endif

	extern const CpuKernels cpu_kernels_base;
	extern const CpuKernels cpu_kernels_avx2;
	extern const CpuKernels cpu_kernels_avx512;

	/* These only enqueue; the stream is a cudaStream_t. */
	extern void cuda_launch_pipeline(void *stream, const Pipeline *pipeline, uint32_t warps);
	extern void cuda_launch_items(void *stream, const ItemLaunch *launch);
	extern void cuda_launch_similar(void *stream, const struct SimilarLaunch *launch);
	/* With no scratch, only sets its size. Returns a cudaError_t. */
	extern int cuda_sort(void *stream, RowSort *sorting, void *scratch, size_t *scratch_size);
	/* How many pipeline warps one multiprocessor runs at a time; 0 if the card cannot run them. */
	extern int cuda_resident_warps(void);

#ifdef __cplusplus
}
#endif

#endif
