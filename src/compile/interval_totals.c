#include "postgres.h"

#include "compile/interval_totals.h"

#include "compile/new_nodes.h"
#include "interval.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

Expr *
interval_field_of(Expr *interval, IntervalField field)
{
	static const char *const names[INTERVAL_FIELDS] = {"epoch", "day", "month", "year"};

	return extraction(F_EXTRACT_TEXT_INTERVAL, names[field], interval);
}

static Datum
interval_datum(Wide months, Wide days, Wide microseconds)
{
	Interval *interval = palloc(sizeof(Interval));

	*interval =
		(Interval){.month = (int32) months, .day = (int32) days, .time = (int64) microseconds};
	if (interval->month != months || interval->day != days || interval->time != microseconds)
		ereport(ERROR,
				(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("interval out of range")));
	return IntervalPGetDatum(interval);
}

Datum
interval_from_sums(const Wide *sums)
{
	Wide years = sums[INTERVAL_YEARS];
	Wide months = sums[INTERVAL_MONTHS];
	Wide days = sums[INTERVAL_DAYS];

	return interval_datum(MONTHS_PER_YEAR * years + months, days,
						  sums[INTERVAL_EPOCH] - interval_epoch(years, months, days));
}

Datum
interval_from_microseconds(int64 microseconds)
{
	IntervalParts parts = interval_of_difference(microseconds);

	return interval_datum(0, parts.days, parts.microseconds);
}
