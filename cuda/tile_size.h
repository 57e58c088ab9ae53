/*
 * Rows in a tile. The service sizes the warps' queues by it.
 */
#ifndef GPUJOIN_TILE_SIZE_H
#define GPUJOIN_TILE_SIZE_H

#define GPU_TILE_ROWS 128
/* The hottest loops take a span of tiles at once, since four rows a lane hardly pay for a step. */
#define GPU_SPAN_TILES 4
/* Long enough to pay for a step of the interpreter, short enough to stay in the L1 cache. */
#define CPU_TILE_ROWS 512

#endif
