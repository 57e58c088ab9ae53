/*
 * Distances between PostGIS's geographies, whose figures have longitudes and latitudes in degrees.
 *
 * On the spheroid and on PostGIS's sphere alike, a distance is the angle between the two points
 * times some radius. Bounds on that radius decide all pairs but those on which the two could
 * differ.
 */
#ifndef GPUJOIN_GEOGRAPHY_H
#define GPUJOIN_GEOGRAPHY_H

#include "spatial.h"

#define RADIANS_A_DEGREE 0.017453292519943295
/* Of WGS 84 and GRS 80. */
#define EQUATORIAL_RADIUS 6378137.0
#define SQUARED_ECCENTRICITY 0.00669438
#define SPHERE_RADIUS 6371008.8
/* Radii of curvature, of any spheroid that has stood for the Earth. */
#define LEAST_RADIUS 6334000.0
#define MOST_RADIUS 6401000.0
/* Well above the distance at which PostGIS takes two points as one. */
#define DOUBTFUL_METRES 0.001
/* Above the relative error of a few rough sines, and of leaving out the eccentricity's fourth
 * power. */
#define ROUGH_SHARE 1e-4

/* EPSG's longitudes and latitudes. Any other reference system may be of another planet. */
INLINE bool
srid_is_of_earth(uint32_t srid)
{
	return srid >= 3800 && srid <= 9999;
}

/* Those that are known to be in degrees, and on the spheroid above. */
INLINE bool
srid_is_known(uint32_t srid)
{
	return srid == DEFAULT_GEOGRAPHY_SRID || srid == 4269 /* NAD83 */ ||
		   srid == 4258 /* ETRS89 */ || srid == 4283 /* GDA94 */ || srid == 4490 /* CGCS2000 */ ||
		   srid == 4674 /* SIRGAS 2000 */ || srid == 6318 /* NAD83 of 2011 */ ||
		   srid == 6668 /* JGD2011 */ || srid == 7844 /* GDA2020 */;
}

/* As the cast does. That gives a notice, so PostGIS decides the point's candidates. */
INLINE void
bring_into_range(Figure *point)
{
	double x = point->centre[0];
	double y = point->centre[1];

	point->low[0] = point->high[0] = fabs(x) > 180 ? x - copysign(360.0, x) : x;
	point->low[1] = point->high[1] = fabs(y) > 90 ? copysign(180.0, y) - y : y;
	point->kind = fabs(x) > 180 || fabs(y) > 90 ? FIGURE_OTHER : FIGURE_POINT;
}

/* It may be a geometry's point, which stands for its own cast. That fails for a projected SRID. */
INLINE Figure
geography_read(const Bytes *bytes)
{
	Figure figure = figure_read(SUBJECT_GEOGRAPHY, bytes);
	uint32_t flags = ((const PlainPoint *) figure.doubles)->space_and_flags >> SPACE_BITS;
	uint32_t srid = space_of_srid(figure.space);
	bool is_cast = (flags & FLAG_GEODETIC) == 0;

	if (is_cast && figure.kind == FIGURE_POINT)
		bring_into_range(&figure);
	if (!(is_cast ? srid_is_known(srid) : srid_is_of_earth(srid)) ||
		GREATER(-figure.low[0], figure.high[0]) > 180 ||
		GREATER(-figure.low[1], figure.high[1]) > 90)
		figure.kind = FIGURE_UNKNOWN;
	return figure;
}

/* Its series up to the ninth power, which is within 4e-6 of it. Other angles count as 0 or 90. */
INLINE double
rough_sine(double degrees)
{
	double x = LESSER(GREATER(degrees, 0.0), 90.0) * RADIANS_A_DEGREE;
	double square = x * x;

	return x * (1 - square * (1.0 / 6 - square * (1.0 / 120 - square * (1.0 / 5040 -
																		square * (1.0 / 362880)))));
}

INLINE double
haversine(double degrees)
{
	return rough_sine(degrees / 2) * rough_sine(degrees / 2);
}

/* No two points within the distance are further apart than this, unless the radius is less. */
INLINE double
most_degrees_within(double metres, double radius)
{
	return (GREATER(metres, 0.0) + DOUBTFUL_METRES) *
		   ((1 + ROUGH_SHARE) / (RADIANS_A_DEGREE * radius));
}

/*
 * Negating a float's bits gives its inverse or up to an eighth more, and one step of Newton's then
 * falls short by under 1.6%. A GPU would divide by a call, which costs every join some registers.
 */
INLINE double
at_least_inverse(double positive)
{
	double guess = bits_float(2 * float_bits(1.0) - float_bits(positive));

	return guess * (2 - guess * positive) * 1.016;
}

/* A box that touches a pole or the date line takes in every longitude. */
INLINE void
geography_widen(Figure *figure, double metres)
{
	double degrees = most_degrees_within(metres, LEAST_RADIUS);
	double least_cosine = rough_sine(90 - degrees - GREATER(-figure->low[1], figure->high[1]));
	double longitudes = least_cosine > 0 ? degrees * at_least_inverse(least_cosine) : 360;
	bool wraps = GREATER(-figure->low[0], figure->high[0]) + longitudes >= 180;

	figure->low[0] = wraps ? -180 : figure->low[0] - longitudes;
	figure->high[0] = wraps ? 180 : figure->high[0] + longitudes;
	figure->low[1] -= degrees;
	figure->high[1] += degrees;
}

INLINE double
height_at(double latitude)
{
	return copysign(rough_sine(fabs(latitude)), latitude);
}

/*
 * The spheroid's radius of curvature along a short arc of the unit sphere, from the heights of the
 * arc's ends and its haversine. It is least for an arc that climbs across the equator.
 */
INLINE double
radius_along(double from, double to, double apart)
{
	double squared_slope = apart > 0 ? LESSER((to - from) * (to - from) / (4 * apart), 1.0) : 0;

	return EQUATORIAL_RADIUS *
		   (1 + SQUARED_ECCENTRICITY * ((from * from + to * to) / 4 - squared_slope));
}

INLINE Truth
places_are_within(const double *a, const double *b, double metres, bool knows_spheroid)
{
	double longitudes = fabs(a[0] - b[0]);
	/* Every term is positive, so the sum is as accurate as they are. */
	double apart =
		haversine(fabs(a[1] - b[1])) + rough_sine(90 - fabs(a[1])) * rough_sine(90 - fabs(b[1])) *
										   haversine(LESSER(longitudes, 360 - longitudes));
	double radius = radius_along(height_at(a[1]), height_at(b[1]), apart);
	/* The curvature changes along a longer arc. */
	double doubt =
		EQUATORIAL_RADIUS * (knows_spheroid ? ROUGH_SHARE + 4 * SQUARED_ECCENTRICITY * apart : 1);
	double least = LESSER(GREATER(radius - doubt, LEAST_RADIUS), SPHERE_RADIUS);
	double most = GREATER(LESSER(radius + doubt, MOST_RADIUS), SPHERE_RADIUS);

	if (apart * (1 + ROUGH_SHARE) <
		haversine((metres - DOUBTFUL_METRES) / (most * RADIANS_A_DEGREE)))
		return TRUTH_TRUE;
	return apart * (1 - ROUGH_SHARE) > haversine(most_degrees_within(metres, least))
			   ? TRUTH_FALSE
			   : TRUTH_UNDECIDED;
}

HEAVY Truth
geographies_are_within(const Bytes *first, const Bytes *second, double metres)
{
	Figure a = geography_read(first);
	Figure b = geography_read(second);

	if (a.kind == FIGURE_UNKNOWN || b.kind == FIGURE_UNKNOWN || a.space != b.space ||
		!coordinate_is_sane(metres))
		return TRUTH_UNDECIDED;
	if (a.kind == FIGURE_EMPTY || b.kind == FIGURE_EMPTY)
		return TRUTH_FALSE;
	if (a.kind == FIGURE_POINT && b.kind == FIGURE_POINT)
		return places_are_within(a.centre, b.centre, metres, srid_is_known(space_of_srid(a.space)));
	geography_widen(&a, metres);
	return figures_are_apart(SUBJECT_GEOMETRY, &a, &b, 0) ? TRUTH_FALSE : TRUTH_UNDECIDED;
}

#endif
