/*
 * The arguments of one launch, gathered in pinned memory so that they travel in one copy.
 */
#ifndef GPUJOIN_ARGUMENTS_H
#define GPUJOIN_ARGUMENTS_H

#include "service/buffer.h"
#include "service/device.h"

typedef struct Mirror
{
	void *host;
	size_t offset;
	size_t size;
} Mirror;

typedef struct Arguments
{
	Stream *stream;
	SharedBuffer *staging;
	char *on_device; /* as large as the staging buffer */
	size_t used;
	Mirror *mirrors;
	uint32_t mirror_count;
} Arguments;

/*
 * Gather between arguments_begin and arguments_send. If they did not fit, arguments_send makes more
 * room and says to gather them again. The previous launch must have been waited for.
 */
typedef enum Sent
{
	ARGUMENTS_SENT,
	ARGUMENTS_AGAIN,
	ARGUMENTS_NO_MEMORY
} Sent;

extern void arguments_begin(Arguments *arguments);
/* Both return the copy's address on the device. Mirrors come back, so keep them together. */
extern void *arguments_put(Arguments *arguments, const void *data, size_t size);
extern void *arguments_mirror(Arguments *arguments, void *data, size_t size);
extern Sent arguments_send(Arguments *arguments);
/* Waits for the launch, and updates whatever was mirrored. */
extern void arguments_collect(Arguments *arguments);
extern void arguments_free(Arguments *arguments);

#endif
