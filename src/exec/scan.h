/*
 * Runs one scan of a GpuJoin on the device: compiles it, builds the inner sides, and fetches rows.
 */
#ifndef GPUJOIN_SCAN_H
#define GPUJOIN_SCAN_H

#include "exec/state.h"

/* Fills state->rows, starting the scan if need be. Returns false at the end and on failure. */
extern bool scan_fetch(GpuJoinState *state);
/* Does nothing if no scan is under way. */
extern void scan_stop(GpuJoinState *state);

#endif
