/*
 * A raster over a polygon's box, which answers most points at once. Each of its squares is wholly
 * inside, wholly outside, or near an edge and so left to the outline.
 */
#ifndef GPUJOIN_RASTER_H
#define GPUJOIN_RASTER_H

#include "outline.h"

/* Each is a Truth. */
#define SQUARES_A_BYTE 4
#define SQUARE_BITS 2

/* It never decreases as the coordinate grows, however that is rounded. */
INLINE uint32_t
raster_line(double low, double high, uint32_t side, double coordinate)
{
	double line = (coordinate - low) / (high - low) * side;

	return (uint32_t) LESSER(GREATER(line, 0.0), side - 1.0);
}

INLINE Truth
raster_read(const uint8_t *squares, uint32_t square)
{
	return (Truth) (squares[square / SQUARES_A_BYTE] >> square % SQUARES_A_BYTE * SQUARE_BITS &
					((1 << SQUARE_BITS) - 1));
}

#endif
