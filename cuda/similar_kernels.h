/*
 * Runs one item of a kernel of the similarity join. All lanes of a warp call it together.
 */
#ifndef GPUJOIN_SIMILAR_KERNELS_H
#define GPUJOIN_SIMILAR_KERNELS_H

#include "similar_tables.h"

INLINE void
similar_run(SimilarKernel kernel, const SimilarLaunch *launch, SimilarScratch *scratch,
			uint32_t item)
{
	switch (kernel)
	{
		case SIMILAR_DESCRIBE:
			describe_rows(launch, item);
			break;
		case SIMILAR_COMPARE_SETS:
			compare_sets(launch, scratch->filter, item);
			break;
		case SIMILAR_WEIGH:
			weigh_comparison(launch, item);
			break;
		case SIMILAR_COMPARE_VECTORS:
			compare_vectors(launch, item);
			break;
		case SIMILAR_LIST_HASHES:
			list_hashes(launch, item);
			break;
		case SIMILAR_FIND_TWINS:
			find_twins(launch, scratch->filter, item);
			break;
		case SIMILAR_FIND_CENTRE:
			find_centre(launch, item);
			break;
		case SIMILAR_DRAW_PLANES:
			draw_plane(launch, item);
			break;
		case SIMILAR_MINHASH:
			minhash_rows(launch, item);
			break;
		case SIMILAR_PROJECT:
			project_vectors(launch, item);
			break;
		case SIMILAR_INSERT:
			insert_row(launch, scratch, item);
			break;
		case SIMILAR_SEARCH:
			search_tables(launch, scratch, item);
			break;
		default:
			judge_query(launch, item);
	}
}

#endif
