/*
 * Inlines a CTE that is read more than once, so that its rows need not pass through the host.
 */
#ifndef GPUJOIN_SHARED_CTES_H
#define GPUJOIN_SHARED_CTES_H

#include "plan/levels.h"

/* Goes by the shape alone, and reads no catalog. */
extern bool has_shared_cte(Query *statement);
/* Returns whether it changed the statement. */
extern bool inline_shared_ctes(Query *statement);

#endif
