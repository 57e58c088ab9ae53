/*
 * Converts between numeric and scaled 128-bit integers.
 */
#ifndef GPUJOIN_DECIMAL_H
#define GPUJOIN_DECIMAL_H

#include "value.h"

extern Wide power_of_ten(int exponent);

extern int numeric_declared_scale(int32 typmod);
/* The most digits that a value of the type has as a decimal. */
extern int numeric_declared_digits(int32 typmod);

/* The datum is not compressed or external. NaN and the infinities have scale 0. */
extern int numeric_display_scale(const struct varlena *numeric);
/* Fails for a display scale above `scale`, or a value out of range. */
extern bool numeric_to_decimal(const struct varlena *numeric, int scale, Wide *decimal);
/* Equal values give equal keys. One that no decimal holds gets a surrogate outside their range. */
extern Wide numeric_to_key(const struct varlena *numeric, int scale);
extern Datum decimal_to_numeric(Wide decimal, int scale);

#endif
