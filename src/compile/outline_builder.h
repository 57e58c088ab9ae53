/*
 * Builds the index of a polygon's edges that cuda/outline.h walks.
 */
#ifndef GPUJOIN_OUTLINE_BUILDER_H
#define GPUJOIN_OUTLINE_BUILDER_H

#include "figure.h"

/* Its last edge returns to its first vertex. */
typedef struct RingSpan
{
	uint32 first; /* among the doubles */
	uint32 edges;
} RingSpan;

typedef struct Area
{
	const double *doubles;
	int stride;
	const RingSpan *rings;
	const uint32 *shells; /* each polygon's first ring, and then the count of all */
	uint32 polygon_count;
} Area;

extern FloatBox box_of_vertices(const double *first, uint32 count, int stride);
/* Enough for any area of so many rings and edges. */
extern uint64 outline_most_nodes(uint64 rings, uint64 edges);
/* Returns how many nodes it wrote. The first has the box of all the shells. */
extern uint32 outline_build(const Area *area, OutlineNode *nodes);

#endif
