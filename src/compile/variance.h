/*
 * Variance and standard deviation from exact sums, with PostgreSQL's digits and display scale.
 */
#ifndef GPUJOIN_VARIANCE_H
#define GPUJOIN_VARIANCE_H

#include "compile/functions.h"
#include "nodes/primnodes.h"

extern bool aggregation_is_variance(Aggregation aggregation);
/* The square of an integer or a numeric, as a numeric. */
extern Expr *square_of(Expr *number);
/* `sum` and `squares` are numerics, and `sum` has the largest display scale among the inputs. */
extern Datum variance_result(Aggregation aggregation, int64 count, Datum sum, Datum squares,
							 bool *is_null);

#endif
