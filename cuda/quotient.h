/*
 * Division of decimals, at the scale that PostgreSQL chooses, and the buckets of a histogram.
 */
#ifndef GPUJOIN_QUOTIENT_H
#define GPUJOIN_QUOTIENT_H

#include "arithmetic.h"

/* A quotient of numerics is rounded to 16 digits or more, which is finer than this. */
#define QUOTIENT_SURE_BITS 49
/* A word times ten to this power is still a decimal. */
#define WORD_DIGITS 18
/* The bits of a bucket's number. */
#define BUCKET_BITS 31

/* Decimal digits that can be appended to a size while it stays within a decimal's bits. */
INLINE int
spare_digits(UnsignedWide size)
{
	return (DECIMAL_BITS - decimal_bits((Wide) size)) * 3 / 10;
}

/*
 * The nearest whole number to dividend * 10^digits / divisor. It is a long division, each step of
 * which takes as many digits as fit; the loop ends because a step of none fails.
 */
INLINE bool
scaled_quotient(UnsignedWide dividend, int digits, UnsignedWide divisor, UnsignedWide *quotient)
{
	int step = (dividend >> 64 == 0 && digits <= WORD_DIGITS)
				   ? digits
				   : LESSER(digits, spare_digits(dividend));
	UnsignedWide rest =
		step < 0 ? size_divide(dividend, ten_to_the(-step)) : dividend * ten_to_the(step);

	*quotient = size_divide(rest, divisor);
	rest -= *quotient * divisor;
	while ((digits -= step) > 0)
	{
		UnsignedWide part;

		if ((step = LESSER(digits, spare_digits(rest | *quotient))) <= 0)
			return false;
		rest *= ten_to_the(step);
		part = size_divide(rest, divisor);
		rest -= part * divisor;
		*quotient = *quotient * ten_to_the(step) + part;
	}
	*quotient += 2 * rest >= divisor;
	return true;
}

/* For a finite divisor other than 0. The result has `shown` places, and is held at `scale`. */
INLINE bool
decimal_divide(Wide dividend, Wide divisor, int scale_gap, int shown, int scale, Value *result)
{
	UnsignedWide size;

	if (shown > scale ||
		!scaled_quotient(decimal_size(dividend), shown + scale_gap, decimal_size(divisor), &size) ||
		spare_digits(size) < scale - shown)
		return false;
	size *= ten_to_the(scale - shown);
	*result = decimal_value((dividend < 0) != (divisor < 0) ? -(Wide) size : (Wide) size);
	return decimal_in_range((Wide) size);
}

/* Before version 18 the quotient was rounded, so one just short of a whole number is undecided. */
INLINE bool
decimal_bucket(Value number, Value first, Value last, int64_t count, int64_t *bucket)
{
	Wide from = value_decimal(first);
	Wide to = value_decimal(last);
	int before = from < to ? -1 : 1;
	UnsignedWide width;
	UnsignedWide scaled;

	if (value_decimal(number) == DECIMAL_NAN || !decimal_is_finite(first) ||
		!decimal_is_finite(last) || from == to)
		return false;
	*bucket = value_compare(VALUE_DECIMAL, number, first) == before ? 0 : count + 1;
	if (*bucket == 0 || value_compare(VALUE_DECIMAL, number, last) != before)
		return true;
	width = decimal_size(to - from);
	scaled = decimal_size(value_decimal(number) - from) * (uint64_t) count;
	*bucket = (int64_t) size_divide(scaled, width) + 1;
	return width >> (DECIMAL_BITS - BUCKET_BITS) == 0 &&
		   (uint64_t) *bucket * width - scaled > scaled >> QUOTIENT_SURE_BITS;
}

INLINE bool
float_bucket(double number, double from, double to, int64_t count, bool divides_first,
			 int64_t *bucket)
{
	double width = fabs(to - from);
	double distance = fabs(number - from);

	if (number != number || !(width > 0 && width < DBL_MAX / INT32_MAX))
		return false;
	if (from < to ? number < from : number > from)
		*bucket = 0;
	else if (from < to ? number >= to : number <= to)
		*bucket = count + 1;
	else if (divides_first)
		*bucket = LESSER((int64_t) ((double) count * (distance / width)) + 1, count);
	else
		*bucket = (int64_t) ((double) count * distance / width + 1);
	return true;
}

#endif
