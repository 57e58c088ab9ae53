/*
 * Under ORDER BY with LIMIT, skips the rows that enough others have already beaten on the first
 * sort key. They are judged in the device's form, so they never become tuples.
 */
#ifndef GPUJOIN_CUTOFF_H
#define GPUJOIN_CUTOFF_H

#include "exec/state.h"

extern void cutoff_hooks_install(void);
/* A GpuJoin says so when it begins, and is then told of the Sort above it. */
extern void cutoff_expect_node(void);

/* For the current scan; NULL if every row is needed. */
extern Cutoff *cutoff_create(const GpuJoinState *state);
/* Moves to the next row that may be needed, and returns false if the chunk has none. */
extern bool cutoff_skip(Cutoff *cutoff, Rows *rows);
/* Counts the row that was last moved to, once it is certain to be returned. */
extern void cutoff_admit(Cutoff *cutoff);
/* Lets the device drop such rows too. The connection's buffer must be free. */
extern void cutoff_send_bound(Cutoff *cutoff, Connection *connection);

#endif
