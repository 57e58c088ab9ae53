/*
 * The index of a polygon's edges, and the test of a point against it.
 *
 * The index is a tree of boxes around runs of consecutive edges, in preorder. A ray from the point
 * to the right crosses a run as often, on balance, as it would the straight line between its ends.
 * So only the boxes that hold the point are entered, and most points never meet an edge.
 */
#ifndef GPUJOIN_OUTLINE_H
#define GPUJOIN_OUTLINE_H

#include <math.h>

#include "portable.h"

typedef enum Truth
{
	TRUTH_FALSE,
	TRUTH_TRUE,
	TRUTH_UNDECIDED
} Truth;

typedef struct __attribute__((aligned(8))) FloatBox
{
	float low[2];
	float high[2];
} FloatBox;

typedef enum Ring
{
	RING_NONE,
	RING_SHELL,
	RING_HOLE
} Ring;

/* Vertices are named by their place among the doubles of the value. */
typedef struct OutlineNode
{
	FloatBox box;
	uint32_t first;
	uint32_t last;	/* where its last edge ends; whole rings end where they start */
	uint32_t after; /* the next node that is not below it */
	uint8_t edges;	/* of a leaf */
	uint8_t stride; /* from one vertex to the next */
	uint8_t ring;	/* that starts here */
} OutlineNode;

/* A point nearer to an edge than `distance` is too close to call, as is a cross product below
 * `area`.
 */
typedef struct Probe
{
	double x;
	double y;
	double distance;
	double area;
} Probe;

INLINE bool
is_between(double low, double high, double coordinate, double distance)
{
	return (low - distance <= coordinate) & (coordinate <= high + distance);
}

INLINE int
ray_crossings(const double *from, const double *to, Probe probe)
{
	return (to[1] > probe.y) - (from[1] > probe.y);
}

/* Adds an edge to the winding number. Returns false if the point is too close to it. */
INLINE bool
wind_edge(const double *from, const double *to, Probe probe, int *winding)
{
	double dx = to[0] - from[0];
	double dy = to[1] - from[1];
	bool is_right = from[0] > probe.x;

	if (!is_between(LESSER(from[1], to[1]), GREATER(from[1], to[1]), probe.y, probe.distance))
		return true;
	if (is_between(LESSER(from[0], to[0]), GREATER(from[0], to[0]), probe.x, probe.distance))
	{
		double cross = dx * (probe.y - from[1]) - dy * (probe.x - from[0]);

		if (fabs(cross) <= probe.distance * (fabs(dx) + fabs(dy)) + probe.area)
			return false;
		is_right = (cross > 0) == (dy > 0);
	}
	*winding += is_right ? ray_crossings(from, to, probe) : 0;
	return true;
}

/* Whether the point is in the polygon so far, once a ring is complete. */
INLINE bool
ring_leaves_inside(int ring, int winding, bool inside)
{
	return ring == RING_SHELL ? winding != 0 : inside && winding == 0;
}

/* Each ring has its own winding number, as in PostGIS, so invalid shapes get its answers too. */
INLINE Truth
outline_holds(const double *vertices, const OutlineNode *nodes, uint32_t count, Probe probe)
{
	int ring = RING_NONE;
	int winding = 0;
	bool inside = false;

	for (uint32_t at = 0; at < count;)
	{
		OutlineNode node = nodes[at++];
		bool is_level = is_between(node.box.low[1], node.box.high[1], probe.y, probe.distance);

		if (!is_level || !is_between(node.box.low[0], node.box.high[0], probe.x, probe.distance))
		{
			if (is_level && node.box.low[0] > probe.x)
				winding += ray_crossings(vertices + node.first, vertices + node.last, probe);
			at = node.after;
			continue;
		}
		if (node.ring != RING_NONE)
		{
			inside = ring_leaves_inside(ring, winding, inside);
			if (inside && node.ring == RING_SHELL)
				return TRUTH_TRUE;
			ring = node.ring;
			winding = 0;
		}
		for (uint32_t edge = 1, from = node.first; edge <= node.edges; edge++, from += node.stride)
			if (!wind_edge(vertices + from,
						   vertices + (edge < node.edges ? from + node.stride : node.last), probe,
						   &winding))
				return TRUTH_UNDECIDED;
	}
	return ring_leaves_inside(ring, winding, inside) ? TRUTH_TRUE : TRUTH_FALSE;
}

#endif
