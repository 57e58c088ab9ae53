/*
 * The threads of the CPU device and of work on the host, shared by all connections.
 */
#ifndef GPUJOIN_THREAD_POOL_H
#define GPUJOIN_THREAD_POOL_H

#include "portable.h"

typedef void (*PoolWork)(void *workspace, const void *argument, uint32_t part);

extern void thread_pool_start(uint32_t helpers, size_t workspace_size);
extern void *thread_pool_new_workspace(void);
/* Runs every part once, on this thread and on any helpers that are free. */
extern void thread_pool_run(void *workspace, PoolWork work, const void *argument, uint32_t parts);
/* For work that needs no workspace. Beside a GPU, the first call starts the threads. */
extern void thread_pool_run_on_host(PoolWork work, const void *argument, uint32_t parts);

#endif
