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
	REQUIRES_INSTANTS,	 /* a date or a timestamp becomes a timestamptz */
	REQUIRES_SPANS,		 /* intervals are compared by their length */
	REQUIRES_COLLATION,	 /* deterministic; to order values, bytewise as well */
	REQUIRES_ASCII_CASE, /* deterministic, and an ASCII letter's other case is the usual one */
	REQUIRES_SWAP		 /* it is the second argument that holds the first */
} Requirement;

/* How a call differs from its operation. */
typedef enum CallVariant
{
	CALL_PLAIN,
	CALL_NEGATED,  /* NOT LIKE, or minus an interval */
	CALL_IN_BYTES, /* it need not know where characters start */
	CALL_CASTS_LENGTH,
	CALL_TO_UPPER,
	CALL_SETS_SPACE /* its last argument is an SRID */
} CallVariant;

typedef struct DeviceFunction
{
	Oid function;
	uint8 code;
	uint8 flag; /* a comparison's outcomes, a Rounding, a FigureRelation or a CallVariant */
	uint8 requirement;
} DeviceFunction;

/* NULL if the device cannot compute it under this collation. */
extern const DeviceFunction *device_function(Oid function, Oid collation);
/* Whether it is a comparison of its arguments just as compile_operand leaves them. */
extern bool function_compares_operands(const DeviceFunction *function);
/* Whether the device's hashing and equality of values agree with this operator. */
extern bool device_equality(Oid operator_id, Oid collation);

typedef enum Aggregation
{
	AGGREGATION_NONE,
	AGGREGATION_COUNT,
	AGGREGATION_SUM,
	AGGREGATION_AVG,
	AGGREGATION_MIN,
	AGGREGATION_MAX,
	AGGREGATION_MIN_STRING,
	AGGREGATION_MAX_STRING,
	AGGREGATION_VAR_POP,
	AGGREGATION_VAR_SAMP,
	AGGREGATION_STDDEV_POP,
	AGGREGATION_STDDEV_SAMP
} Aggregation;

extern Aggregation device_aggregation(Oid function);

/* Whether the result is one of the inputs. */
static inline bool
aggregation_picks_input(Aggregation aggregation)
{
	return aggregation >= AGGREGATION_MIN && aggregation <= AGGREGATION_MAX_STRING;
}

#endif
