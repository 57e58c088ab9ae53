/*
 * What the host keeps of a pipeline's stages and of the rows that its warps are working on.
 */
#ifndef GPUJOIN_BATCH_STATE_H
#define GPUJOIN_BATCH_STATE_H

#include "service/chunk.h"
#include "service/row_store.h"

#define NO_STAGE_INDEX (-1)

/* The host's side of a stage. */
typedef struct StageState
{
	uint32_t step;
	RowStore questions; /* if the stage may ask */
	Column **answers;
	LoopStep *loop_steps;
	uint64_t rows_by_way[PROBE_WAYS];
	bool offered;
} StageState;

/* The rows that the warps are working on. They last until every warp has finished. */
typedef struct Batch
{
	bool open;
	bool resumes;
	Input input;
	KdsColumn *columns;
	uint32_t *memo_offsets;
	uint32_t *contexts;
	uint32_t morsel_rows;
	uint32_t morsel_count;
	uint32_t warp_count;
	int unmatched_of; /* the depth's last stage, if these are its unmatched rows */

	/* If the rows were put in order of partition: their copy, and what the probe found. */
	void *partitioned;
	uint32_t *found;
	uint32_t found_stage;

	Phase phase;
	OfferList offers; /* being worked on */
	OfferList new_offers;
	uint32_t offer_count;
} Batch;

#endif
