/*
 * Moves rows between pipelines and spills.
 */
#ifndef GPUJOIN_RELAY_H
#define GPUJOIN_RELAY_H

#include "service/slices.h"
#include "service/task.h"

/*
 * A pipeline of the service's own, whose last step stores every column of a source like `spill`.
 * It has no stages or sink yet. Such pipelines end in the reverse order of their creation.
 */
extern PipelineRun *relay_create(Task *task, const Spill *spill, Span steps);
/* The same with no other step. */
extern PipelineRun *relay_create_copier(Task *task, const Spill *spill);
extern void relay_end(PipelineRun *run);

/* Makes the spill the pipeline's sink. A store on the device collects its rows. */
extern bool relay_open_sink(PipelineRun *run, Spill *spill);
/* After a launch. */
extern bool relay_tend_sink(PipelineRun *run);
/* Writes the last rows and frees the store. */
extern bool relay_close_sink(PipelineRun *run);

/* Adds rows that are on the device to a spill. */
extern bool relay_spill_columns(Task *task, const KdsColumn *columns, uint32_t rows, Spill *spill);
/* Runs a pipeline on spilled rows. */
extern bool relay_feed(PipelineRun *run, const Slices *slices);

#endif
