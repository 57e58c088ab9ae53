/*
 * The kernels as CPU code. The Makefile builds this once for each CPU_KERNELS.
 */
#include "items.h"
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
	/* A copy, so that no store can seem to change it. */
	ItemLaunch own = *launch;
	SharedMemory shared;

	for (uint64_t item = first; item < end; item++)
		if (own.kernel < FIRST_BLOCK_KERNEL)
			item_run(&own, item);
		else
			block_run(own.kernel, &own, &shared, (uint32_t) item);
}

const CpuKernels CPU_KERNELS = {sizeof(Warp), run_warp, run_items, SIMILAR_KERNELS_OF(CPU_KERNELS)};
