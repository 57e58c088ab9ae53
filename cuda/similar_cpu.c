/*
 * The similarity join's kernels as CPU code. The Makefile builds this once for each CPU_KERNELS.
 */
#include "kernels.h"
#include "similar_kernels.h"

void
SIMILAR_KERNELS_OF(CPU_KERNELS)(const SimilarLaunch *launch, uint32_t first, uint32_t end)
{
	/* A copy, so that no store can seem to change it. */
	SimilarLaunch own = *launch;
	SimilarScratch scratch;

	for (uint32_t item = first; item < end; item++)
		similar_run(own.kernel, &own, &scratch, item);
}
