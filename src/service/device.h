/*
 * The device that this service runs: a GPU, or the processor's own cores.
 *
 * Work on one stream happens in order, and is certain to be over only after wait(). A failure other
 * than a lack of memory ends the service, since a CUDA context does not recover from one.
 */
#ifndef GPUJOIN_DEVICE_H
#define GPUJOIN_DEVICE_H

#include "protocol/protocol.h"

typedef struct Stream Stream;

typedef struct Device
{
	DeviceReport report;
	uint64_t default_cache_size;
	uint32_t tile_rows;
	uint32_t span_rows; /* that the leading filters take at once */
	uint32_t max_warps;
	uint32_t least_morsel_rows; /* fewer are not worth a warp */
	uint32_t radix_rows;		/* the table of a larger inner side would not stay in the cache */
	uint32_t replicas;			/* of the first groups' totals */
	uint32_t replicated_groups;

	Stream *(*open_stream)(void);
	void (*close_stream)(Stream *stream);
	void *(*allocate)(Stream *stream, size_t size); /* NULL if there is no room */
	void (*release)(Stream *stream, void *address);
	/* Either side may be host memory, which should be pinned. */
	void (*copy)(Stream *stream, void *to, const void *from, size_t size);
	void (*zero)(Stream *stream, void *address, size_t size);
	void (*run_pipeline)(Stream *stream, const Pipeline *pipeline, uint32_t warps);
	void (*run_items)(Stream *stream, const ItemLaunch *launch);
	void (*wait)(Stream *stream);
	bool (*pin)(void *address, size_t size);
	void (*unpin)(void *address);
} Device;

extern Device device;

/* Returns NULL, or why there is no GPU to use. */
extern const char *device_open_cuda(void);
/* With 0 threads, one for each core. */
extern void device_open_cpu(uint32_t threads);

/* Allocation that the device's report accounts for. */
extern void *device_allocate(Stream *stream, size_t size);
extern void device_release(Stream *stream, void *address, size_t size);
/* Runs an item kernel in launches short enough to share the device. */
extern void device_run_items(Stream *stream, ItemLaunch launch, uint64_t items);

#endif
