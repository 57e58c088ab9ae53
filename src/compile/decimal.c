#include "compat.h"

#include "compile/decimal.h"

#include "numeric.h"
#include "utils/fmgrprotos.h"

/* Base-10000 digits of any 128-bit integer, and one for the shift to a whole digit. */
#define MOST_DIGITS 11

Wide
power_of_ten(int exponent)
{
	static Wide powers[DECIMAL_DIGITS + 1];

	if (unlikely(powers[0] == 0))
		for (int at = 0; at <= DECIMAL_DIGITS; at++)
			powers[at] = (Wide) ten_to_the(at);
	return powers[exponent];
}

/* A type modifier holds the precision, and below it a signed scale of 11 bits. */
int
numeric_declared_scale(int32 typmod)
{
	return (((typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
}

int
numeric_declared_digits(int32 typmod)
{
	return ((typmod - VARHDRSZ) >> 16) - Min(numeric_declared_scale(typmod), 0);
}

int
numeric_display_scale(const struct varlena *numeric)
{
	return disk_display_scale(VARDATA_ANY(numeric));
}

bool
numeric_to_decimal(const struct varlena *numeric, int scale, Wide *decimal)
{
	return disk_to_decimal(VARDATA_ANY(numeric), VARSIZE_ANY_EXHDR(numeric), scale, decimal) &&
		   numeric_display_scale(numeric) <= scale;
}

Wide
numeric_to_key(const struct varlena *numeric, int scale)
{
	Wide decimal;

	if (disk_to_decimal(VARDATA_ANY(numeric), VARSIZE_ANY_EXHDR(numeric), scale, &decimal))
		return decimal;
	return ((Wide) 1 << DECIMAL_BITS) +
		   DatumGetUInt32(DirectFunctionCall1(hash_numeric, PointerGetDatum(numeric)));
}

static uint16
special_header(Wide decimal)
{
	if (decimal == DECIMAL_NAN)
		return DISK_NAN;
	return decimal < 0 ? DISK_NEGATIVE_INFINITY : DISK_INFINITY;
}

/* Takes off the last `unit` of a number, with 64-bit division wherever that will do. */
static inline int
take_remainder(UnsignedWide *size, uint32 unit)
{
	UnsignedWide rest = size_divide(*size, unit);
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
	bool is_finite = decimal_is_finite(decimal_value(decimal));
	UnsignedWide size = is_finite ? decimal_size(decimal) : 0;
	int partial = scale % DISK_BASE_DIGITS;
	int count = 0;
	int zeros = 0;
	int weight;

	if (partial > 0 && size > 0)
		digits[count++] = take_remainder(&size, (uint32) power_of_ten(partial)) *
						  (int) power_of_ten(DISK_BASE_DIGITS - partial);
	while (size > 0)
		digits[count++] = take_remainder(&size, DISK_BASE);
	weight = count == 0 ? 0 : count - 1 - (scale + DISK_BASE_DIGITS - 1) / DISK_BASE_DIGITS;
	while (zeros < count && digits[zeros] == 0)
		zeros++;

	out[0] = !is_finite ? special_header(decimal)
						: DISK_SHORT | (decimal < 0 ? DISK_SHORT_NEGATIVE : 0) |
							  (scale << DISK_SHORT_SCALE_SHIFT) | (weight & DISK_SHORT_WEIGHT_MASK);
	for (int at = 0; at < count - zeros; at++)
		out[1 + at] = digits[count - 1 - at];
	SET_VARSIZE(numeric, VARHDRSZ + (1 + count - zeros) * sizeof(uint16));
	return PointerGetDatum(numeric);
}
