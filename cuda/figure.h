/*
 * Reads a figure: a point, box, circle or polygon of PostgreSQL, or a geometry or geography
 * of PostGIS.
 *
 * The last three travel whole, with their four-byte header. Unless it is a plain point, the backend
 * appends a Summary, the outline and the raster, so nothing here parses a shape.
 */
#ifndef GPUJOIN_FIGURE_H
#define GPUJOIN_FIGURE_H

#include "program.h"
#include "raster.h"

/* Within this, no product overflows and every coordinate has a float beside it. */
#define MOST_COORDINATE 1e30
#define SPACE_MASK 0xffffff
#define SPACE_BITS 24
#define FLAG_GEODETIC 0x08
#define DEFAULT_GEOGRAPHY_SRID 4326

typedef enum FigureKind
{
	FIGURE_UNKNOWN, /* it could be anywhere */
	FIGURE_EMPTY,
	FIGURE_POINT, /* or circle */
	FIGURE_AREA,  /* with an outline */
	FIGURE_OTHER
} FigureKind;

typedef struct Summary
{
	FloatBox box;
	uint16_t kind;
	uint16_t raster_side; /* or 0 */
	uint32_t node_count;
} Summary;

/* A PostGIS point with no box and no further flags. */
typedef struct PlainPoint
{
	uint32_t size; /* times four */
	uint32_t space_and_flags;
	uint32_t type;
	uint32_t count;
	double coordinates[2];
} PlainPoint;

typedef struct Figure
{
	int kind;
	uint32_t space; /* the bytes of the SRID */
	double low[2];
	double high[2];
	double centre[2];
	double radius;
	const double *doubles;
	const Summary *summary;
} Figure;

/* A space has the three bytes of its SRID in reverse, so this is its own inverse. */
INLINE uint32_t
space_of_srid(uint32_t srid)
{
	return (srid >> 16 & 0xff) | (srid & 0xff00) | (srid & 0xff) << 16;
}

/* The nearest float on one side of a coordinate. */
INLINE float
float_beside(double coordinate, bool above)
{
	float nearest = (float) coordinate;
	int falls_short = above ? nearest < coordinate : nearest > coordinate;
	int32_t bits;

	memcpy(&bits, &nearest, sizeof(bits));
	bits += above == (bits >= 0) ? falls_short : -falls_short;
	memcpy(&nearest, &bits, sizeof(bits));
	return nearest;
}

INLINE bool
coordinate_is_sane(double coordinate)
{
	return fabs(coordinate) < MOST_COORDINATE;
}

INLINE void
figure_read_axis(Figure *figure, int subject, int axis)
{
	const double *centre = figure->doubles + (subject >= SUBJECT_GEOMETRY ? 2 : 0);

	figure->centre[axis] = 0;
	if (figure->summary != NULL)
	{
		figure->low[axis] = figure->summary->box.low[axis];
		figure->high[axis] = figure->summary->box.high[axis];
		return;
	}
	figure->centre[axis] = centre[axis];
	figure->low[axis] = subject == SUBJECT_BOX ? centre[2 + axis] : centre[axis] - figure->radius;
	figure->high[axis] = centre[axis] + figure->radius;
	if (!coordinate_is_sane(figure->low[axis]) || !coordinate_is_sane(figure->high[axis]))
		figure->kind = FIGURE_UNKNOWN;
}

INLINE uint32_t
figure_space(int subject, const uint8_t *data)
{
	uint32_t space =
		subject >= SUBJECT_GEOMETRY ? ((const PlainPoint *) data)->space_and_flags & SPACE_MASK : 0;

	return space == 0 && subject == SUBJECT_GEOGRAPHY ? space_of_srid(DEFAULT_GEOGRAPHY_SRID)
													  : space;
}

INLINE Figure
figure_from(int subject, const uint8_t *data, uint32_t size)
{
	const PlainPoint *head = (const PlainPoint *) data;
	Figure figure;

	figure.doubles = (const double *) data;
	figure.summary = NULL;
	figure.kind = subject == SUBJECT_BOX ? FIGURE_OTHER : FIGURE_POINT;
	figure.space = figure_space(subject, data);
	figure.radius = subject == SUBJECT_CIRCLE ? figure.doubles[2] : 0;
	if (subject >= SUBJECT_POLYGON && head->size / 4 < size)
	{
		figure.summary = (const Summary *) (data + ROUND_UP(head->size / 4, 8));
		figure.kind = (int) figure.summary->kind;
	}
	figure_read_axis(&figure, subject, 0);
	figure_read_axis(&figure, subject, 1);
	return figure;
}

INLINE Figure
figure_read(int subject, const Bytes *bytes)
{
	return figure_from(subject, bytes_data(bytes), bytes->size);
}

INLINE const OutlineNode *
figure_outline(const Figure *area)
{
	return (const OutlineNode *) (area->summary + 1);
}

/* Gives a geometry the box that PostGIS's && compares. */
INLINE void
figure_round_box(Figure *figure)
{
	for (int axis = 0; axis < 2; axis++)
	{
		figure->low[axis] = float_beside(figure->low[axis], false);
		figure->high[axis] = float_beside(figure->high[axis], true);
	}
}

/* Makes a point in a short string. It is only ever read as a figure, so it needs no hash. */
INLINE void
figure_make_point(int subject, uint32_t space, double x, double y, uint64_t *words)
{
	Bytes *bytes = (Bytes *) words;
	PlainPoint point = {4 * sizeof(PlainPoint), space, 0, 0, {x, y}};

	bytes->size = subject == SUBJECT_GEOMETRY ? sizeof(point) : sizeof(point.coordinates);
	if (subject == SUBJECT_GEOMETRY)
		memcpy(words + 1, &point, sizeof(point));
	else
		memcpy(words + 1, point.coordinates, sizeof(point.coordinates));
}

#endif
