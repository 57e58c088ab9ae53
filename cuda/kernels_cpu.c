/*
 * The kernels as CPU code. The Makefile builds this once for each CPU_KERNELS.
 */
#include "kernels.h"
#include "pipeline.h"

static void
run_warp(void *workspace, const Pipeline *pipeline, uint32_t warp)
{
	pipeline_run(workspace, pipeline, warp);
}

static void
run_items(const ItemLaunch *launch, uint64_t first, uint64_t end)
{
	for (uint64_t item = first; item < end; item++)
		item_run(launch, item);
}

const CpuKernels CPU_KERNELS = {sizeof(Warp), run_warp, run_items};
