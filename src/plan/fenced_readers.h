/*
 * Lets a CTE be computed for each of its readers, whatever else those do:
 *
 *	  FROM cte WHERE year = 2001 AND 1 / total > 0
 * becomes
 *	  FROM (SELECT * FROM cte WHERE year = 2001 OFFSET 0) cte WHERE 1 / total > 0
 *
 * Harmless filters can then sink into the CTE. The OFFSET keeps all others out, as the CTE did.
 */
#ifndef GPUJOIN_FENCED_READERS_H
#define GPUJOIN_FENCED_READERS_H

#include "plan/levels.h"

/* Changes nothing, and returns false, unless the CTE is harmless and each reader has such a filter.
 */
extern bool fence_readers(const QueryLevel *owner, const CommonTableExpr *cte);
extern void fence_hook_install(void);

#endif
