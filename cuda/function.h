/*
 * The operations that work an item at a time: the calendar, rounding and text. All are strict.
 * Each call_* computes one item's result and returns its state.
 */
#ifndef GPUJOIN_FUNCTION_H
#define GPUJOIN_FUNCTION_H

#include "calendar.h"
#include "like.h"
#include "quotient.h"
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

INLINE int
call_divide(const Op *op, const Vector *registers, int i, Value *result)
{
	Value dividend = vector_value(registers + op->a, VALUE_DECIMAL, i);
	Value divisor = vector_value(registers + op->b, VALUE_DECIMAL, i);
	Wide a = value_decimal(dividend);
	Wide b = value_decimal(divisor);
	int shown = GREATER(registers[op->a].state[i], registers[op->b].state[i]) >> STATE_SCALE_SHIFT;
	int places;

	*result = decimal_value(DECIMAL_NAN);
	if (!decimal_is_finite(dividend) || !decimal_is_finite(divisor) || b == 0)
		return STATE_UNLESS(a == DECIMAL_NAN || b == DECIMAL_NAN, 0);
	places = quotient_places(disk_leading_digit(a, (int) op->constant.low),
							 disk_leading_digit(b, (int) op->constant.high));
	shown = GREATER(shown, places);
	return STATE_UNLESS(
		decimal_divide(a, b, (int) (op->constant.high - op->constant.low), shown, op->flag, result),
		shown << STATE_SCALE_SHIFT);
}

INLINE int
call_bucket(const Op *op, const Vector *registers, int i, Value *result)
{
	Value number = vector_value(registers + op->a, op->kind, i);
	Value first = vector_value(registers + op->b, op->kind, i);
	Value last = vector_value(registers + op->c, op->kind, i);

	return STATE_UNLESS(op->kind == VALUE_DECIMAL
							? decimal_bucket(number, first, last, op->constant.low, &result->low)
							: float_bucket(bits_float(number.low), bits_float(first.low),
										   bits_float(last.low), op->constant.low, op->flag,
										   &result->low),
						0);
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
call_like(const Op *op, const char *constants, const Bytes *text, Value *result)
{
	int64_t length = op->constant.high;
	int64_t spaces = length > 0 ? length - text_length(text, op->flag & TEXT_UTF8) : 0;

	if (!case_is_known(text, op->flag))
		return STATE_UNDECIDED;
	result->low = like_matches_altered(text, (uint32_t) GREATER(spaces, 0),
									   (const Bytes *) (constants + op->constant.low), op->flag);
	return 0;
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
			result->low = text_has_at(text, 0, value_bytes(word_value(b)));
			return 0;
		case OP_LIKE_ALTERED:
			return call_like(op, warp->pipeline->constants, text, result);
		case OP_CHANGE_CASE:
			if (!case_is_known(text, op->flag))
				return STATE_UNDECIDED;
			text = text_in_case(text, op->flag, warp->strings[op->constant.low][i]);
			break;
		default:
			if (!text_find_part(op->code, op->flag, text, b, warp->registers[op->c].low[i], &part))
				return STATE_UNDECIDED;
			text = text_take_part(text, part, warp->strings[op->constant.low][i]);
	}
	result->low = (int64_t) (uintptr_t) text;
	return STATE_UNLESS(text != NULL, 0);
}

INLINE void
run_calls(Warp *warp, const Op *shared_op, bool divides)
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

		if (state == 0 && divides)
			state = op.code == OP_WIDTH_BUCKET ? call_bucket(shared_op, registers, i, &result)
											   : call_divide(shared_op, registers, i, &result);
		else if (state == 0 && op.code >= FIRST_TEXT_OP)
			state = call_text(&op, warp, i, &result);
		else if (state == 0 && op.code >= FIRST_DECIMAL_FUNCTION_OP)
			state = call_decimal(&op, a, &result);
		else if (state == 0)
			state = call_calendar(&op, warp, i, a, &result);
		vector_set(registers + op.result, VALUE_DECIMAL, i, result);
		registers[op.result].state[i] = (uint8_t) state;
	}
}

OUTLINE void
run_function(Warp *warp, const Op *op)
{
	run_calls(warp, op, false);
}

/* Apart from the others, since on a GPU it needs as many registers as any of them. */
OUTLINE void
run_division(Warp *warp, const Op *op)
{
	run_calls(warp, op, true);
}

#endif
