#include "postgres.h"

#include "compile/outline_builder.h"

#define LEAF_EDGES 8
#define NODE_CHILDREN 4

typedef struct Building
{
	const Area *area;
	OutlineNode *nodes;
	uint32 count;
} Building;

typedef void (*AddPart)(Building *building, uint32 part);

FloatBox
box_of_vertices(const double *first, uint32 count, int stride)
{
	FloatBox box;

	for (int axis = 0; axis < 2; axis++)
	{
		double low = first[axis];
		double high = low;

		for (size_t vertex = 1; vertex < count; vertex++)
		{
			low = Min(low, first[vertex * stride + axis]);
			high = Max(high, first[vertex * stride + axis]);
		}
		box.low[axis] = float_beside(low, false);
		box.high[axis] = float_beside(high, true);
	}
	return box;
}

static void
box_extend(FloatBox *box, FloatBox other)
{
	for (int axis = 0; axis < 2; axis++)
	{
		box->low[axis] = Min(box->low[axis], other.low[axis]);
		box->high[axis] = Max(box->high[axis], other.high[axis]);
	}
}

/* Every node but a leaf has at least two children. */
uint64
outline_most_nodes(uint64 rings, uint64 edges)
{
	return 2 * (rings + edges / LEAF_EDGES);
}

static OutlineNode *
open_node(Building *building, uint32 first, uint32 last)
{
	OutlineNode *node = &building->nodes[building->count++];

	memset(node, 0, sizeof(OutlineNode));
	node->first = first;
	node->last = last;
	return node;
}

static void
close_node(const Building *building, OutlineNode *node)
{
	node->after = building->count;
	node->box = node[1].box;
	for (uint32 child = node[1].after; child < node->after; child = building->nodes[child].after)
		box_extend(&node->box, building->nodes[child].box);
}

/* A whole number of leaves, so that all but the last are full. */
static uint32
child_size(uint32 count, uint32 leaf)
{
	return ROUND_UP((count - 1) / NODE_CHILDREN + 1, leaf);
}

static OutlineNode *
add_run(Building *building, uint32 first, uint32 edges, uint32 last)
{
	const Area *area = building->area;
	OutlineNode *node = open_node(building, first, last);
	uint32 size = child_size(edges, LEAF_EDGES);

	if (edges <= LEAF_EDGES)
	{
		node->box = box_of_vertices(area->doubles + first, edges, area->stride);
		box_extend(&node->box, box_of_vertices(area->doubles + last, 1, area->stride));
		node->after = building->count;
		node->edges = edges;
		node->stride = area->stride;
		return node;
	}
	for (; edges > size; edges -= size, first += size * area->stride)
		add_run(building, first, size, first + size * area->stride);
	add_run(building, first, edges, last);
	close_node(building, node);
	return node;
}

static void
add_parts(Building *building, AddPart add, uint32 first, uint32 count)
{
	uint32 size = child_size(count, 1);
	OutlineNode *node;

	if (count == 1)
	{
		add(building, first);
		return;
	}
	node = open_node(building, 0, 0);
	for (uint32 done = 0; done < count; done += size)
		add_parts(building, add, first + done, Min(size, count - done));
	close_node(building, node);
}

static void
add_ring(Building *building, uint32 ring, Ring kind)
{
	RingSpan span = building->area->rings[ring];

	add_run(building, span.first, span.edges, span.first)->ring = kind;
}

static void
add_hole(Building *building, uint32 ring)
{
	add_ring(building, ring, RING_HOLE);
}

/* With its shell's box, so that no hole is entered without the shell. */
static void
add_polygon(Building *building, uint32 polygon)
{
	uint32 shell = building->area->shells[polygon];
	uint32 holes = building->area->shells[polygon + 1] - shell - 1;
	OutlineNode *node = holes > 0 ? open_node(building, 0, 0) : NULL;

	add_ring(building, shell, RING_SHELL);
	if (node == NULL)
		return;
	add_parts(building, add_hole, shell + 1, holes);
	node->after = building->count;
	node->box = node[1].box;
}

uint32
outline_build(const Area *area, OutlineNode *nodes)
{
	Building building = {area, nodes, 0};

	add_parts(&building, add_polygon, 0, area->polygon_count);
	return building.count;
}
