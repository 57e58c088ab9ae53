#include "service/arguments.h"

#include "service/support.h"

/* Counters that different warps update do not share a cache line with what they only read. */
#define MIRROR_ALIGNMENT 128

static size_t
capacity(const Arguments *arguments)
{
	return arguments->on_device != NULL ? arguments->staging->size : 0;
}

void
arguments_begin(Arguments *arguments)
{
	arguments->used = 0;
	arguments->mirror_count = 0;
}

void *
arguments_put(Arguments *arguments, const void *data, size_t size)
{
	size_t offset = arguments->used;

	arguments->used += ROUND_UP(size, KDS_ALIGNMENT);
	if (size == 0 || arguments->used > capacity(arguments))
		return arguments->on_device;
	memcpy(arguments->staging->data + offset, data, size);
	return arguments->on_device + offset;
}

void *
arguments_mirror(Arguments *arguments, void *data, size_t size)
{
	Mirror mirror = {data, ROUND_UP(arguments->used, MIRROR_ALIGNMENT), size};
	void *address;

	APPEND(arguments->mirrors, arguments->mirror_count, mirror);
	arguments->used = mirror.offset;
	address = arguments_put(arguments, data, size);
	arguments->used = ROUND_UP(arguments->used, MIRROR_ALIGNMENT);
	return address;
}

Sent
arguments_send(Arguments *arguments)
{
	if (arguments->used <= capacity(arguments))
	{
		device.copy(arguments->stream, arguments->on_device, arguments->staging->data,
					arguments->used);
		return ARGUMENTS_SENT;
	}
	device_release(arguments->stream, arguments->on_device, capacity(arguments));
	arguments->on_device = NULL;
	if (buffer_reserve(&arguments->staging, arguments->used))
		arguments->on_device = device_allocate(arguments->stream, arguments->staging->size);
	return arguments->on_device != NULL ? ARGUMENTS_AGAIN : ARGUMENTS_NO_MEMORY;
}

void
arguments_collect(Arguments *arguments)
{
	const Mirror *first = arguments->mirrors;
	const Mirror *last = first + arguments->mirror_count - 1;
	char *staging = arguments->staging->data;

	device.copy(arguments->stream, staging + first->offset, arguments->on_device + first->offset,
				last->offset + last->size - first->offset);
	device.wait(arguments->stream);
	for (const Mirror *mirror = first; mirror <= last; mirror++)
		memcpy(mirror->host, staging + mirror->offset, mirror->size);
}

void
arguments_free(Arguments *arguments)
{
	device_release(arguments->stream, arguments->on_device, capacity(arguments));
	buffer_release(arguments->staging);
	free(arguments->mirrors);
}
