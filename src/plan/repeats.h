/*
 * Counts the slow executions of each statement, in all backends. Statements count as one if they
 * read the same columns at about the same cost, whatever their constants.
 */
#ifndef GPUJOIN_REPEATS_H
#define GPUJOIN_REPEATS_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

extern void repeats_install(void);
extern bool repeats_are_counted(void);
/* A guess at the next one's answer, before planning has changed the query. */
extern bool repeats_may_be_due(const Query *query);
/*
 * Whether it is time to see what the cache could do for the statement. True once each time, and
 * only if that was foreseen.
 */
extern bool repeats_take_due(const PlannedStmt *statement, bool foreseen);
extern void repeats_restart(const PlannedStmt *statement);

#endif
