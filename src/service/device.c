#include "service/device.h"

#define ITEMS_A_LAUNCH ((uint64_t) 1 << 24)
#define BLOCKS_A_LAUNCH 32768

Device device;

void *
device_allocate(Stream *stream, size_t size)
{
	void *address = device.allocate(stream, GREATER(size, KDS_ALIGNMENT));

	if (address != NULL)
		__atomic_fetch_add(&device.report.memory_used, size, __ATOMIC_RELAXED);
	return address;
}

void
device_release(Stream *stream, void *address, size_t size)
{
	if (address == NULL)
		return;
	device.release(stream, address);
	__atomic_fetch_sub(&device.report.memory_used, size, __ATOMIC_RELAXED);
}

void
device_run_items(Stream *stream, ItemLaunch launch, uint64_t items)
{
	uint64_t most = launch.kernel < FIRST_BLOCK_KERNEL ? ITEMS_A_LAUNCH : BLOCKS_A_LAUNCH;

	for (launch.first = 0; launch.first < items; launch.first = launch.end)
	{
		launch.end = LESSER(launch.first + most, items);
		device.run_items(stream, &launch);
	}
}
