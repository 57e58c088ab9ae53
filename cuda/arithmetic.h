/*
 * Checked arithmetic on one item. Each function returns false where PostgreSQL would raise an
 * error, or where the result does not fit the device's form.
 */
#ifndef GPUJOIN_ARITHMETIC_H
#define GPUJOIN_ARITHMETIC_H

#include <float.h>
#include <math.h>

#include "interval.h"
#include "numeric.h"
#include "program.h"
#include "tile.h"

/* The first day that is a date but no timestamp. */
#define TIMESTAMP_END_DAY 106751983

INLINE bool
word_add(int64_t a, int64_t b, int64_t *sum)
{
	*sum = (int64_t) ((uint64_t) a + (uint64_t) b);
	return ((a ^ *sum) & (b ^ *sum)) >= 0;
}

INLINE bool
word_arithmetic(int code, int64_t a, int64_t b, int64_t *result)
{
	switch (code)
	{
		case OP_ADD:
			return word_add(a, b, result);
		case OP_SUBTRACT:
			*result = (int64_t) ((uint64_t) a - (uint64_t) b);
			return ((a ^ b) & (a ^ *result)) >= 0;
		case OP_MULTIPLY:
			*result = (int64_t) ((uint64_t) a * (uint64_t) b);
			return (Wide) a * b == *result;
		case OP_DIVIDE:
			*result = b == 0 ? 0 : b == -1 ? (int64_t) (0 - (uint64_t) a) : a / b;
			return b != 0 && (b != -1 || a != INT64_MIN);
		case OP_MODULO:
			*result = b == 0 || b == -1 ? 0 : a % b;
			return b != 0;
		case OP_NEGATE:
		case OP_ABSOLUTE:
			*result = code == OP_NEGATE || a < 0 ? (int64_t) (0 - (uint64_t) a) : a;
			return a != INT64_MIN;
		default:
			*result = a;
			return true;
	}
}

INLINE bool
float_is_infinite(double number)
{
	return (float_bits(number) & INT64_MAX) == FLOAT_INFINITY_BITS;
}

/*
 * A double has more than twice the digits of a float, so computing in double and rounding once
 * gives the correctly rounded single result.
 */
INLINE bool
float_arithmetic(int code, bool single, int64_t left, int64_t right, int64_t *result)
{
	double a = bits_float(left);
	double b = bits_float(right);
	double exact;
	bool may_be_zero = true;

	switch (code)
	{
		case OP_FLOAT_NEGATE:
			*result = left ^ INT64_MIN;
			return true;
		case OP_FLOAT_ABSOLUTE:
			*result = left & INT64_MAX;
			return true;
		case OP_FLOAT_FROM_WORD:
			*result = float_bits(single ? (double) (float) left : (double) left);
			return true;
		case OP_FLOAT_TO_WORD:
			exact = rint(a);
			may_be_zero = exact >= -0x1p63 && exact < 0x1p63;
			*result = may_be_zero ? (int64_t) exact : 0;
			return may_be_zero;
		case OP_FLOAT_ADD:
			exact = a + b;
			break;
		case OP_FLOAT_SUBTRACT:
			exact = a - b;
			break;
		case OP_FLOAT_MULTIPLY:
			exact = a * b;
			may_be_zero = a == 0 || b == 0;
			break;
		case OP_FLOAT_DIVIDE:
			if (b == 0)
			{
				*result = left;
				return a != a;
			}
			exact = a / b;
			may_be_zero = a == 0 || float_is_infinite(b);
			break;
		default:
			exact = b = a;
			may_be_zero = a == 0;
	}
	if (single)
		exact = (float) exact;
	*result = float_bits(exact);
	if (float_is_infinite(exact))
		return float_is_infinite(a) || float_is_infinite(b);
	return exact != 0 || may_be_zero;
}

INLINE int
decimal_bits(Wide decimal)
{
	UnsignedWide size = decimal_size(decimal);
	uint64_t high = (uint64_t) (size >> 64);

	return high != 0 ? 128 - leading_zeros(high) : 64 - leading_zeros((uint64_t) size);
}

INLINE bool
decimal_arithmetic(int code, Value left, Value right, Value *result)
{
	Wide a = value_decimal(left);
	Wide b = value_decimal(right);
	Wide exact;

	if (!decimal_is_finite(left) || !decimal_is_finite(right))
	{
		*result = b == DECIMAL_NAN ? right : left;
		return a == DECIMAL_NAN || b == DECIMAL_NAN || code == OP_DECIMAL_RESCALE;
	}
	switch (code)
	{
		case OP_DECIMAL_ADD:
			exact = (Wide) ((UnsignedWide) a + (UnsignedWide) b);
			break;
		case OP_DECIMAL_SUBTRACT:
			exact = (Wide) ((UnsignedWide) a - (UnsignedWide) b);
			break;
		case OP_DECIMAL_NEGATE:
		case OP_DECIMAL_ABSOLUTE:
			exact = code == OP_DECIMAL_NEGATE || a < 0 ? (Wide) (0 - (UnsignedWide) a) : a;
			break;
		default:
			if (decimal_is_narrow(left) && decimal_is_narrow(right))
				exact = (Wide) left.low * right.low;
			else if (decimal_bits(a) + decimal_bits(b) <= DECIMAL_BITS)
				exact = a * b;
			else
				exact = DECIMAL_NAN;
	}
	*result = decimal_value(exact);
	return decimal_in_range(exact);
}

INLINE Value
decimal_round(int rounding, Value value, Value divisor)
{
	UnsignedWide size = decimal_size(value_decimal(value));
	UnsignedWide unit = (UnsignedWide) value_decimal(divisor);
	bool negative = value.high < 0;
	UnsignedWide whole;
	UnsignedWide rest;

	if (!decimal_is_finite(value))
		return value;
	whole = size_divide(size, unit);
	rest = size - whole * unit;
	if (rounding == ROUNDING_NEAREST)
		whole += 2 * rest >= unit;
	else if (rounding == (negative ? ROUNDING_DOWN : ROUNDING_UP))
		whole += rest != 0;
	return decimal_value(negative ? -(Wide) whole : (Wide) whole);
}

/* NaN passes every bound. */
INLINE bool
decimal_is_below(Value value, Value bound)
{
	return value_decimal(value) == DECIMAL_NAN ||
		   decimal_size(value_decimal(value)) < (UnsignedWide) value_decimal(bound);
}

/* Both numbers are exact as doubles, so their quotient is the nearest double to the decimal. */
INLINE bool
decimal_to_float(Value value, Value divisor, int64_t *result)
{
	if (value_decimal(value) == DECIMAL_NAN)
		*result = FLOAT_NAN_BITS;
	else if (!decimal_is_finite(value))
		*result = FLOAT_INFINITY_BITS | (value.high & INT64_MIN);
	else
		*result = float_bits((double) value.low / (double) divisor.low);
	return !decimal_is_finite(value) || decimal_fits(value_decimal(value), DBL_MANT_DIG);
}

INLINE bool
date_to_timestamp(int64_t date, int64_t *timestamp)
{
	if (date == INT32_MIN || date == INT32_MAX)
	{
		*timestamp = date < 0 ? INT64_MIN : INT64_MAX;
		return true;
	}
	*timestamp = (int64_t) ((uint64_t) date * MICROSECONDS_A_DAY);
	return date < TIMESTAMP_END_DAY;
}

#endif
