/*
 * Plans a repeated statement a second time, as if its tables were resident. If that plan is much
 * cheaper, the tables that it reads on the device are loaded in the background.
 */
#ifndef GPUJOIN_AUTOLOAD_H
#define GPUJOIN_AUTOLOAD_H

#include "access/attnum.h"
#include "utils/relcache.h"

/* Its planner hook must be the last of gpujoin's, so that the second plan has all the others. */
extern void autoload_install(void);
/* The share of pages that the plan in hand may count on. `visible` is the share that can be. */
extern double autoload_resident_share(Relation table, const AttrNumber *attributes, int count,
									  double visible);

#endif
