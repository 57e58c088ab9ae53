/*
 * Compiles the functions of dates and timestamps.
 */
#include "compat.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "compile/constant.h"
#include "compile/zones.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

/* So many days are still a number of microseconds that can be negated. */
#define MOST_DAYS (INT64_MAX / USECS_PER_DAY)

static const struct
{
	int token;
	CalendarUnit unit;
} units[] = {{DTK_MICROSEC, CALENDAR_MICROSECOND},
			 {DTK_MILLISEC, CALENDAR_MILLISECOND},
			 {DTK_SECOND, CALENDAR_SECOND},
			 {DTK_MINUTE, CALENDAR_MINUTE},
			 {DTK_HOUR, CALENDAR_HOUR},
			 {DTK_DAY, CALENDAR_DAY},
			 {DTK_WEEK, CALENDAR_WEEK},
			 {DTK_MONTH, CALENDAR_MONTH},
			 {DTK_QUARTER, CALENDAR_QUARTER},
			 {DTK_YEAR, CALENDAR_YEAR},
			 {DTK_DECADE, CALENDAR_DECADE},
			 {DTK_CENTURY, CALENDAR_CENTURY},
			 {DTK_MILLENNIUM, CALENDAR_MILLENNIUM},
			 {DTK_ISOYEAR, CALENDAR_ISO_YEAR},
			 {DTK_JULIAN, CALENDAR_JULIAN_DAY},
			 {DTK_DOW, CALENDAR_DAY_OF_WEEK},
			 {DTK_ISODOW, CALENDAR_ISO_DAY_OF_WEEK},
			 {DTK_DOY, CALENDAR_DAY_OF_YEAR}};

/* A field has more spellings than a unit to truncate to. */
static int
unit_named(const text *name, bool is_field)
{
	char *word = downcase_truncate_identifier(VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name), false);
	int token;
	int type = DecodeUnits(0, word, &token);

	if (type == UNKNOWN_FIELD && is_field)
		type = DecodeSpecial(0, word, &token);
	if (type == RESERV && token == DTK_EPOCH)
		return CALENDAR_EPOCH;
	for (size_t at = 0; type == UNITS && at < lengthof(units); at++)
		if (units[at].token == token)
			return units[at].unit;
	return NO_UNIT;
}

int
unit_of_call(Program *program, const Call *call)
{
	bool truncates = call->function->code == OP_DATE_TRUNC;
	Datum name;
	int unit;

	if (!constant_argument(program, call, 0, &name))
		return NO_UNIT;
	unit = unit_named(DatumGetTextPP(name), !truncates);
	if (truncates)
		return unit <= CALENDAR_MILLENNIUM ? unit : NO_UNIT;
	/* A timestamp's Julian date has a fraction, and a date has no time of day. */
	if (exprType(lsecond(call->arguments)) != DATEOID)
		return unit != CALENDAR_JULIAN_DAY ? unit : NO_UNIT;
	if (unit < CALENDAR_DAY)
		return NO_UNIT;
	return unit == CALENDAR_EPOCH ? CALENDAR_DAY_EPOCH : unit;
}

static bool
is_instant(const Call *call, int index)
{
	return exprType(list_nth(call->arguments, index)) == TIMESTAMPTZOID;
}

static bool
emit_in_session_zone(Program *program, int code, int target)
{
	return emit_in_zone(program, code, 0, session_timezone, target);
}

/* In the zone that the argument at `index` names. */
static bool
emit_in_named_zone(Program *program, const Call *call, int index, int code, int unit, int target)
{
	Expr *name = list_nth(call->arguments, index);
	const pg_tz *zone;
	Datum datum;
	bool is_null;

	if (!evaluate_constant(program, name, &datum, &is_null))
		return false;
	if (is_null)
	{
		emit_null_result(program, target);
		return true;
	}
	zone = zone_of_datum(datum, exprType((Node *) name));
	return zone != NULL && emit_in_zone(program, code, unit, zone, target);
}

/* A comparison with a constant can then skip whole chunks. */
static bool
convert_constant_to_instant(Oid type, Value *constant)
{
	int overflow;
	TimestampTz instant = type == DATEOID
							  ? date2timestamptz_opt_overflow((DateADT) constant->low, &overflow)
							  : timestamp2timestamptz_opt_overflow(constant->low, &overflow);

	if (overflow == 0)
		constant->low = instant;
	return overflow == 0;
}

bool
emit_as_instant(Program *program, Oid type, int target, Shape *shape)
{
	if (type == TIMESTAMPTZOID ||
		(shape->constant_op == program->op_count - 1 &&
		 convert_constant_to_instant(type, &program->ops[shape->constant_op].constant)))
		return true;
	if (type == DATEOID)
		emit_fallible(program, OP_DATE_TO_TIMESTAMP, VALUE_WORD, target, target);
	return emit_in_session_zone(program, OP_FROM_LOCAL, target);
}

static bool
compile_unit_call(Program *program, const Call *call, int target, Shape *shape)
{
	int code = call->function->code;
	int unit = unit_of_call(program, call);
	Shape moment;

	if (unit == NO_UNIT || !compile_argument(program, call, 1, target, &moment))
		return false;
	if (list_length(call->arguments) == 3)
		return emit_in_named_zone(program, call, 2, OP_TRUNCATE_LOCAL, unit, target);
	if (is_instant(call, 1) && code == OP_DATE_TRUNC)
		return emit_in_zone(program, OP_TRUNCATE_LOCAL, unit, session_timezone, target);
	/* The epoch is the same in every zone. */
	if (is_instant(call, 1) && unit != CALENDAR_EPOCH &&
		!emit_in_session_zone(program, OP_TO_LOCAL, target))
		return false;
	emit_fallible(program, code, VALUE_WORD, target, target)->flag = unit;
	if (code == OP_EXTRACT)
		*shape = decimal_shape(calendar_unit_scale(unit));
	return true;
}

/* Months and days are those of the local calendar. */
static bool
emit_local_move(Program *program, const Call *call, int code, int64 amount, int target)
{
	bool converts = amount != 0 && is_instant(call, 0);

	if (converts && !emit_in_session_zone(program, OP_TO_LOCAL, target))
		return false;
	emit_move(program, code, amount, target);
	return !converts || emit_in_session_zone(program, OP_FROM_LOCAL, target);
}

/* The parts are added one at a time, since any of the sums can be out of range. */
static bool
compile_interval_sum(Program *program, const Call *call, int target)
{
	int64 sign = call->function->flag == CALL_NEGATED ? -1 : 1;
	const Interval *interval;
	Datum datum;
	bool is_null;
	Shape moment;

	if (!evaluate_constant(program, lsecond(call->arguments), &datum, &is_null) ||
		!compile_argument(program, call, 0, target, &moment))
		return false;
	if (is_null)
	{
		emit_null_result(program, target);
		return true;
	}
	interval = DatumGetIntervalP(datum);
	if (llabs(interval->month) > MOST_MONTHS || llabs(interval->day) > MOST_DAYS ||
		interval->time == INT64_MIN ||
		!emit_local_move(program, call, OP_ADD_MONTHS, sign * interval->month, target) ||
		!emit_local_move(program, call, OP_ADD_MICROSECONDS, sign * interval->day * USECS_PER_DAY,
						 target))
		return false;
	emit_move(program, OP_ADD_MICROSECONDS, sign * interval->time, target);
	return true;
}

static bool
compile_bin(Program *program, const Call *call, int target)
{
	const Interval *stride;
	int64 microseconds;
	Datum datum;
	Shape moment;

	if (!constant_argument(program, call, 0, &datum))
		return false;
	stride = DatumGetIntervalP(datum);
	if (stride->month != 0 || llabs(stride->day) > MOST_DAYS ||
		pg_add_s64_overflow(stride->day * USECS_PER_DAY, stride->time, &microseconds) ||
		microseconds <= 0 || !compile_argument(program, call, 1, target, &moment) ||
		!compile_argument(program, call, 2, target + 1, &moment))
		return false;
	emit_fallible(program, OP_DATE_BIN, VALUE_WORD, target, target + 1)->constant =
		word_value(microseconds);
	return true;
}

/* A cast, or AT TIME ZONE, whose first argument is the zone. */
static bool
compile_zone_change(Program *program, const Call *call, int target)
{
	int code = call->function->code;
	int last = list_length(call->arguments) - 1;
	Shape moment;

	return compile_argument(program, call, last, target, &moment) &&
		   (last == 0 ? emit_in_session_zone(program, code, target)
					  : emit_in_named_zone(program, call, 0, code, 0, target));
}

static bool
compile_date_cast(Program *program, const Call *call, int target)
{
	Shape moment;

	if (!compile_argument(program, call, 0, target, &moment) ||
		(is_instant(call, 0) && !emit_in_session_zone(program, OP_TO_LOCAL, target)))
		return false;
	emit(program, OP_TIMESTAMP_TO_DATE, VALUE_WORD, target, target);
	return true;
}

bool
compile_calendar_call(Program *program, const Call *call, int target, Shape *shape)
{
	switch (call->function->code)
	{
		case OP_ADD_MONTHS:
			return compile_interval_sum(program, call, target);
		case OP_DATE_BIN:
			return compile_bin(program, call, target);
		case OP_TO_LOCAL:
		case OP_FROM_LOCAL:
			return compile_zone_change(program, call, target);
		case OP_TIMESTAMP_TO_DATE:
			return compile_date_cast(program, call, target);
		default:
			return compile_unit_call(program, call, target, shape);
	}
}
