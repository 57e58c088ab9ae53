/*
 * The proleptic Gregorian calendar. Days count from 2000-01-01, and year 0 is 1 BC.
 */
#ifndef GPUJOIN_CALENDAR_H
#define GPUJOIN_CALENDAR_H

#include "arithmetic.h"
#include "zone.h"

#define MICROSECONDS_A_SECOND ((int64_t) 1000000)
#define MICROSECONDS_A_MINUTE (60 * MICROSECONDS_A_SECOND)
#define MICROSECONDS_AN_HOUR (60 * MICROSECONDS_A_MINUTE)

#define JULIAN_DAY_OF_2000 2451545
#define UNIX_DAY_OF_2000 10957
/* More days than any zone is from UTC. Nearer the ends of time, PostgreSQL decides. */
#define ZONE_MARGIN_DAYS 8

/* Years that start in March have their leap day last. */
#define DAYS_IN_FOUR_YEARS 1461
#define MARCH_FIRST_2000 60
#define ORIGIN_CYCLES 20
#define ORIGIN_YEAR (2000 - 400 * ORIGIN_CYCLES)
#define ORIGIN_DAY (MARCH_FIRST_2000 - DAYS_A_CYCLE * ORIGIN_CYCLES)
/* From March on, each five months have this many days. */
#define DAYS_IN_FIVE_MONTHS 153

typedef struct CivilDate
{
	int32_t year;
	int32_t month; /* January is 0 */
	int32_t day;   /* the first is 0 */
} CivilDate;

INLINE int64_t
floor_divide(int64_t number, int64_t divisor)
{
	return (number < 0 ? number - (divisor - 1) : number) / divisor;
}

INLINE int64_t
floor_remainder(int64_t number, int64_t divisor)
{
	return number - floor_divide(number, divisor) * divisor;
}

INLINE bool
timestamp_is_infinite(int64_t timestamp)
{
	return timestamp == INT64_MIN || timestamp == INT64_MAX;
}

INLINE bool
timestamp_is_ordinary(int64_t timestamp)
{
	return timestamp >= (ZONE_MARGIN_DAYS - JULIAN_DAY_OF_2000) * MICROSECONDS_A_DAY &&
		   timestamp < (TIMESTAMP_END_DAY - ZONE_MARGIN_DAYS) * MICROSECONDS_A_DAY;
}

INLINE int32_t
timestamp_day(int64_t timestamp)
{
	return (int32_t) floor_divide(timestamp, MICROSECONDS_A_DAY);
}

INLINE CivilDate
civil_date(int32_t day)
{
	uint32_t quarter_days = 4 * (uint32_t) (day - ORIGIN_DAY) + 3;
	uint32_t century = quarter_days / DAYS_A_CYCLE;
	uint32_t into_century = quarter_days % DAYS_A_CYCLE | 3;
	uint32_t into_year = into_century % DAYS_IN_FOUR_YEARS / 4;
	uint32_t fifths = 5 * into_year + 2;
	uint32_t month = fifths / DAYS_IN_FIVE_MONTHS + 2;
	uint32_t years = 100 * century + into_century / DAYS_IN_FOUR_YEARS + month / 12;
	CivilDate date = {ORIGIN_YEAR + (int32_t) years, (int32_t) (month % 12),
					  (int32_t) (fifths % DAYS_IN_FIVE_MONTHS / 5)};

	return date;
}

/* The month may lie outside the year, but not before ORIGIN_YEAR. */
INLINE int32_t
first_of_month(int32_t year, int32_t month)
{
	uint32_t months = (uint32_t) (12 * (year - ORIGIN_YEAR) + month - 2);
	uint32_t years = months / 12;

	return ORIGIN_DAY + (int32_t) (365 * years + years / 4 - years / 100 + years / 400 +
								   (DAYS_IN_FIVE_MONTHS * (months % 12) + 2) / 5);
}

/* Day 0 was a Saturday. */
INLINE int32_t
days_since_monday(int32_t day)
{
	return (int32_t) floor_remainder(day + 5, 7);
}

/* Numbers years, centuries or millennia from 1 upwards and from -1 downwards. */
INLINE int64_t
era_ordinal(int32_t year, int32_t span)
{
	return floor_divide(year - 1, span) + (year > 0);
}

/* An ISO week belongs to the year of its Thursday. */
INLINE int64_t
iso_field(int unit, int32_t day)
{
	int32_t thursday = day - days_since_monday(day) + 3;
	int32_t year = civil_date(thursday).year;

	return unit == CALENDAR_WEEK ? (thursday - first_of_month(year, 0)) / 7 + 1
								 : era_ordinal(year, 1);
}

INLINE int64_t
date_field(int unit, int32_t day)
{
	CivilDate date = civil_date(day);

	switch (unit)
	{
		case CALENDAR_DAY:
			return date.day + 1;
		case CALENDAR_MONTH:
			return date.month + 1;
		case CALENDAR_QUARTER:
			return date.month / 3 + 1;
		case CALENDAR_YEAR:
			return era_ordinal(date.year, 1);
		case CALENDAR_DECADE:
			return floor_divide(date.year, 10);
		case CALENDAR_CENTURY:
			return era_ordinal(date.year, 100);
		case CALENDAR_MILLENNIUM:
			return era_ordinal(date.year, 1000);
		case CALENDAR_DAY_OF_WEEK:
			return days_since_monday(day + 1);
		case CALENDAR_ISO_DAY_OF_WEEK:
			return days_since_monday(day) + 1;
		case CALENDAR_DAY_OF_YEAR:
			return day - first_of_month(date.year, 0) + 1;
		case CALENDAR_JULIAN_DAY:
			return day + JULIAN_DAY_OF_2000;
		case CALENDAR_DAY_EPOCH:
			return (day + UNIX_DAY_OF_2000) * (MICROSECONDS_A_DAY / MICROSECONDS_A_SECOND);
		default:
			return iso_field(unit, day);
	}
}

/* For the units up to the hour. A field that can have a fraction is given in microseconds. */
INLINE int64_t
time_field(int unit, int64_t time)
{
	if (unit <= CALENDAR_SECOND)
		return time % MICROSECONDS_A_MINUTE;
	return unit == CALENDAR_MINUTE ? time / MICROSECONDS_A_MINUTE % 60
								   : time / MICROSECONDS_AN_HOUR;
}

INLINE bool
timestamp_field(int unit, int64_t timestamp, int64_t *field)
{
	int32_t day = timestamp_day(timestamp);
	int64_t time = timestamp - day * MICROSECONDS_A_DAY;

	if (unit == CALENDAR_EPOCH)
		return word_add(timestamp, UNIX_DAY_OF_2000 * MICROSECONDS_A_DAY, field) &&
			   *field != INT64_MAX;
	*field = unit <= CALENDAR_HOUR ? time_field(unit, time) : date_field(unit, day);
	return true;
}

INLINE Wide
interval_field(int unit, IntervalParts interval)
{
	switch (unit)
	{
		case CALENDAR_DAY:
			return interval.days;
		case CALENDAR_MONTH:
			return interval.months % 12;
		case CALENDAR_YEAR:
			return interval.months / 12;
		case CALENDAR_EPOCH:
			return interval_epoch(interval.months / 12, interval.months % 12, interval.days) +
				   interval.microseconds;
		default:
			return time_field(unit, interval.microseconds);
	}
}

/* The terms are added in PostgreSQL's order, since each sum rounds. */
INLINE double
interval_epoch_as_float(IntervalParts interval)
{
	int64_t years = interval.months / 12;
	int64_t months = interval.months % 12;

	return (double) interval.microseconds / 1e6 + (double) (years * SECONDS_A_YEAR) +
		   (double) (months * 30 * SECONDS_A_DAY) + (double) (interval.days * SECONDS_A_DAY);
}

/* Seconds and their fraction are converted apart, so the result rounds as PostgreSQL's does. */
INLINE double
field_as_float(int unit, int64_t field)
{
	int64_t seconds = field / MICROSECONDS_A_SECOND;
	double fraction = (double) (field % MICROSECONDS_A_SECOND);

	if (unit == CALENDAR_SECOND)
		return (double) seconds + fraction / 1e6;
	if (unit == CALENDAR_MILLISECOND)
		return (double) seconds * 1e3 + fraction / 1e3;
	return unit == CALENDAR_EPOCH ? (double) field / 1e6 : (double) field;
}

INLINE int32_t
date_truncate(int unit, int32_t day)
{
	CivilDate date = civil_date(day);

	switch (unit)
	{
		case CALENDAR_WEEK:
			return day - days_since_monday(day);
		case CALENDAR_MONTH:
			return day - date.day;
		case CALENDAR_QUARTER:
			return first_of_month(date.year, date.month / 3 * 3);
		case CALENDAR_YEAR:
			return first_of_month(date.year, 0);
		case CALENDAR_DECADE:
			return first_of_month(date.year - (int32_t) floor_remainder(date.year, 10), 0);
		case CALENDAR_CENTURY:
			return first_of_month(date.year - (int32_t) floor_remainder(date.year - 1, 100), 0);
		case CALENDAR_MILLENNIUM:
			return first_of_month(date.year - (int32_t) floor_remainder(date.year - 1, 1000), 0);
		default:
			return day;
	}
}

INLINE int64_t
timestamp_truncate(int unit, int64_t timestamp)
{
	switch (unit)
	{
		case CALENDAR_MICROSECOND:
			return timestamp;
		case CALENDAR_MILLISECOND:
			return timestamp - floor_remainder(timestamp, 1000);
		case CALENDAR_SECOND:
			return timestamp - floor_remainder(timestamp, MICROSECONDS_A_SECOND);
		case CALENDAR_MINUTE:
			return timestamp - floor_remainder(timestamp, MICROSECONDS_A_MINUTE);
		case CALENDAR_HOUR:
			return timestamp - floor_remainder(timestamp, MICROSECONDS_AN_HOUR);
		default:
			return date_truncate(unit, timestamp_day(timestamp)) * MICROSECONDS_A_DAY;
	}
}

/* A day past the end of the new month becomes its last. */
INLINE bool
timestamp_add_months(int64_t timestamp, int64_t months, int64_t *result)
{
	int32_t day = timestamp_day(timestamp);
	CivilDate date = civil_date(day);
	int32_t moved;
	int32_t last;

	months += date.month;
	if (date.year + floor_divide(months, 12) <= ORIGIN_YEAR || months > MOST_MONTHS)
		return false;
	moved = first_of_month(date.year, (int32_t) months) + date.day;
	last = first_of_month(date.year, (int32_t) months + 1) - 1;
	moved = LESSER(moved, last);
	if (moved >= TIMESTAMP_END_DAY)
		return false;
	*result = moved * MICROSECONDS_A_DAY + (timestamp - day * MICROSECONDS_A_DAY);
	return true;
}

INLINE bool
timestamp_bin(int64_t timestamp, int64_t stride, int64_t origin, int64_t *result)
{
	int64_t elapsed;

	if (timestamp_is_infinite(origin) || !word_arithmetic(OP_SUBTRACT, timestamp, origin, &elapsed))
		return false;
	elapsed %= stride;
	return word_add(timestamp, elapsed < 0 ? -elapsed - stride : -elapsed, result);
}

/* Truncating to an hour or less keeps the instant's own offset. */
INLINE int64_t
timestamp_in_zone(int code, int unit, Zone zone, int64_t timestamp)
{
	int64_t offset = 0;

	if (code != OP_FROM_LOCAL)
		offset = zone_offset_at_instant(zone, floor_divide(timestamp, MICROSECONDS_A_SECOND));
	timestamp += offset * MICROSECONDS_A_SECOND;
	if (code == OP_TO_LOCAL)
		return timestamp;
	if (code == OP_TRUNCATE_LOCAL)
		timestamp = timestamp_truncate(unit, timestamp);
	if (code == OP_FROM_LOCAL || unit >= CALENDAR_DAY)
		offset = zone_offset_at_local(zone, floor_divide(timestamp, MICROSECONDS_A_SECOND));
	return timestamp - offset * MICROSECONDS_A_SECOND;
}

/* The operations from one timestamp to another. All leave an infinity as it is. */
INLINE bool
timestamp_move(const Op *op, const char *constants, int64_t timestamp, int64_t b, int64_t *result)
{
	bool valid = true;

	*result = timestamp;
	if (!timestamp_is_ordinary(timestamp))
		return timestamp_is_infinite(timestamp);
	if (op->code == OP_ADD_MONTHS)
		valid = timestamp_add_months(timestamp, op->constant.low, result);
	else if (op->code == OP_ADD_MICROSECONDS)
		valid = word_add(timestamp, op->constant.low, result);
	else if (op->code == OP_DATE_TRUNC)
		*result = timestamp_truncate(op->flag, timestamp);
	else if (op->code == OP_DATE_BIN)
		valid = timestamp_bin(timestamp, op->constant.low, b, result);
	else
	{
		Zone zone = {(const Transition *) (constants + op->constant.low),
					 (uint32_t) op->constant.high};

		*result = timestamp_in_zone(op->code, op->flag, zone, timestamp);
	}
	return valid && timestamp_is_ordinary(*result);
}

INLINE int64_t
timestamp_to_date(int64_t timestamp)
{
	if (timestamp_is_infinite(timestamp))
		return timestamp < 0 ? INT32_MIN : INT32_MAX;
	return timestamp_day(timestamp);
}

#endif
