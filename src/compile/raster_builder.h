/*
 * Builds the raster of a polygon: see cuda/raster.h.
 */
#ifndef GPUJOIN_RASTER_BUILDER_H
#define GPUJOIN_RASTER_BUILDER_H

#include "compile/outline_builder.h"

/* The squares along each axis, or 0 if so few edges need no raster. */
extern uint32 raster_side(uint64 edges);
extern size_t raster_size(uint32 side);
/* The figure has its outline, and room for this. Returns false if a raster would not help. */
extern bool raster_build(const Area *area, int subject, const Figure *figure, uint8 *squares);

#endif
