/*
 * The host's side of offers: the phases of a batch in which all warps share hot keys' candidates.
 */
#ifndef GPUJOIN_OFFERS_H
#define GPUJOIN_OFFERS_H

#include "service/task.h"

/* Gives the batch a list for new offers, if any key has enough rows for one. */
extern bool offers_open(PipelineRun *run);
/* After a phase has ended: begins the next and returns true, or returns false if there is none. */
extern bool offers_next_phase(PipelineRun *run);
extern void offers_close(PipelineRun *run);

#endif
