#include "compat.h"

#include "compile/decimal.h"

#define BASE 10000
#define BASE_DIGITS 4

/* The first two bits of a numeric say which form it has. */
#define FORM_MASK 0xc000
#define FORM_LONG_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xc000
#define SPECIAL_NAN 0xc000
#define LONG_SCALE_MASK 0x3fff
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_SCALE_MASK 0x3f
#define SHORT_WEIGHT_MASK 0x7f
#define SHORT_WEIGHT_SIGN 0x40

/* Base-10000 digits of any 128-bit integer, and one for the shift to a whole digit. */
#define MOST_DIGITS 11

Wide
power_of_ten(int exponent)
{
	static Wide powers[DECIMAL_DIGITS + 1];

	if (unlikely(powers[0] == 0))
		for (int at = 0; at <= DECIMAL_DIGITS; at++)
			powers[at] = at == 0 ? 1 : 10 * powers[at - 1];
	return powers[exponent];
}

/* A packed varlena is not aligned. */
static inline uint16
halfword(const char *data, size_t index)
{
	uint16 value;

	memcpy(&value, data + index * sizeof(value), sizeof(value));
	return value;
}

static inline int
header_scale(uint16 header)
{
	if ((header & FORM_MASK) == FORM_SPECIAL)
		return header == SPECIAL_NAN ? 0 : -1;
	if ((header & FORM_MASK) == FORM_SHORT)
		return (header >> SHORT_SCALE_SHIFT) & SHORT_SCALE_MASK;
	return header & LONG_SCALE_MASK;
}

int
numeric_display_scale(const struct varlena *numeric)
{
	return header_scale(halfword(VARDATA_ANY(numeric), 0));
}

bool
numeric_to_decimal(const struct varlena *numeric, int scale, Wide *decimal)
{
	const char *data = VARDATA_ANY(numeric);
	int end = (int) (VARSIZE_ANY_EXHDR(numeric) / sizeof(uint16));
	uint16 header = halfword(data, 0);
	bool is_short = (header & FORM_MASK) == FORM_SHORT;
	int first = is_short ? 1 : 2;
	int weight;
	int exponent; /* of the last digit, in the scaled integer */
	int last;
	Wide size = 0;

	if ((header & FORM_MASK) == FORM_SPECIAL)
	{
		*decimal = DECIMAL_NAN;
		return header == SPECIAL_NAN;
	}
	*decimal = 0;
	if (header_scale(header) > scale || first == end)
		return header_scale(header) <= scale;
	weight = is_short ? ((header & SHORT_WEIGHT_MASK) ^ SHORT_WEIGHT_SIGN) - SHORT_WEIGHT_SIGN
					  : (int16) halfword(data, 1);
	if (weight * BASE_DIGITS + scale >= DECIMAL_DIGITS - BASE_DIGITS)
	{
		int digits = weight * BASE_DIGITS + scale;

		for (int leading = halfword(data, first); leading > 0; leading /= 10)
			digits++;
		if (digits > DECIMAL_DIGITS)
			return false;
	}

	for (int at = first; at < end - 1; at++)
		size = size * BASE + halfword(data, at);
	last = halfword(data, end - 1);
	exponent = (weight - (end - first - 1)) * BASE_DIGITS + scale;
	if (exponent >= 0)
		size = (size * BASE + last) * power_of_ten(exponent);
	else if (exponent == -1)
		size = size * 1000 + last / 10;
	else if (exponent == -2)
		size = size * 100 + last / 100;
	else
		size = size * 10 + last / 1000;
	if (is_short ? (header & SHORT_NEGATIVE) != 0 : (header & FORM_MASK) == FORM_LONG_NEGATIVE)
		size = -size;
	*decimal = size;
	return true;
}

/* Takes off the last `unit` of a number, with 64-bit division wherever that will do. */
static inline int
take_remainder(UnsignedWide *size, uint32 unit)
{
	UnsignedWide rest = *size <= UINT64_MAX ? (uint64) *size / unit : *size / unit;
	int remainder = (int) (*size - rest * unit);

	*size = rest;
	return remainder;
}

/* Scales and weights this small always have the short form. */
Datum
decimal_to_numeric(Wide decimal, int scale)
{
	struct varlena *numeric = palloc(VARHDRSZ + (1 + MOST_DIGITS) * sizeof(uint16));
	uint16 *out = (uint16 *) VARDATA(numeric);
	uint16 digits[MOST_DIGITS]; /* least significant first */
	UnsignedWide size = decimal < 0 ? 0 - (UnsignedWide) decimal : (UnsignedWide) decimal;
	int partial = scale % BASE_DIGITS;
	int count = 0;
	int zeros = 0;
	int weight;

	if (decimal == DECIMAL_NAN)
		size = 0;
	if (partial > 0 && size > 0)
		digits[count++] = take_remainder(&size, (uint32) power_of_ten(partial)) *
						  (int) power_of_ten(BASE_DIGITS - partial);
	while (size > 0)
		digits[count++] = take_remainder(&size, BASE);
	weight = count == 0 ? 0 : count - 1 - (scale + BASE_DIGITS - 1) / BASE_DIGITS;
	while (zeros < count && digits[zeros] == 0)
		zeros++;

	out[0] = decimal == DECIMAL_NAN
				 ? SPECIAL_NAN
				 : FORM_SHORT | (decimal < 0 ? SHORT_NEGATIVE : 0) | (scale << SHORT_SCALE_SHIFT) |
					   (weight & SHORT_WEIGHT_MASK);
	for (int at = 0; at < count - zeros; at++)
		out[1 + at] = digits[count - 1 - at];
	SET_VARSIZE(numeric, VARHDRSZ + (1 + count - zeros) * sizeof(uint16));
	return PointerGetDatum(numeric);
}
