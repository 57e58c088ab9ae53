/*
 * What all backends know: whether the service is up, the statistics, and hints on residency.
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
	COUNTERS
} Counter;

typedef struct ServiceState
{
	int pid; /* 0 while the service is down */
	uint64 generation;
	DeviceReport device;
} ServiceState;

extern void shared_state_install(void);
/* Raises an error unless the library was preloaded. */
extern void shared_state_require(void);

extern ServiceState service_state(void);
extern void service_state_set(int pid, const DeviceReport *device);

extern void counter_add(Counter counter, uint64 amount);
extern uint64 counter_read(Counter counter);
extern void counters_reset(void);

/*
 * What the last scan of a table left resident. Hints guide the planner's costs and nothing else, so
 * one may be lost or out of date. A column is a bit, by its number modulo 64.
 */
extern void residency_hint_set(Oid relation, uint64 columns, double share);
extern double residency_hint(Oid relation, uint64 columns);
/* Whether anything has been offered to the cache since the service started. */
extern bool cache_may_hold_anything(void);
extern void cache_note_use(void);

static inline uint64
residency_column_bit(int attnum)
{
	return (uint64) 1 << (attnum & 63);
}

#endif
