/*
 * Pinned host memory that a backend can map. Making one is slow, so idle ones are kept.
 */
#ifndef GPUJOIN_BUFFER_H
#define GPUJOIN_BUFFER_H

#include "portable.h"

typedef struct SharedBuffer
{
	struct SharedBuffer *next_idle;
	char *data;
	size_t size;
	int descriptor;
} SharedBuffer;

/* Replaces *buffer, which may be NULL, unless it is large enough. Its contents are lost. */
extern bool buffer_reserve(SharedBuffer **buffer, size_t size);
extern void buffer_release(SharedBuffer *buffer);

#endif
