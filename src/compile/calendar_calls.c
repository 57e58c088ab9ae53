/*
 * Compiles the functions of dates, timestamps and intervals.
 */
#include "compat.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "compile/constant.h"
#include "interval.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#define NO_UNIT (-1)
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

static int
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
compile_unit_call(Program *program, const Call *call, int target, Shape *shape)
{
	int unit = unit_of_call(program, call);
	Shape moment;

	/* The epoch is the same in every zone. */
	if (unit == NO_UNIT ||
		!(unit == CALENDAR_EPOCH
			  ? compile_operand(program, lsecond(call->arguments), target, &moment)
			  : compile_argument(program, call, 1, target, &moment)))
		return false;
	emit_fallible(program, call->function->code, VALUE_WORD, target, target)->flag = unit;
	if (call->function->code == OP_EXTRACT)
		*shape = decimal_shape(calendar_unit_scale(unit));
	return true;
}

static void
emit_move(Program *program, int code, int64 amount, int target)
{
	if (amount != 0)
		emit_fallible(program, code, VALUE_WORD, target, target)->constant = word_value(amount);
}

void
emit_zone_change(Program *program, bool to_local, int target)
{
	long seconds_east = 0;

	pg_get_timezone_offset(session_timezone, &seconds_east);
	emit_move(program, OP_ADD_MICROSECONDS,
			  (to_local ? seconds_east : -seconds_east) * USECS_PER_SEC, target);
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
		interval->time == INT64_MIN)
		return false;
	emit_move(program, OP_ADD_MONTHS, sign * interval->month, target);
	emit_move(program, OP_ADD_MICROSECONDS, sign * interval->day * USECS_PER_DAY, target);
	emit_move(program, OP_ADD_MICROSECONDS, sign * interval->time, target);
	return true;
}

bool
compile_calendar_call(Program *program, const Call *call, int target, Shape *shape)
{
	Shape moment;

	if (call->function->code == OP_ADD_MONTHS)
		return compile_interval_sum(program, call, target);
	if (call->function->code != OP_TIMESTAMP_TO_DATE)
		return compile_unit_call(program, call, target, shape);
	if (!compile_argument(program, call, 0, target, &moment))
		return false;
	emit(program, OP_TIMESTAMP_TO_DATE, VALUE_WORD, target, target);
	return true;
}

static bool
subtracts_timestamps(Expr *expression)
{
	Oid function = IsA(expression, OpExpr) ? get_opcode(((OpExpr *) expression)->opno) : InvalidOid;

	return function == F_TIMESTAMP_MI || function == F_TIMESTAMPTZ_MI;
}

static bool
compile_difference(Program *program, List *timestamps, int target)
{
	for (int side = 0; side < 2; side++)
	{
		Shape moment;

		if (!compile_operand(program, list_nth(timestamps, side), target + side, &moment))
			return false;
		emit_checked(program, OP_NARROW, target + side, target + side, TIMESTAMPOID);
	}
	emit_checked(program, OP_SUBTRACT, target, target + 1, INT8OID);
	emit(program, OP_DECIMAL_FROM_WORD, VALUE_DECIMAL, target, target);
	return true;
}

bool
compile_span(Program *program, Expr *interval, int target, Shape *shape)
{
	Datum datum;
	bool is_null;

	while (IsA(interval, RelabelType))
		interval = ((RelabelType *) interval)->arg;
	if (evaluate_constant(program, interval, &datum, &is_null))
	{
		Op *op = emit(program, OP_CONSTANT, VALUE_DECIMAL, target, target);

		op->flag = is_null ? STATE_NULL : 0;
		op->constant = decimal_value(is_null ? 0 : interval_span(DatumGetPointer(datum)));
	}
	else if (IsA(interval, Var) && compile_value(program, interval, target, shape))
		emit(program, OP_INTERVAL_SPAN, VALUE_BYTES, target, target);
	else if (!subtracts_timestamps(interval))
		emit_undecided(program, target);
	else if (!compile_difference(program, ((OpExpr *) interval)->args, target))
		return false;
	*shape = decimal_shape(0);
	shape->is_span = true;
	return true;
}
