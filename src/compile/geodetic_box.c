#include "postgres.h"

#include "compile/geodetic_box.h"

#include "compile/outline_builder.h"
#include "geography.h"

/* Some metres, which is well above the rounding of a float. */
#define PADDING 1e-6

static double
latitude_at(double z)
{
	return asin(Min(Max(z, -1), 1)) / RADIANS_A_DEGREE;
}

FloatBox
box_of_geocentric(const float *ends)
{
	double x[2] = {ends[0] - PADDING, ends[1] + PADDING};
	double y[2] = {ends[2] - PADDING, ends[3] + PADDING};
	double latitudes[2] = {latitude_at(ends[4] - PADDING), latitude_at(ends[5] + PADDING)};
	bool wraps = x[0] <= 0 && y[0] <= 0 && y[1] >= 0;
	double corners[4][2];

	for (int corner = 0; corner < 4; corner++)
	{
		corners[corner][0] = wraps ? (corner % 2 == 0 ? -180 : 180)
								   : atan2(y[corner / 2], x[corner % 2]) / RADIANS_A_DEGREE;
		corners[corner][1] = latitudes[corner % 2];
	}
	return box_of_vertices(corners[0], 4, 2);
}

static void
to_geocentric(const double *vertex, double *place)
{
	double longitude = vertex[0] * RADIANS_A_DEGREE;
	double latitude = vertex[1] * RADIANS_A_DEGREE;

	place[0] = cos(latitude) * cos(longitude);
	place[1] = cos(latitude) * sin(longitude);
	place[2] = sin(latitude);
}

FloatBox
box_of_arc(const double *from, const double *to)
{
	double a[3];
	double b[3];
	double bulge = 0;
	float ends[3][2];

	to_geocentric(from, a);
	to_geocentric(to, b);
	/* An arc leaves its chord by no more than the square of half that chord. */
	for (int axis = 0; axis < 3; axis++)
		bulge += (a[axis] - b[axis]) * (a[axis] - b[axis]) / 4;
	for (int axis = 0; axis < 3; axis++)
	{
		ends[axis][0] = (float) (Min(a[axis], b[axis]) - bulge);
		ends[axis][1] = (float) (Max(a[axis], b[axis]) + bulge);
	}
	return box_of_geocentric((const float *) ends);
}
