/*
 * Which values of a group the device can itself go on with, as columns.
 */
#ifndef GPUJOIN_GROUP_COLUMNS_H
#define GPUJOIN_GROUP_COLUMNS_H

#include "compile/aggregates.h"

/*
 * Makes a Var of the type of a grouping expression or an aggregate. Returns whether the device has
 * the value in that type's encoding, whatever the parameters.
 */
extern bool group_column_model(Expr *expression, bool is_key, Var **model);
/* Whether the compiled values are what the model promised. */
extern bool field_fits_column(const Shape *shape, const Var *column);
extern bool aggregate_fits_column(const AggregateParts *parts, const Var *column);
/* Returns whether the device can compute the value, at least well enough to order groups by it. */
extern bool aggregate_group_result(const AggregateParts *parts, GroupResult *result);

#endif
