/*
 * Decides how two figures lie to each other, wherever rounding could not make PostgreSQL or PostGIS
 * answer otherwise. Every other pair is undecided.
 */
#ifndef GPUJOIN_SPATIAL_H
#define GPUJOIN_SPATIAL_H

#include "figure.h"

/* PostgreSQL's geometric operators take coordinates this close as equal. */
#define GEOMETRIC_EPSILON 1e-6
#define POSTGIS_EPSILON 1e-12
/* Well above the relative error of a few operations. */
#define ROUNDING_SHARE 1e-14
/* Below this, a square can underflow. */
#define LEAST_DISTANCE 1e-140

INLINE Truth
truth(bool holds)
{
	return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

/* One side of a box that holds every place where the figure can meet another, within `margin`. */
INLINE double
figure_side(int subject, const Figure *figure, int axis, bool upper, double margin)
{
	double low = axis == 0 ? figure->low[0] : figure->low[1];
	double high = axis == 0 ? figure->high[0] : figure->high[1];

	if (subject != SUBJECT_GEOMETRY || margin > 0)
		margin += (subject != SUBJECT_GEOMETRY ? 2 * GEOMETRIC_EPSILON : 0) +
				  (margin + fabs(low) + fabs(high)) * ROUNDING_SHARE;
	return upper ? high + margin : low - margin;
}

INLINE bool
margin_is_sane(double margin)
{
	return margin >= 0 && coordinate_is_sane(margin);
}

INLINE bool
figures_are_apart(int subject, const Figure *a, const Figure *b, double margin)
{
	bool apart = false;

	for (int axis = 0; axis < 2; axis++)
		apart |=
			figure_side(subject, a, axis, false, margin) > figure_side(subject, b, axis, true, 0) ||
			figure_side(subject, b, axis, false, 0) > figure_side(subject, a, axis, true, margin);
	return apart;
}

/* Along an axis, every way of computing the distance is exact. */
INLINE Truth
centres_are_within(const Figure *a, const Figure *b, double limit)
{
	double dx = fabs(a->centre[0] - b->centre[0]);
	double dy = fabs(a->centre[1] - b->centre[1]);
	double distance = sqrt(dx * dx + dy * dy);

	if (dx + dy > 0 && dx + dy < LEAST_DISTANCE)
		return TRUTH_UNDECIDED;
	if (dx > 0 && dy > 0 && fabs(distance - limit) <= distance * ROUNDING_SHARE)
		return TRUTH_UNDECIDED;
	return truth(distance <= limit);
}

INLINE Probe
area_probe(int subject, const Figure *area, double x, double y)
{
	double size =
		fabs(area->low[0]) + fabs(area->low[1]) + fabs(area->high[0]) + fabs(area->high[1]);
	double epsilon = subject == SUBJECT_GEOMETRY ? POSTGIS_EPSILON : GEOMETRIC_EPSILON;
	Probe probe = {x, y, 2 * epsilon + size * ROUNDING_SHARE,
				   subject == SUBJECT_GEOMETRY ? 0 : 2 * epsilon};

	return probe;
}

INLINE Truth
outline_of_area_holds(const Figure *area, Probe probe)
{
	return outline_holds(area->doubles, figure_outline(area), area->summary->node_count, probe);
}

INLINE Truth
raster_of_area_holds(const Figure *area, const double *point)
{
	uint32_t side = area->summary->raster_side;

	if (side == 0)
		return TRUTH_UNDECIDED;
	return raster_read((const uint8_t *) (figure_outline(area) + area->summary->node_count),
					   raster_line(area->low[1], area->high[1], side, point[1]) * side +
						   raster_line(area->low[0], area->high[0], side, point[0]));
}

HEAVY Truth
area_holds_point(int subject, const Figure *area, const Figure *point)
{
	Truth known = raster_of_area_holds(area, point->centre);

	if (known != TRUTH_UNDECIDED)
		return known;
	return outline_of_area_holds(area,
								 area_probe(subject, area, point->centre[0], point->centre[1]));
}

/* A point in a box has no tolerance. */
INLINE Truth
relate_boxes(int relation, const Figure *a, const Figure *b)
{
	double epsilon = b->kind == FIGURE_POINT ? 0 : GEOMETRIC_EPSILON;
	bool holds = true;

	for (int axis = 0; axis < 2; axis++)
		holds &= relation == RELATION_HOLDS ? a->low[axis] <= b->low[axis] + epsilon &&
												  b->high[axis] <= a->high[axis] + epsilon
											: a->low[axis] <= b->high[axis] + epsilon &&
												  b->low[axis] <= a->high[axis] + epsilon;
	return truth(holds);
}

INLINE Truth
relate_points(int relation, int first, int second, const Figure *a, const Figure *b, double margin)
{
	double epsilon = first == SUBJECT_GEOMETRY ? 0 : GEOMETRIC_EPSILON;

	if (relation == RELATION_NEAR)
		return centres_are_within(a, b, margin);
	if (first != SUBJECT_CIRCLE)
		return truth(fabs(a->centre[0] - b->centre[0]) <= epsilon &&
					 fabs(a->centre[1] - b->centre[1]) <= epsilon);
	if (second != SUBJECT_CIRCLE)
		return centres_are_within(a, b, a->radius);
	return centres_are_within(
		a, b, a->radius + (relation == RELATION_HOLDS ? -b->radius : b->radius) + epsilon);
}

/* Off the boundary, to contain, to cover and to intersect a point are all the same. */
HEAVY Truth
figures_relate(int relation, int first, int second, const Figure *a, const Figure *b, double margin)
{
	bool is_turned = relation == RELATION_MEETS && a->kind == FIGURE_POINT;
	Figure area = is_turned ? *b : *a;
	Figure point = is_turned ? *a : *b;

	if (a->kind == FIGURE_UNKNOWN || b->kind == FIGURE_UNKNOWN || !margin_is_sane(margin) ||
		(a->space != b->space && relation != RELATION_BOXES_MEET))
		return TRUTH_UNDECIDED;
	if (a->kind == FIGURE_EMPTY || b->kind == FIGURE_EMPTY ||
		figures_are_apart(first, a, b, relation == RELATION_NEAR ? margin + LEAST_DISTANCE : 0))
		return TRUTH_FALSE;
	if (relation == RELATION_BOXES_MEET || relation == RELATION_OTHER)
		return relation == RELATION_OTHER ? TRUTH_UNDECIDED : TRUTH_TRUE;
	if (first == SUBJECT_BOX)
		return relate_boxes(relation, a, b);
	if (a->kind == FIGURE_POINT && b->kind == FIGURE_POINT)
		return relate_points(relation, first, second, a, b, margin);
	if (relation != RELATION_NEAR && area.kind == FIGURE_AREA && point.kind == FIGURE_POINT)
		return area_holds_point(first, &area, &point);
	return TRUTH_UNDECIDED;
}

#endif
