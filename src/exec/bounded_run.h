/*
 * Tells a GpuJoin that its query is run for a number of rows that no plan shows: by SELECT INTO, an
 * SQL function, or a client that fetches a few at a time.
 */
#ifndef GPUJOIN_BOUNDED_RUN_H
#define GPUJOIN_BOUNDED_RUN_H

extern void bounded_run_hook_install(void);

#endif
