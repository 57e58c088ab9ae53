/*
 * The devices that this service runs, which are all alike: GPUs, or the processor's own cores.
 * Several logical devices can share one card or one processor. None reads another's memory.
 *
 * Work on one stream happens in order, and is certain to be over only after wait(). A failure other
 * than a lack of memory ends the service, since a CUDA context does not recover from one.
 */
#ifndef GPUJOIN_DEVICE_H
#define GPUJOIN_DEVICE_H

#include "protocol/protocol.h"
#include "service/queue.h"

struct SimilarLaunch;

typedef struct Stream
{
	uint32_t device;
	void *own;
	Ticket *ticket; /* of the connection whose kernels it runs, if any */
} Stream;

typedef struct Device
{
	DeviceReport report;
	uint32_t count;
	uint64_t default_cache_size;
	uint32_t tile_rows;
	uint32_t span_rows; /* that the leading filters take at once */
	uint32_t max_warps;
	uint32_t least_morsel_rows; /* fewer are not worth a warp */
	uint32_t radix_rows;		/* the table of a larger inner side would not stay in the cache */
	uint32_t replicas;			/* of the first groups' totals */
	uint32_t replicated_groups;
	uint32_t items_a_launch;
	uint32_t blocks_a_launch;

	void (*open_stream)(Stream *stream);
	void (*close_stream)(Stream *stream);
	void *(*allocate)(Stream *stream, size_t size); /* NULL if there is no room */
	void (*release)(Stream *stream, void *address);
	/* Either side may be host memory, which should be pinned. */
	void (*copy)(Stream *stream, void *to, const void *from, size_t size);
	void (*zero)(Stream *stream, void *address, size_t size);
	void (*run_pipeline)(Stream *stream, const Pipeline *pipeline, uint32_t warps);
	void (*run_items)(Stream *stream, const ItemLaunch *launch);
	void (*run_similar)(Stream *stream, const struct SimilarLaunch *launch);
	bool (*sort)(Stream *stream, RowSort *sorting); /* false if there is no room */
	void (*wait)(Stream *stream);
	bool (*pin)(void *address, size_t size);
	void (*unpin)(void *address);
} Device;

extern Device device;
/* Connections need a turn to run kernels. One turn is on all the devices. */
extern Queue device_queue;

/* Returns NULL, or why there is no GPU to use. With a count of 0, one device for each card. */
extern const char *device_open_cuda(uint32_t count);
/* With 0 threads, one for each core. */
extern void device_open_cpu(uint32_t count, uint32_t threads);

extern Stream *stream_open(uint32_t ordinal);
extern void stream_close(Stream *stream);
/* A stream of the given device that can release idle memory: this one, if it is that device's. */
extern Stream *stream_for_release(Stream *stream, uint32_t ordinal);

extern uint64_t device_memory_used(uint32_t ordinal);
/* Allocation that the above accounts for. */
extern void *device_allocate(Stream *stream, size_t size);
extern void device_release(Stream *stream, void *address, size_t size);
/* Runs an item kernel in launches short enough to share the device. */
extern void device_run_items(Stream *stream, ItemLaunch launch, uint64_t items);

#endif
