/*
 * What all backends know: whether the service is up, and the statistics.
 */
#ifndef GPUJOIN_SHARED_STATE_H
#define GPUJOIN_SHARED_STATE_H

#include "protocol/protocol.h"

/* In the order of the columns of gpujoin.stats. */
typedef enum Counter
{
	COUNTER_OFFLOADS,
	COUNTER_FALLBACKS,
	COUNTER_FALLBACKS_SERVICE,
	COUNTER_FALLBACKS_MEMORY,
	COUNTER_FALLBACKS_EXPRESSION,
	COUNTER_ROWS_RETURNED,
	COUNTER_HOST_VERDICTS,
	COUNTER_PAGES_RESIDENT,
	COUNTER_PAGES_STREAMED,
	COUNTER_SERVICE_STARTS,
	COUNTER_QUEUE_TIME, /* in nanoseconds */
	COUNTERS
} Counter;

typedef struct ServiceState
{
	int pid; /* 0 while the service is down */
	uint64 generation;
	DeviceReport device;
} ServiceState;

extern void shared_state_install(void);
/*
 * Asks, while the library is preloaded, for zeroed shared memory that begins with a spinlock.
 * *address is set when the server starts.
 */
extern void shared_area_declare(const char *name, Size size, void **address);
/* Raises an error unless the library was preloaded. */
extern void shared_state_require(void);

extern ServiceState service_state(void);
/* Read with no lock, so it serves only estimates. */
extern const DeviceReport *service_device(void);
extern void service_state_set(int pid, const DeviceReport *device);

extern void counter_add(Counter counter, uint64 amount);
extern uint64 counter_read(Counter counter);
/* What this process has added. */
extern uint64 counter_read_own(Counter counter);
extern void counters_reset(void);

/* Whether anything has been offered to the cache since the service started. */
extern bool cache_may_hold_anything(void);
extern void cache_note_use(void);

#endif
