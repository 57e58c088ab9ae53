/*
 * Variance and standard deviation from the sums of the values and of their squares.
 */
#ifndef GPUJOIN_VARIANCE_H
#define GPUJOIN_VARIANCE_H

#include "compile/functions.h"
#include "nodes/primnodes.h"
#include "twofold.h"

extern bool aggregation_is_variance(Aggregation aggregation);
/* If so, it needs two values. */
extern bool aggregation_is_of_sample(Aggregation aggregation);
/* The square of an integer or a numeric, as a numeric. */
extern Expr *square_of(Expr *number);

/* `sum` and `squares` are numerics, and `sum` has the largest display scale among the inputs. */
extern Datum numeric_variance(Aggregation aggregation, int64 count, Datum sum, Datum squares);
extern double float_variance(Aggregation aggregation, int64 count, Twofold sum, Twofold squares,
							 bool all_equal);

#endif
