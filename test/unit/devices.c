#include "devices.h"

#include <sys/mman.h>

#include "check.h"
#include "client.h"
#include "service/device.h"

#define MOST_MAPPINGS 4096

typedef struct Mapping
{
	void *address;
	size_t size;
	uint32_t device;
} Mapping;

static Device real;
static Mapping mappings[MOST_MAPPINGS];
static uint32_t mapping_count;
static uint32_t entered;

static int
protection(uint32_t ordinal)
{
	return ordinal == entered ? PROT_READ | PROT_WRITE : PROT_NONE;
}

/* The CPU device works within the caller's turn, so one device is entered at a time. */
static void
enter(const Stream *stream)
{
	uint32_t left = entered;

	entered = stream->device;
	for (const Mapping *one = mappings; left != entered && one < mappings + mapping_count; one++)
		if (one->device == left || one->device == entered)
			CHECK(mprotect(one->address, one->size, protection(one->device)) == 0);
}

static void *
allocate(Stream *stream, size_t size)
{
	void *address =
		mmap(NULL, size, protection(stream->device), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(address != MAP_FAILED && mapping_count < MOST_MAPPINGS);
	mappings[mapping_count++] = (Mapping){address, size, stream->device};
	return address;
}

static void
release(Stream *stream, void *address)
{
	Mapping *one = mappings;

	while (one->address != address)
		CHECK(++one < mappings + mapping_count);
	CHECK_EQUAL(one->device, stream->device);
	munmap(address, one->size);
	*one = mappings[--mapping_count];
}

static void
copy(Stream *stream, void *to, const void *from, size_t size)
{
	enter(stream);
	real.copy(stream, to, from, size);
}

static void
zero(Stream *stream, void *address, size_t size)
{
	enter(stream);
	real.zero(stream, address, size);
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	enter(stream);
	real.run_pipeline(stream, pipeline, warps);
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	enter(stream);
	real.run_items(stream, launch);
}

void
use_devices(uint32_t count)
{
	client_disconnect();
	device.count = count;
	if (!device.report.is_cuda && device.allocate != allocate)
	{
		real = device;
		device.allocate = allocate;
		device.release = release;
		device.copy = copy;
		device.zero = zero;
		device.run_pipeline = run_pipeline;
		device.run_items = run_items;
	}
	client_connect();
}
