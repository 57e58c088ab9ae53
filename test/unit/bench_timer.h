/*
 * Times each kernel, by waiting before and after every launch on the device.
 */
#ifndef GPUJOIN_UNIT_BENCH_TIMER_H
#define GPUJOIN_UNIT_BENCH_TIMER_H

#include "portable.h"

enum
{
	TIMED_PIPELINE,
	TIMED_ZERO,
	TIMED_ITEMS, /* plus an ItemKernel */
	MOST_TIMED = 64
};

typedef struct KernelTime
{
	uint64_t nanoseconds;
	uint64_t launches;
} KernelTime;

typedef struct KernelTimes
{
	KernelTime of[MOST_TIMED];
} KernelTimes;

/* Call these only while the service is idle. */
extern void timer_start(void);
extern KernelTimes timer_stop(void);

extern const char *timed_name(uint32_t timed);

#endif
