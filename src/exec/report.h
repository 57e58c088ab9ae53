/*
 * Accounts for what a task did.
 */
#ifndef GPUJOIN_REPORT_H
#define GPUJOIN_REPORT_H

#include "exec/state.h"

/* Adds the service's figures for the current scan to the totals and to the leaves' instruments. */
extern void report_collect(GpuJoinState *state);
/* Takes back what was counted for a pipeline that will be run again. */
extern void report_forget(GpuJoinState *state, const Progress *progress);
/* For gpujoin.log_declined. */
extern void report_host_steps(const Task *task);

#endif
