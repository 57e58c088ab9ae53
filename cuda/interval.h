/*
 * Intervals. They compare by their length, with 30 days to a month.
 */
#ifndef GPUJOIN_INTERVAL_H
#define GPUJOIN_INTERVAL_H

#include "portable.h"

#define MICROSECONDS_A_DAY ((int64_t) 86400000000)
/* Of 365.25 days. */
#define SECONDS_A_YEAR ((int64_t) 31557600)

/* The on-disk form. */
typedef struct IntervalParts
{
	int64_t microseconds;
	int32_t days;
	int32_t months;
} IntervalParts;

INLINE IntervalParts
interval_read(const void *interval)
{
	IntervalParts parts;

	memcpy(&parts, interval, sizeof(parts));
	return parts;
}

INLINE IntervalParts
interval_of_difference(int64_t microseconds)
{
	IntervalParts parts = {microseconds % MICROSECONDS_A_DAY,
						   (int32_t) (microseconds / MICROSECONDS_A_DAY), 0};

	return parts;
}

/* The length in microseconds of an interval in its on-disk form. */
INLINE Wide
interval_span(const void *interval)
{
	IntervalParts parts = interval_read(interval);

	return (Wide) (30 * (int64_t) parts.months + parts.days) * MICROSECONDS_A_DAY +
		   parts.microseconds;
}

/* In microseconds. Unlike the length, the epoch counts whole years apart. */
INLINE Wide
interval_epoch(Wide years, Wide months, Wide days)
{
	return years * (SECONDS_A_YEAR * 1000000) + (30 * months + days) * MICROSECONDS_A_DAY;
}

#endif
