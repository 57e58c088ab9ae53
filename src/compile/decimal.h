/*
 * Converts between numeric and scaled 128-bit integers. It reads and writes numeric's on-disk form,
 * which pg_upgrade keeps fixed.
 */
#ifndef GPUJOIN_DECIMAL_H
#define GPUJOIN_DECIMAL_H

#include "value.h"

extern Wide power_of_ten(int exponent);

/* The datum is not compressed or external. NaN has scale 0, and an infinity -1. */
extern int numeric_display_scale(const struct varlena *numeric);
/* Fails for an infinity, a display scale above `scale`, or more than DECIMAL_DIGITS digits. */
extern bool numeric_to_decimal(const struct varlena *numeric, int scale, Wide *decimal);
extern Datum decimal_to_numeric(Wide decimal, int scale);

#endif
