#include "service/device.h"

#include <pthread.h>

#include "service/support.h"

Device device;
Queue device_queue = QUEUE_INITIALIZER(device_queue);

static uint64_t memory_used[MOST_DEVICES];

Stream *
stream_open(uint32_t ordinal)
{
	Stream *stream = host_allocate(1, sizeof(Stream));

	stream->device = ordinal;
	device.open_stream(stream);
	return stream;
}

void
stream_close(Stream *stream)
{
	device.close_stream(stream);
	free(stream);
}

Stream *
stream_for_release(Stream *stream, uint32_t ordinal)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static Stream *common[MOST_DEVICES];

	if (stream->device == ordinal)
		return stream;
	pthread_mutex_lock(&lock);
	if (common[ordinal] == NULL)
		common[ordinal] = stream_open(ordinal);
	pthread_mutex_unlock(&lock);
	return common[ordinal];
}

uint64_t
device_memory_used(uint32_t ordinal)
{
	return __atomic_load_n(&memory_used[ordinal], __ATOMIC_RELAXED);
}

void *
device_allocate(Stream *stream, size_t size)
{
	void *address = device.allocate(stream, GREATER(size, KDS_ALIGNMENT));

	if (address != NULL)
		__atomic_fetch_add(&memory_used[stream->device], size, __ATOMIC_RELAXED);
	return address;
}

void
device_release(Stream *stream, void *address, size_t size)
{
	if (address == NULL)
		return;
	device.release(stream, address);
	__atomic_fetch_sub(&memory_used[stream->device], size, __ATOMIC_RELAXED);
}

void
device_run_items(Stream *stream, ItemLaunch launch, uint64_t items)
{
	uint64_t most =
		launch.kernel < FIRST_BLOCK_KERNEL ? device.items_a_launch : device.blocks_a_launch;

	for (launch.first = 0; launch.first < items; launch.first = launch.end)
	{
		launch.end = LESSER(launch.first + most, items);
		queue_yield(stream->ticket);
		device.run_items(stream, &launch);
	}
}
