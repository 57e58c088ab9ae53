/*
 * The GpuJoin plan node.
 */
#ifndef GPUJOIN_NODE_H
#define GPUJOIN_NODE_H

#include "nodes/extensible.h"

#define NODE_NAME "GpuJoin"

/* The members of custom_private. */
enum
{
	PRIVATE_LINKS,		   /* the chain's Links */
	PRIVATE_MAY_STOP_EARLY /* a Boolean */
};

extern const CustomScanMethods node_plan_methods;

extern void node_register(void);
/* The chain of a GpuJoin, or NULL for any other node. */
extern const struct Chain *node_chain(const PlanState *state);

#endif
