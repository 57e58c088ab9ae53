/*
 * The longitudes and latitudes that a geography covers. Its edges are arcs of great circles, so
 * its vertices alone do not show them.
 */
#ifndef GPUJOIN_GEODETIC_BOX_H
#define GPUJOIN_GEODETIC_BOX_H

#include "figure.h"

/* From the box that PostGIS stores: the ends of each axis, around a sphere of radius 1. */
extern FloatBox box_of_geocentric(const float *ends);
/* Takes two vertices, which may be the same. */
extern FloatBox box_of_arc(const double *from, const double *to);

#endif
