/*
 * The one table of functions and aggregates that run on the device.
 */
#ifndef GPUJOIN_FUNCTIONS_H
#define GPUJOIN_FUNCTIONS_H

#include "program.h"

/* In place of an opcode: the argument's form is already the result's. */
#define OP_NONE 255

/* What a function needs of its arguments or its collation. */
typedef enum Requirement
{
	REQUIRES_NOTHING,
	REQUIRES_FINITE_DATES,
	REQUIRES_TIMESTAMPS, /* a date is converted first */
	REQUIRES_COLLATION	 /* deterministic; to order values, bytewise as well */
} Requirement;

typedef struct DeviceFunction
{
	Oid function;
	uint8 code;
	uint8 flag; /* a comparison's outcomes, or that a LIKE is negated */
	uint8 requirement;
} DeviceFunction;

/* NULL if the device cannot compute it under this collation. */
extern const DeviceFunction *device_function(Oid function, Oid collation);
/* Whether the device's hashing and equality of values agree with this operator. */
extern bool device_equality(Oid operator_id, Oid collation);

typedef enum Aggregation
{
	AGGREGATION_NONE,
	AGGREGATION_COUNT,
	AGGREGATION_SUM,
	AGGREGATION_AVG,
	AGGREGATION_MIN,
	AGGREGATION_MAX
} Aggregation;

extern Aggregation device_aggregation(Oid function);

#endif
