/*
 * EXPLAIN for a GpuJoin.
 */
#ifndef GPUJOIN_EXPLAIN_H
#define GPUJOIN_EXPLAIN_H

#include "nodes/execnodes.h"

struct ExplainState;

extern void explain_node(CustomScanState *base, List *ancestors, struct ExplainState *explain);

#endif
