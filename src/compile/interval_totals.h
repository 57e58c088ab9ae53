/*
 * Aggregates of intervals. The device totals some of their fields as numerics, from which the
 * months, days and microseconds follow.
 */
#ifndef GPUJOIN_INTERVAL_TOTALS_H
#define GPUJOIN_INTERVAL_TOTALS_H

#include "nodes/primnodes.h"
#include "value.h"

/* The difference of two timestamps has only the first two. */
typedef enum IntervalField
{
	INTERVAL_EPOCH,
	INTERVAL_DAYS,
	INTERVAL_MONTHS,
	INTERVAL_YEARS,
	INTERVAL_FIELDS
} IntervalField;

extern Expr *interval_field_of(Expr *interval, IntervalField field);

/* From the sum of each field, the epoch's in microseconds. Raises if no interval holds it. */
extern Datum interval_from_sums(const Wide *sums);
/* As the difference of two timestamps is spelled. */
extern Datum interval_from_microseconds(int64 microseconds);

#endif
