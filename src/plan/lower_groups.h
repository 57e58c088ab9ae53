/*
 * Subqueries whose aggregation will be part of the task that reads them.
 */
#ifndef GPUJOIN_LOWER_GROUPS_H
#define GPUJOIN_LOWER_GROUPS_H

#include "nodes/pathnodes.h"

extern bool has_lower_groups(RelOptInfo *rel);
/* Copies an expression, giving such a subquery's numerics the scale that they have on the device.
 */
extern Node *with_device_scales(Node *expression, void *root);

#endif
