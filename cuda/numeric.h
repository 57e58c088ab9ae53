/*
 * Reads numeric's on-disk form, which pg_upgrade keeps fixed, into a decimal. The backend and the
 * device share this, so they agree on which values fit.
 */
#ifndef GPUJOIN_NUMERIC_H
#define GPUJOIN_NUMERIC_H

#include "value.h"

/* The infinities order as they should among decimals. Arithmetic on them is undecided. */
#define DECIMAL_INFINITY (DECIMAL_NAN - 1)

#define DISK_BASE 10000
#define DISK_BASE_DIGITS 4
/* PostgreSQL gives a quotient at least this many significant digits. */
#define QUOTIENT_DIGITS 16

/* The first two bits of a numeric say which form it has. */
#define DISK_FORM_MASK 0xc000
#define DISK_LONG_NEGATIVE 0x4000
#define DISK_SHORT 0x8000
#define DISK_SPECIAL 0xc000
#define DISK_NAN 0xc000
#define DISK_INFINITY 0xd000
#define DISK_NEGATIVE_INFINITY 0xf000
#define DISK_LONG_SCALE_MASK 0x3fff
#define DISK_SHORT_NEGATIVE 0x2000
#define DISK_SHORT_SCALE_SHIFT 7
#define DISK_SHORT_SCALE_MASK 0x3f
#define DISK_SHORT_WEIGHT_MASK 0x7f
#define DISK_SHORT_WEIGHT_SIGN 0x40

INLINE bool
decimal_is_finite(Value value)
{
	return value.high != INT64_MAX && value.high != INT64_MIN;
}

INLINE bool
decimal_fits(Wide decimal, int bits)
{
	return (UnsignedWide) decimal + ((UnsignedWide) 1 << bits) < (UnsignedWide) 2 << bits;
}

/* The bound on every finite decimal, wherever it was computed. */
INLINE bool
decimal_in_range(Wide decimal)
{
	return decimal_fits(decimal, DECIMAL_BITS - 1);
}

INLINE UnsignedWide
decimal_size(Wide decimal)
{
	return decimal < 0 ? 0 - (UnsignedWide) decimal : (UnsignedWide) decimal;
}

#define FOUR_POWERS(first) (first), 10 * (first), 100 * (first), 1000 * (first)

LOOKUP_TABLE uint64_t word_powers[] = {FOUR_POWERS(1ULL), FOUR_POWERS(10000ULL),
									   FOUR_POWERS(100000000ULL), FOUR_POWERS(1000000000000ULL),
									   FOUR_POWERS(10000000000000000ULL)};

/* Up to 10^38. */
INLINE UnsignedWide
ten_to_the(int exponent)
{
	return (UnsignedWide) word_powers[exponent >> 1] * word_powers[(exponent + 1) >> 1];
}

INLINE UnsignedWide
size_divide(UnsignedWide size, UnsignedWide divisor)
{
	return (size | divisor) >> 64 == 0 ? (uint64_t) size / (uint64_t) divisor : size / divisor;
}

/*
 * The first digit of a number on disk, plus DISK_BASE times the power that it stands at. Both are
 * 0 for a zero.
 */
INLINE int
disk_leading_digit(Wide decimal, int scale)
{
	const uint32_t two_digits = DISK_BASE * DISK_BASE;
	UnsignedWide size = decimal_size(decimal);
	int weight = -ROUND_UP(scale, DISK_BASE_DIGITS) / DISK_BASE_DIGITS;
	uint64_t digits;

	for (; size >= UINT64_MAX / DISK_BASE; size /= two_digits)
		weight += 2;
	digits = (uint64_t) size * word_powers[-scale & (DISK_BASE_DIGITS - 1)];
	for (; digits >= DISK_BASE; digits /= DISK_BASE)
		weight++;
	return digits == 0 ? 0 : weight * DISK_BASE + (int) digits;
}

/*
 * The places that PostgreSQL gives a quotient, unless either number shows more. It estimates the
 * quotient's size from the leading digits, and on a tie takes the smaller.
 */
INLINE int
quotient_places(int dividend_lead, int divisor_lead)
{
	const int positive = 2 * DECIMAL_DIGITS;
	int weight = (dividend_lead - divisor_lead - 1 + positive * DISK_BASE) / DISK_BASE - positive;

	return QUOTIENT_DIGITS - DISK_BASE_DIGITS * weight;
}

/* A packed varlena is not aligned. */
INLINE uint16_t
disk_halfword(const void *numeric, int index)
{
	uint16_t value;

	memcpy(&value, (const char *) numeric + index * sizeof(value), sizeof(value));
	return value;
}

INLINE int
disk_display_scale(const void *numeric)
{
	uint16_t header = disk_halfword(numeric, 0);

	if ((header & DISK_FORM_MASK) == DISK_SPECIAL)
		return 0;
	if ((header & DISK_FORM_MASK) == DISK_SHORT)
		return (header >> DISK_SHORT_SCALE_SHIFT) & DISK_SHORT_SCALE_MASK;
	return header & DISK_LONG_SCALE_MASK;
}

/* Whether a number that starts with this digit, worth 10^exponent, stays below 2^127. */
INLINE bool
disk_digits_fit(uint32_t leading, int exponent)
{
	if (exponent + DISK_BASE_DIGITS <= DECIMAL_DIGITS)
		return true;
	for (; leading > 0; leading /= 10)
		exponent++;
	return exponent <= DECIMAL_DIGITS + 1;
}

/* Fails if the value is out of range or not a whole number at `scale`, however it is displayed. */
INLINE bool
disk_to_decimal(const void *numeric, uint32_t size, int scale, Wide *decimal)
{
	uint16_t header = disk_halfword(numeric, 0);
	bool is_short = (header & DISK_FORM_MASK) == DISK_SHORT;
	int first = is_short ? 1 : 2;
	int end = (int) (size / sizeof(uint16_t));
	int weight;
	int exponent; /* of the last digit, in the scaled integer */
	uint32_t last;
	uint32_t unit = DISK_BASE;
	Wide whole = 0;

	*decimal = 0;
	if ((header & DISK_FORM_MASK) == DISK_SPECIAL)
		*decimal = header == DISK_NAN		 ? DECIMAL_NAN
				   : header == DISK_INFINITY ? DECIMAL_INFINITY
											 : -DECIMAL_INFINITY;
	if (first >= end)
		return true;
	weight = is_short ? ((header & DISK_SHORT_WEIGHT_MASK) ^ DISK_SHORT_WEIGHT_SIGN) -
							DISK_SHORT_WEIGHT_SIGN
					  : (int16_t) disk_halfword(numeric, 1);
	exponent = (weight - (end - first - 1)) * DISK_BASE_DIGITS + scale;
	if (exponent <= -DISK_BASE_DIGITS ||
		!disk_digits_fit(disk_halfword(numeric, first), weight * DISK_BASE_DIGITS + scale))
		return false;

	for (int at = first; at < end - 1; at++)
		whole = whole * DISK_BASE + disk_halfword(numeric, at);
	for (last = disk_halfword(numeric, end - 1); exponent < 0; exponent++, last /= 10, unit /= 10)
		if (last % 10 != 0)
			return false;
	for (whole = whole * unit + last; exponent > 0; exponent--)
		whole *= 10;
	if (is_short ? (header & DISK_SHORT_NEGATIVE) != 0
				 : (header & DISK_FORM_MASK) == DISK_LONG_NEGATIVE)
		whole = -whole;
	*decimal = whole;
	return decimal_in_range(whole);
}

#endif
