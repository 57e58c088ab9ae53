/*
 * The plan node above an aggregation that was split. It passes its input's rows on unchanged.
 */
#ifndef GPUJOIN_REGROUP_NODE_H
#define GPUJOIN_REGROUP_NODE_H

#include "nodes/extensible.h"

#define REGROUP_NAME "Regroup"

extern const CustomScanMethods regroup_plan_methods;

extern void regroup_node_register(void);

#endif
