#include "postgres.h"

#include "compile/raster_builder.h"

#include "spatial.h"

#define LEAST_EDGES 24
#define SQUARES_AN_EDGE 8
#define MOST_SIDE 1024
/* Long slanting edges would cover every square many times over. */
#define MOST_MARKS_A_SQUARE 4
#define UNSEEN 0xff

/* A byte for each square. */
typedef struct Canvas
{
	const Figure *figure;
	int subject;
	uint32 side;
	uint8 *squares;
} Canvas;

uint32
raster_side(uint64 edges)
{
	return edges < LEAST_EDGES ? 0
							   : (uint32) Min(sqrt((double) edges * SQUARES_AN_EDGE), MOST_SIDE);
}

size_t
raster_size(uint32 side)
{
	return ROUND_UP((size_t) side * side, SQUARES_A_BYTE * sizeof(double)) / SQUARES_A_BYTE;
}

static uint32
line_of(const Canvas *canvas, int axis, double coordinate)
{
	return raster_line(canvas->figure->low[axis], canvas->figure->high[axis], canvas->side,
					   coordinate);
}

/* Marks every square in which a point could be too close to the edge. Returns how many. */
static uint32
mark_edge(const Canvas *canvas, const double *from, const double *to, double distance)
{
	uint32 first[2];
	uint32 last[2];

	for (int axis = 0; axis < 2; axis++)
	{
		first[axis] = line_of(canvas, axis, Min(from[axis], to[axis]) - distance);
		last[axis] = line_of(canvas, axis, Max(from[axis], to[axis]) + distance);
	}
	for (uint32 y = first[1]; y <= last[1]; y++)
		for (uint32 x = first[0]; x <= last[0]; x++)
			canvas->squares[y * canvas->side + x] = TRUTH_UNDECIDED;
	return (last[0] - first[0] + 1) * (last[1] - first[1] + 1);
}

static bool
mark_edges(const Canvas *canvas, const Area *area)
{
	double distance = 2 * area_probe(canvas->subject, canvas->figure, 0, 0).distance;
	int64 marks_left = (int64) MOST_MARKS_A_SQUARE * canvas->side * canvas->side;

	for (uint32 ring = 0; ring < area->shells[area->polygon_count]; ring++)
	{
		RingSpan span = area->rings[ring];
		const double *first = area->doubles + span.first;
		const double *from = first;

		for (uint32 edge = 1; edge <= span.edges && marks_left >= 0; edge++, from += area->stride)
			marks_left -=
				mark_edge(canvas, from, edge < span.edges ? from + area->stride : first, distance);
	}
	return marks_left >= 0;
}

/* A square so small that its centre rounds to another is left undecided. */
static Truth
test_centre(const Canvas *canvas, uint32 x, uint32 y)
{
	const Figure *figure = canvas->figure;
	uint32 lines[2] = {x, y};
	double centre[2];

	for (int axis = 0; axis < 2; axis++)
	{
		centre[axis] = figure->low[axis] + (figure->high[axis] - figure->low[axis]) *
											   (lines[axis] + 0.5) / canvas->side;
		if (line_of(canvas, axis, centre[axis]) != lines[axis])
			return TRUTH_UNDECIDED;
	}
	return outline_of_area_holds(figure, area_probe(canvas->subject, figure, centre[0], centre[1]));
}

/* No edge runs between two unmarked neighbours, so most squares take after one. */
static Truth
classify(const Canvas *canvas, uint32 x, uint32 y)
{
	const uint8 *square = canvas->squares + (size_t) y * canvas->side + x;

	if (x > 0 && square[-1] != TRUTH_UNDECIDED)
		return square[-1];
	if (y > 0 && *(square - canvas->side) != TRUTH_UNDECIDED)
		return *(square - canvas->side);
	return test_centre(canvas, x, y);
}

bool
raster_build(const Area *area, int subject, const Figure *figure, uint8 *squares)
{
	uint32 side = figure->summary->raster_side;
	Canvas canvas = {figure, subject, side, NULL};
	bool helps;

	if (figure->low[0] >= figure->high[0] || figure->low[1] >= figure->high[1])
		return false;
	canvas.squares = memset(palloc((size_t) side * side), UNSEEN, (size_t) side * side);
	memset(squares, 0, raster_size(side));
	helps = mark_edges(&canvas, area);
	for (uint32 y = 0, at = 0; helps && y < side; y++)
		for (uint32 x = 0; x < side; x++, at++)
		{
			if (canvas.squares[at] == UNSEEN)
				canvas.squares[at] = classify(&canvas, x, y);
			squares[at / SQUARES_A_BYTE] |= canvas.squares[at] << at % SQUARES_A_BYTE * SQUARE_BITS;
		}
	pfree(canvas.squares);
	return helps;
}
