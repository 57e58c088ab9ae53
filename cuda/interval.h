/*
 * Intervals compare by their length, with 30 days to a month.
 */
#ifndef GPUJOIN_INTERVAL_H
#define GPUJOIN_INTERVAL_H

#include "portable.h"

#define MICROSECONDS_A_DAY ((int64_t) 86400000000)

/* The length in microseconds of an interval in its on-disk form. */
INLINE Wide
interval_span(const void *interval)
{
	struct
	{
		int64_t microseconds;
		int32_t days;
		int32_t months;
	} parts;

	memcpy(&parts, interval, sizeof(parts));
	return (Wide) (30 * (int64_t) parts.months + parts.days) * MICROSECONDS_A_DAY +
		   parts.microseconds;
}

#endif
