/*
 * Sums and products of doubles without rounding: the rounded result, and what that lacks.
 */
#ifndef GPUJOIN_TWOFOLD_H
#define GPUJOIN_TWOFOLD_H

#include <math.h>

#include "portable.h"

typedef struct Twofold
{
	double rounded;
	double residue;
} Twofold;

INLINE Twofold
twofold_sum(double a, double b)
{
	double sum = a + b;
	double from_b = sum - a;
	Twofold exact = {sum, (a - (sum - from_b)) + (b - from_b)};

	return exact;
}

/* The residue must not underflow. */
INLINE Twofold
twofold_product(double a, double b)
{
	double product = a * b;
	Twofold exact = {product, fma(a, b, -product)};

	return exact;
}

#endif
