/*
 * The operations that work an item at a time: the calendar, rounding and text. All are strict.
 * Each call_* computes one item's result and returns its state.
 */
#ifndef GPUJOIN_FUNCTION_H
#define GPUJOIN_FUNCTION_H

#include "calendar.h"
#include "like.h"
#include "warp.h"

#define STATE_UNLESS(valid, state) ((valid) ? (state) : STATE_UNDECIDED)

INLINE int
call_field(const Op *op, int64_t timestamp, Value *result)
{
	bool as_float = op->code == OP_DATE_PART;
	int64_t field;

	if (timestamp_is_infinite(timestamp))
	{
		*result = as_float ? word_value(FLOAT_INFINITY_BITS | (timestamp & INT64_MIN))
						   : decimal_value(timestamp < 0 ? -DECIMAL_INFINITY : DECIMAL_INFINITY);
		return calendar_unit_repeats(op->flag) ? STATE_NULL : 0;
	}
	if (!timestamp_is_ordinary(timestamp) || !timestamp_field(op->flag, timestamp, &field))
		return STATE_UNDECIDED;
	*result =
		as_float ? word_value(float_bits(field_as_float(op->flag, field))) : decimal_value(field);
	return as_float ? 0 : calendar_unit_scale(op->flag) << STATE_SCALE_SHIFT;
}

/* Since PostgreSQL 17, an infinite interval has one of the extreme numbers of months. */
INLINE int
call_interval_field(const Op *op, Value a, Value *result)
{
	IntervalParts interval = op->kind == VALUE_BYTES ? interval_read(bytes_data(value_bytes(a)))
													 : interval_of_difference(a.low);

	if (interval.months == INT32_MIN || interval.months == INT32_MAX)
		return STATE_UNDECIDED;
	*result = decimal_value(interval_field(op->flag, interval));
	if (op->code == OP_INTERVAL_EXTRACT)
		return calendar_unit_scale(op->flag) << STATE_SCALE_SHIFT;
	*result =
		word_value(float_bits(op->flag == CALENDAR_EPOCH ? interval_epoch_as_float(interval)
														 : field_as_float(op->flag, result->low)));
	return 0;
}

INLINE int
call_calendar(const Op *op, const Warp *warp, int i, Value a, Value *result)
{
	switch (op->code)
	{
		case OP_EXTRACT:
		case OP_DATE_PART:
			return call_field(op, a.low, result);
		case OP_TIMESTAMP_TO_DATE:
			result->low = timestamp_to_date(a.low);
			return 0;
		case OP_INTERVAL_SPAN:
			*result = decimal_value(interval_span(bytes_data(value_bytes(a))));
			return 0;
		case OP_INTERVAL_EXTRACT:
		case OP_INTERVAL_PART:
			return call_interval_field(op, a, result);
		default:
			return STATE_UNLESS(timestamp_move(op, warp->pipeline->constants, a.low,
											   warp->registers[op->b].low[i], &result->low),
								0);
	}
}

INLINE int
call_parse(int scale, const Bytes *numeric, Value *result)
{
	int shown = disk_display_scale(bytes_data(numeric));
	Wide decimal;

	if (shown > scale || !disk_to_decimal(bytes_data(numeric), numeric->size, scale, &decimal))
		return STATE_UNDECIDED;
	*result = decimal_value(decimal);
	return shown << STATE_SCALE_SHIFT;
}

/*
 * PostgreSQL keeps four places fewer each time that the dividend passes a threshold, and those are
 * a factor of 10,000 apart. The constant has the divisor and the second threshold. Register b has
 * the factor that gives the quotient the flag's scale, and c the least scale and that of a zero.
 */
OUTLINE int
call_divide(const Op *op, const Vector *registers, int i, Value *result)
{
	Value dividend = vector_value(registers + op->a, VALUE_DECIMAL, i);
	Value scales = vector_value(registers + op->c, VALUE_DECIMAL, i);
	UnsignedWide size = decimal_size(value_decimal(dividend)) * DISK_BASE;
	Wide unit = 1;
	int scale = op->flag;
	Value scaled;

	*result = dividend;
	if (value_decimal(dividend) == DECIMAL_NAN || value_decimal(dividend) == 0)
		return dividend.low == 0 ? (int) scales.high << STATE_SCALE_SHIFT : 0;
	if (!decimal_arithmetic(OP_DECIMAL_MULTIPLY, dividend,
							vector_value(registers + op->b, VALUE_DECIMAL, i), &scaled))
		return STATE_UNDECIDED;
	for (; scale >= scales.low && size >= (UnsignedWide) (unit * op->constant.high);
		 unit *= DISK_BASE)
		scale -= DISK_BASE_DIGITS;
	if (scale < scales.low)
		return STATE_UNDECIDED;
	scaled = decimal_round(ROUNDING_NEAREST, scaled, decimal_value(unit * op->constant.low));
	*result = decimal_value(value_decimal(scaled) * unit);
	return STATE_UNLESS(decimal_in_range(value_decimal(*result)), scale << STATE_SCALE_SHIFT);
}

INLINE int
call_decimal(const Op *op, Value a, Value *result)
{
	*result = a;
	switch (op->code)
	{
		case OP_DECIMAL_PARSE:
			return call_parse(op->flag, value_bytes(a), result);
		case OP_DECIMAL_ROUND:
			*result = decimal_round(op->flag, a, op->constant);
			return 0;
		case OP_DECIMAL_DISPLAY:
			return STATE_UNLESS(decimal_is_below(a, op->constant), op->flag << STATE_SCALE_SHIFT);
		case OP_DECIMAL_TO_WORD:
			return STATE_UNLESS(decimal_is_narrow(a), 0);
		default:
			return STATE_UNLESS(decimal_to_float(a, op->constant, &result->low), 0);
	}
}

INLINE int
call_text(const Op *op, Warp *warp, int i, Value *result)
{
	const Bytes *text = value_bytes(word_value(warp->registers[op->a].low[i]));
	int64_t b = warp->registers[op->b].low[i];
	TextPart part;

	switch (op->code)
	{
		case OP_LENGTH:
			result->low = text_length(text, op->flag);
			return 0;
		case OP_STARTS_WITH:
			result->low = text_starts_with(text, value_bytes(word_value(b)));
			return 0;
		case OP_LIKE_PADDED:
			result->low = like_matches_padded(
				text, (uint32_t) GREATER(op->constant.high - text_length(text, op->flag), 0),
				(const Bytes *) (warp->pipeline->constants + op->constant.low), op->flag);
			return 0;
		default:
			if (!text_find_part(op->code, op->flag, text, b, warp->registers[op->c].low[i], &part))
				return STATE_UNDECIDED;
			text = text_take_part(text, part, warp->strings[op->constant.low][i]);
			result->low = (int64_t) (uintptr_t) text;
			return STATE_UNLESS(text != NULL, 0);
	}
}

OUTLINE void
run_function(Warp *warp, const Op *shared_op)
{
	const Op op = *shared_op;
	Vector *registers = warp->registers;

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		int state =
			(registers[op.a].state[i] | registers[op.b].state[i] | registers[op.c].state[i]) &
			STATE_NO_VALUE;
		Value a = vector_value(registers + op.a, op.kind, i);
		Value result = {0, 0};

		if (state == 0 && op.code >= FIRST_TEXT_OP)
			state = call_text(&op, warp, i, &result);
		else if (state == 0 && op.code == OP_DECIMAL_DIVIDE)
			state = call_divide(shared_op, registers, i, &result);
		else if (state == 0 && op.code >= FIRST_DECIMAL_FUNCTION_OP)
			state = call_decimal(&op, a, &result);
		else if (state == 0)
			state = call_calendar(&op, warp, i, a, &result);
		vector_set(registers + op.result, VALUE_DECIMAL, i, result);
		registers[op.result].state[i] = (uint8_t) state;
	}
}

#endif
