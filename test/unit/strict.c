#include "strict.h"

#include <sys/mman.h>

#include "service/device.h"
#include "service/support.h"
#include "similar_launch.h"

#define LEFTOVER_BYTE 0xa5
#define PINNED UINT32_MAX

/* Memory of a device, or pinned memory of the host. */
typedef struct Region
{
	char *start;
	size_t size;
	uint32_t device;
} Region;

typedef enum WorkKind
{
	WORK_COPY,
	WORK_ZERO,
	WORK_RELEASE,
	WORK_PIPELINE,
	WORK_ITEMS,
	WORK_SIMILAR
} WorkKind;

typedef struct Work
{
	Stream *stream;
	WorkKind kind;
	void *to;
	const void *from;
	size_t size;
	void *snapshot; /* of what the caller may change once the call returns */
} Work;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Device real;
static Region *regions;
static uint32_t region_count;
static Work *pending;
static uint32_t pending_count;

static Region *
region_of(const char *address)
{
	for (Region *region = regions; region < regions + region_count; region++)
		if (address >= region->start && address < region->start + region->size)
			return region;
	return NULL;
}

static void
add_region(Region region)
{
	pthread_mutex_lock(&lock);
	APPEND(regions, region_count, region);
	pthread_mutex_unlock(&lock);
}

static Region
remove_region(const void *address, uint32_t owner)
{
	Region *found = region_of(address);
	Region region;

	if (found == NULL || found->start != address || found->device != owner)
		service_fail("memory was given back to a device that does not have it");
	region = *found;
	*found = regions[--region_count];
	return region;
}

static void
protect(const Stream *stream, int protection)
{
	for (const Region *region = regions; region < regions + region_count; region++)
		if (region->device == stream->device)
			mprotect(region->start, region->size, protection);
}

static void
perform(const Work *work)
{
	const void *from = work->snapshot != NULL ? work->snapshot : work->from;

	if (work->kind == WORK_COPY)
		real.copy(work->stream, work->to, from, work->size);
	else if (work->kind == WORK_ZERO)
		real.zero(work->stream, work->to, work->size);
	else if (work->kind == WORK_RELEASE)
		munmap(work->to, remove_region(work->to, work->stream->device).size);
	else if (work->kind == WORK_PIPELINE)
		real.run_pipeline(work->stream, from, work->size);
	else if (work->kind == WORK_ITEMS)
		real.run_items(work->stream, from);
	else
		real.run_similar(work->stream, from);
	free(work->snapshot);
}

/* Does the stream's work, and then the sort if there is one. */
static bool
catch_up(Stream *stream, RowSort *sorting)
{
	uint32_t kept = 0;
	bool sorted;

	pthread_mutex_lock(&lock);
	protect(stream, PROT_READ | PROT_WRITE);
	for (uint32_t at = 0; at < pending_count; at++)
		if (pending[at].stream == stream)
			perform(&pending[at]);
		else
			pending[kept++] = pending[at];
	pending_count = kept;
	sorted = sorting != NULL && real.sort(stream, sorting);
	protect(stream, PROT_NONE);
	pthread_mutex_unlock(&lock);
	return sorted;
}

static void
wait_for(Stream *stream)
{
	catch_up(stream, NULL);
}

static void
put_off(Work work)
{
	pthread_mutex_lock(&lock);
	APPEND(pending, pending_count, work);
	pthread_mutex_unlock(&lock);
}

static void
close_stream(Stream *stream)
{
	wait_for(stream);
	real.close_stream(stream);
}

static void *
allocate(Stream *stream, size_t size)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	mprotect(memset(start, LEFTOVER_BYTE, size), size, PROT_NONE);
	add_region((Region){start, size, stream->device});
	return start;
}

static void
release(Stream *stream, void *address)
{
	put_off((Work){stream, WORK_RELEASE, .to = address});
}

static bool
is_pageable(const void *address)
{
	bool pageable;

	pthread_mutex_lock(&lock);
	pageable = region_of(address) == NULL;
	pthread_mutex_unlock(&lock);
	return pageable;
}

/* CUDA is done with host memory that is not pinned when the call returns. */
static void
copy(Stream *stream, void *to, const void *from, size_t size)
{
	if (size == 0)
		return;
	put_off((Work){stream, WORK_COPY, to, from, size,
				   is_pageable(from) ? host_duplicate(from, size) : NULL});
	if (is_pageable(to))
		wait_for(stream);
}

static void
zero(Stream *stream, void *address, size_t size)
{
	put_off((Work){stream, WORK_ZERO, .to = address, .size = size});
}

static void
run_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	put_off((Work){stream, WORK_PIPELINE, .from = pipeline, .size = warps});
}

static void
run_items(Stream *stream, const ItemLaunch *launch)
{
	put_off((Work){stream, WORK_ITEMS, .snapshot = host_duplicate(launch, sizeof(*launch))});
}

static void
run_similar(Stream *stream, const SimilarLaunch *launch)
{
	put_off((Work){stream, WORK_SIMILAR, .snapshot = host_duplicate(launch, sizeof(*launch))});
}

static bool
pin(void *address, size_t size)
{
	add_region((Region){address, size, PINNED});
	return true;
}

static void
unpin(void *address)
{
	pthread_mutex_lock(&lock);
	remove_region(address, PINNED);
	pthread_mutex_unlock(&lock);
}

void
make_device_strict(void)
{
	real = device;
	device.close_stream = close_stream;
	device.allocate = allocate;
	device.release = release;
	device.copy = copy;
	device.zero = zero;
	device.run_pipeline = run_pipeline;
	device.run_items = run_items;
	device.run_similar = run_similar;
	device.sort = catch_up;
	device.wait = wait_for;
	device.pin = pin;
	device.unpin = unpin;
}
