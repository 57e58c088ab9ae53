#include "compat.h"

#include "compile/functions.h"

#include "catalog/pg_type.h"
#include "compile/postgis.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

/* clang-format off */
#define EQUALITY(prefix, suffix, requirement) \
	{prefix##EQ##suffix, OP_COMPARE, ORDER_EQUAL, requirement}, \
	{prefix##NE##suffix, OP_COMPARE, ORDER_LESS | ORDER_GREATER, requirement}
#define ORDERING(prefix, suffix, requirement) \
	{prefix##LT##suffix, OP_COMPARE, ORDER_LESS, requirement}, \
	{prefix##LE##suffix, OP_COMPARE, ORDER_LESS | ORDER_EQUAL, requirement}, \
	{prefix##GT##suffix, OP_COMPARE, ORDER_GREATER, requirement}, \
	{prefix##GE##suffix, OP_COMPARE, ORDER_GREATER | ORDER_EQUAL, requirement}
#define COMPARISONS_WITH(prefix, suffix, requirement) \
	EQUALITY(prefix, suffix, requirement), ORDERING(prefix, suffix, requirement)
#define COMPARISONS(prefix) COMPARISONS_WITH(prefix, , REQUIRES_NOTHING)
#define INTEGERS(prefix) \
	COMPARISONS(prefix), {prefix##PL, OP_ADD}, {prefix##MI, OP_SUBTRACT}, \
	{prefix##MUL, OP_MULTIPLY}, {prefix##DIV, OP_DIVIDE}
#define INTEGER(prefix) \
	INTEGERS(prefix), {prefix##MOD, OP_MODULO}, {prefix##UM, OP_NEGATE}, {prefix##ABS, OP_ABSOLUTE}
#define FLOATS(prefix) \
	COMPARISONS(prefix), {prefix##PL, OP_FLOAT_ADD}, {prefix##MI, OP_FLOAT_SUBTRACT}, \
	{prefix##MUL, OP_FLOAT_MULTIPLY}, {prefix##DIV, OP_FLOAT_DIVIDE}
#define FLOAT(prefix) \
	FLOATS(prefix), {prefix##UM, OP_FLOAT_NEGATE}, {prefix##ABS, OP_FLOAT_ABSOLUTE}
#define FROM_INTEGERS(prefix, code) \
	{prefix##_INT2, code}, {prefix##_INT4, code}, {prefix##_INT8, code}
#define TO_INTEGERS(source, code) \
	{F_INT2_##source, code}, {F_INT4_##source, code}, {F_INT8_##source, code}
#define CALENDAR(type) \
	{F_EXTRACT_TEXT_##type, OP_EXTRACT}, {F_DATE_PART_TEXT_##type, OP_DATE_PART}, \
	{F_DATE_TRUNC_TEXT_##type, OP_DATE_TRUNC}, {F_DATE_##type, OP_TIMESTAMP_TO_DATE}, \
	{F_DATE_BIN_INTERVAL_##type##_##type, OP_DATE_BIN}, INTERVAL_SUMS(F_##type, REQUIRES_NOTHING)
#define ZONE_CHANGES(from, to, code) \
	{F_##to##_##from, code}, {F_TIMEZONE_TEXT_##from, code}, {F_TIMEZONE_INTERVAL_##from, code}
#define INTERVAL_SUMS(prefix, requirement) \
	{prefix##_PL_INTERVAL, OP_ADD_MONTHS, CALL_PLAIN, requirement}, \
	{prefix##_MI_INTERVAL, OP_ADD_MONTHS, CALL_NEGATED, requirement}
#define LIKES(prefix, code) \
	{prefix##LIKE, code, CALL_PLAIN, REQUIRES_COLLATION}, \
	{prefix##NLIKE, code, CALL_NEGATED, REQUIRES_COLLATION}, \
	{prefix##ICLIKE, code, CALL_PLAIN, REQUIRES_ASCII_CASE}, \
	{prefix##ICNLIKE, code, CALL_NEGATED, REQUIRES_ASCII_CASE}
#define LENGTHS(type) \
	{F_LENGTH_##type, OP_LENGTH}, {F_CHAR_LENGTH_##type, OP_LENGTH}, \
	{F_CHARACTER_LENGTH_##type, OP_LENGTH}
#define HOLDS(code, holder_first, holder_second) \
	{holder_first, code, RELATION_HOLDS}, {holder_second, code, RELATION_HOLDS, REQUIRES_SWAP}
#define FIGURES(prefix, holding_point) \
	{prefix##_OVERLAP, OP_FIGURES_RELATE, RELATION_MEETS}, \
	HOLDS(OP_FIGURES_RELATE, prefix##_CONTAIN, prefix##_CONTAINED), \
	HOLDS(OP_FIGURES_RELATE, prefix##_CONTAIN_PT, holding_point)
#define RANGE_OF(prefix, type) \
	{prefix##_##type##_##type, OP_RANGE_MAKE}, {prefix##_##type##_##type##_TEXT, OP_RANGE_MAKE}

static DeviceFunction functions[] = {
	COMPARISONS(F_BOOL), {F_INT4_BOOL, OP_NONE},

	INTEGER(F_INT2), INTEGER(F_INT4), INTEGER(F_INT8),
	INTEGERS(F_INT24), INTEGERS(F_INT42), INTEGERS(F_INT28), INTEGERS(F_INT82),
	INTEGERS(F_INT48), INTEGERS(F_INT84),
	FROM_INTEGERS(F_ABS, OP_ABSOLUTE),
	{F_MOD_INT2_INT2, OP_MODULO}, {F_MOD_INT4_INT4, OP_MODULO}, {F_MOD_INT8_INT8, OP_MODULO},
	{F_INT4_INT2, OP_NONE}, {F_INT8_INT2, OP_NONE}, {F_INT8_INT4, OP_NONE},
	{F_INT2_INT4, OP_NARROW}, {F_INT2_INT8, OP_NARROW}, {F_INT4_INT8, OP_NARROW},

	FLOAT(F_FLOAT4), FLOAT(F_FLOAT8), FLOATS(F_FLOAT48), FLOATS(F_FLOAT84),
	{F_ABS_FLOAT4, OP_FLOAT_ABSOLUTE}, {F_ABS_FLOAT8, OP_FLOAT_ABSOLUTE},
	{F_FLOAT8_FLOAT4, OP_NONE}, {F_FLOAT4_FLOAT8, OP_FLOAT_NARROW},
	FROM_INTEGERS(F_FLOAT4, OP_FLOAT_FROM_WORD), FROM_INTEGERS(F_FLOAT8, OP_FLOAT_FROM_WORD),
	TO_INTEGERS(FLOAT4, OP_FLOAT_TO_WORD), TO_INTEGERS(FLOAT8, OP_FLOAT_TO_WORD),

	COMPARISONS(F_NUMERIC_),
	{F_NUMERIC_ADD, OP_DECIMAL_ADD}, {F_NUMERIC_SUB, OP_DECIMAL_SUBTRACT},
	{F_NUMERIC_MUL, OP_DECIMAL_MULTIPLY}, {F_NUMERIC_UMINUS, OP_DECIMAL_NEGATE},
	{F_NUMERIC_DIV, OP_DECIMAL_DIVIDE},
	{F_WIDTH_BUCKET_NUMERIC_NUMERIC_NUMERIC_INT4, OP_WIDTH_BUCKET},
	{F_WIDTH_BUCKET_FLOAT8_FLOAT8_FLOAT8_INT4, OP_WIDTH_BUCKET},
	{F_NUMERIC_ABS, OP_DECIMAL_ABSOLUTE}, {F_ABS_NUMERIC, OP_DECIMAL_ABSOLUTE},
	FROM_INTEGERS(F_NUMERIC, OP_DECIMAL_FROM_WORD),
	TO_INTEGERS(NUMERIC, OP_DECIMAL_TO_WORD), {F_FLOAT8_NUMERIC, OP_DECIMAL_TO_FLOAT},
	{F_NUMERIC_NUMERIC_INT4, OP_DECIMAL_DISPLAY, ROUNDING_NEAREST},
	{F_ROUND_NUMERIC_INT4, OP_DECIMAL_ROUND, ROUNDING_NEAREST},
	{F_TRUNC_NUMERIC_INT4, OP_DECIMAL_ROUND, ROUNDING_TO_ZERO},
	{F_FLOOR_NUMERIC, OP_DECIMAL_ROUND, ROUNDING_DOWN},
	{F_CEIL_NUMERIC, OP_DECIMAL_ROUND, ROUNDING_UP}, {F_CEILING_NUMERIC, OP_DECIMAL_ROUND, ROUNDING_UP},

	COMPARISONS(F_DATE_), COMPARISONS(F_TIME_), COMPARISONS(F_TIMESTAMP_), COMPARISONS(F_TIMESTAMPTZ_),
	COMPARISONS_WITH(F_DATE_, _TIMESTAMP, REQUIRES_TIMESTAMPS),
	COMPARISONS_WITH(F_TIMESTAMP_, _DATE, REQUIRES_TIMESTAMPS),
	COMPARISONS_WITH(F_DATE_, _TIMESTAMPTZ, REQUIRES_INSTANTS),
	COMPARISONS_WITH(F_TIMESTAMPTZ_, _DATE, REQUIRES_INSTANTS),
	COMPARISONS_WITH(F_TIMESTAMP_, _TIMESTAMPTZ, REQUIRES_INSTANTS),
	COMPARISONS_WITH(F_TIMESTAMPTZ_, _TIMESTAMP, REQUIRES_INSTANTS),
	COMPARISONS_WITH(F_INTERVAL_, , REQUIRES_SPANS),
	{F_EXTRACT_TEXT_INTERVAL, OP_INTERVAL_EXTRACT}, {F_DATE_PART_TEXT_INTERVAL, OP_INTERVAL_PART},
	CALENDAR(TIMESTAMP), CALENDAR(TIMESTAMPTZ), {F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, OP_DATE_TRUNC},
	ZONE_CHANGES(TIMESTAMP, TIMESTAMPTZ, OP_FROM_LOCAL), ZONE_CHANGES(TIMESTAMPTZ, TIMESTAMP, OP_TO_LOCAL),
	{F_TIMESTAMP_DATE, OP_NONE, 0, REQUIRES_TIMESTAMPS}, {F_TIMESTAMPTZ_DATE, OP_NONE, 0, REQUIRES_INSTANTS},
	{F_EXTRACT_TEXT_DATE, OP_EXTRACT, 0, REQUIRES_TIMESTAMPS}, INTERVAL_SUMS(F_DATE, REQUIRES_TIMESTAMPS),
	{F_DATE_PLI, OP_ADD, 0, REQUIRES_FINITE_DATES},
	{F_DATE_MII, OP_SUBTRACT, 0, REQUIRES_FINITE_DATES},
	{F_DATE_MI, OP_SUBTRACT, 0, REQUIRES_FINITE_DATES},

	EQUALITY(F_TEXT, , REQUIRES_COLLATION), ORDERING(F_TEXT_, , REQUIRES_COLLATION),
	COMPARISONS_WITH(F_BPCHAR, , REQUIRES_COLLATION), {F_TEXT_BPCHAR, OP_NONE},
	COMPARISONS_WITH(F_NAME, , REQUIRES_COLLATION), {F_TEXT_NAME, OP_NONE}, {F_VARCHAR_NAME, OP_NONE},
	COMPARISONS_WITH(F_NAME, TEXT, REQUIRES_COLLATION), COMPARISONS_WITH(F_TEXT, NAME, REQUIRES_COLLATION),
	LIKES(F_TEXT, OP_LIKE), LIKES(F_NAME, OP_LIKE), LIKES(F_BPCHAR, OP_LIKE_ALTERED),
	{F_LOWER_TEXT, OP_CHANGE_CASE, CALL_PLAIN, REQUIRES_ASCII_CASE},
	{F_UPPER_TEXT, OP_CHANGE_CASE, CALL_TO_UPPER, REQUIRES_ASCII_CASE},
	{F_SPLIT_PART, OP_SPLIT_PART, CALL_PLAIN, REQUIRES_COLLATION},
	{F_STARTS_WITH, OP_STARTS_WITH, CALL_IN_BYTES, REQUIRES_COLLATION},
	LENGTHS(TEXT), LENGTHS(BPCHAR), {F_OCTET_LENGTH_TEXT, OP_LENGTH, CALL_IN_BYTES},
	{F_SUBSTRING_TEXT_INT4_INT4, OP_SUBSTRING}, {F_SUBSTR_TEXT_INT4_INT4, OP_SUBSTRING},
	{F_SUBSTRING_TEXT_INT4, OP_SUFFIX}, {F_SUBSTR_TEXT_INT4, OP_SUFFIX},
	{F_LEFT, OP_LEFT}, {F_RIGHT, OP_RIGHT}, {F_RTRIM_TEXT, OP_TRIM_SPACES, CALL_IN_BYTES},
	{F_VARCHAR_VARCHAR_INT4_BOOL, OP_LEFT, CALL_CASTS_LENGTH},
	{F_BPCHAR_BPCHAR_INT4_BOOL, OP_LEFT, CALL_CASTS_LENGTH},

	COMPARISONS(F_BYTEA), {F_LENGTH_BYTEA, OP_LENGTH, CALL_IN_BYTES},
	{F_OCTET_LENGTH_BYTEA, OP_LENGTH, CALL_IN_BYTES}, COMPARISONS(F_UUID_),
	EQUALITY(F_OID, , REQUIRES_NOTHING), ORDERING(F_OID, , REQUIRES_NOTHING),
	EQUALITY(F_ENUM_, , REQUIRES_NOTHING),

	{F_RANGE_OVERLAPS, OP_RANGE_BOUND, RELATION_MEETS},
	HOLDS(OP_RANGE_BOUND, F_RANGE_CONTAINS, F_RANGE_CONTAINED_BY),
	HOLDS(OP_RANGE_BOUND, F_RANGE_CONTAINS_ELEM, F_ELEM_CONTAINED_BY_RANGE),
	RANGE_OF(F_INT4RANGE, INT4), RANGE_OF(F_INT8RANGE, INT8), RANGE_OF(F_NUMRANGE, NUMERIC),
	RANGE_OF(F_DATERANGE, DATE), RANGE_OF(F_TSRANGE, TIMESTAMP), RANGE_OF(F_TSTZRANGE, TIMESTAMPTZ),

	{F_NETWORK_SUB, OP_NETWORKS_NEST, ORDER_GREATER},
	{F_NETWORK_SUBEQ, OP_NETWORKS_NEST, ORDER_GREATER | ORDER_EQUAL},
	{F_NETWORK_SUP, OP_NETWORKS_NEST, ORDER_LESS},
	{F_NETWORK_SUPEQ, OP_NETWORKS_NEST, ORDER_LESS | ORDER_EQUAL},
	{F_NETWORK_OVERLAP, OP_NETWORKS_NEST, ORDER_LESS | ORDER_EQUAL | ORDER_GREATER},

	FIGURES(F_BOX, F_ON_PB), FIGURES(F_CIRCLE, F_PT_CONTAINED_CIRCLE), FIGURES(F_POLY, F_PT_CONTAINED_POLY),
	{F_POINT_EQ, OP_FIGURES_RELATE, RELATION_MEETS}, {F_POINT_FLOAT8_FLOAT8, OP_MAKE_POINT},
};

#define OF_NUMBERS(prefix) \
	case prefix##_INT2: case prefix##_INT4: case prefix##_INT8: \
	case prefix##_FLOAT4: case prefix##_FLOAT8: case prefix##_NUMERIC
#define OF_ORDERED(prefix) \
	OF_NUMBERS(prefix): case prefix##_DATE: case prefix##_TIME: \
	case prefix##_TIMESTAMP: case prefix##_TIMESTAMPTZ: case prefix##_INTERVAL: \
	case prefix##_OID

Aggregation
device_aggregation(Oid function)
{
	switch (function)
	{
		case F_COUNT_: case F_COUNT_ANY:
			return AGGREGATION_COUNT;
		OF_NUMBERS(F_SUM): case F_SUM_INTERVAL:
			return AGGREGATION_SUM;
		OF_NUMBERS(F_AVG): case F_AVG_INTERVAL:
			return AGGREGATION_AVG;
		OF_ORDERED(F_MIN): case F_BOOL_AND: case F_EVERY:
			return AGGREGATION_MIN;
		OF_ORDERED(F_MAX): case F_BOOL_OR:
			return AGGREGATION_MAX;
		case F_MIN_TEXT: case F_MIN_BPCHAR:
			return AGGREGATION_MIN_STRING;
		case F_MAX_TEXT: case F_MAX_BPCHAR:
			return AGGREGATION_MAX_STRING;
		OF_NUMBERS(F_VAR_POP):
			return AGGREGATION_VAR_POP;
		OF_NUMBERS(F_VAR_SAMP): OF_NUMBERS(F_VARIANCE):
			return AGGREGATION_VAR_SAMP;
		OF_NUMBERS(F_STDDEV_POP):
			return AGGREGATION_STDDEV_POP;
		OF_NUMBERS(F_STDDEV_SAMP): OF_NUMBERS(F_STDDEV):
			return AGGREGATION_STDDEV_SAMP;
		default:
			return AGGREGATION_NONE;
	}
}
/* clang-format on */

static int
compare_functions(const void *a, const void *b)
{
	return word_compare(((const DeviceFunction *) a)->function,
						((const DeviceFunction *) b)->function);
}

/* In Turkish, for one, the other case of I is not i. */
static bool
collation_has_ascii_case(Oid collation)
{
	static const char lower[] = "abcdefghijklmnopqrstuvwxyz";
	static const char upper[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

	return strcmp(str_tolower(upper, strlen(upper), collation), lower) == 0 &&
		   strcmp(str_toupper(lower, strlen(lower), collation), upper) == 0;
}

static bool
collation_suits(const DeviceFunction *entry, Oid collation)
{
	bool orders = entry->code == OP_COMPARE && entry->flag != ORDER_EQUAL &&
				  entry->flag != (ORDER_LESS | ORDER_GREATER);

	if (entry->requirement != REQUIRES_COLLATION && entry->requirement != REQUIRES_ASCII_CASE)
		return true;
	if (!OidIsValid(collation) ||
		(entry->requirement == REQUIRES_ASCII_CASE && !collation_has_ascii_case(collation)))
		return false;
	return orders ? collation_is_bytewise(collation) : get_collation_isdeterministic(collation);
}

static const DeviceFunction *
table_entry(Oid function)
{
	static bool sorted = false;
	DeviceFunction wanted = {.function = function};

	if (!sorted)
		qsort(functions, lengthof(functions), sizeof(DeviceFunction), compare_functions);
	sorted = true;
	return bsearch(&wanted, functions, lengthof(functions), sizeof(DeviceFunction),
				   compare_functions);
}

const DeviceFunction *
device_function(Oid function, Oid collation)
{
	const DeviceFunction *entry =
		function < FirstNormalObjectId ? table_entry(function) : postgis_function(function);

	return entry != NULL && collation_suits(entry, collation) ? entry : NULL;
}

bool
function_compares_operands(const DeviceFunction *function)
{
	return function != NULL && function->code == OP_COMPARE &&
		   (function->requirement == REQUIRES_NOTHING ||
			function->requirement == REQUIRES_COLLATION);
}

bool
device_equality(Oid operator_id, Oid collation)
{
	const DeviceFunction *entry = device_function(get_opcode(operator_id), collation);

	return entry != NULL && entry->flag == ORDER_EQUAL &&
		   (function_compares_operands(entry) || entry->requirement == REQUIRES_SPANS);
}

PG_FUNCTION_INFO_V1(gpujoin_device_functions);

/* Lists the table, so that the documentation can be checked against it. */
Datum
gpujoin_device_functions(PG_FUNCTION_ARGS)
{
	ArrayBuildState *list = initArrayResult(OIDOID, CurrentMemoryContext, false);

	for (Oid function = 1; function < FirstGenbkiObjectId; function++)
		if (table_entry(function) != NULL || device_aggregation(function) != AGGREGATION_NONE)
			accumArrayResult(list, ObjectIdGetDatum(function), false, OIDOID, CurrentMemoryContext);
	return makeArrayResult(list, CurrentMemoryContext);
}
