/*
 * Compiles grouping and aggregates for the device, and makes SQL values of its totals.
 */
#ifndef GPUJOIN_AGGREGATES_H
#define GPUJOIN_AGGREGATES_H

#include "compile/expression.h"
#include "compile/functions.h"
#include "compile/interval_totals.h"
#include "launch.h"

#define NO_FIELD (-1)
/* An argument usually has at most a sum of two words, a count of NULLs and a mark. */
#define MAX_TOTAL_WORDS (4 * MAX_REGISTERS + 1)

/* Where a group's totals hold the parts of one aggregate. */
typedef struct AggregateParts
{
	Aggregation aggregation;
	Shape input;
	int rows;
	int nulls;
	int value;
	int mark;
	int squares; /* a variance's sum of them */
	int squares_scale;
	int least; /* these two are equal if floats do not vary at all */
	int greatest;
	int field; /* the least or greatest string is a field, and has no totals; else NO_FIELD */
	int interval_fields; /* how many fields of an interval are totalled; 0 for other types */
	int interval_totals[INTERVAL_FIELDS];
} AggregateParts;

typedef struct Grouping
{
	List *expressions; /* one for each register: the fields, then the arguments */
	Shape shapes[MAX_REGISTERS];
	int field_count; /* those that were given, then the extremes of strings */
	Extreme extremes[MAX_REGISTERS];
	Accumulator accumulators[MAX_TOTAL_WORDS];
	int accumulator_count;
	int total_words;
	AggregateParts *aggregates;
} Grouping;

/* NULL for the rows that its FILTER rejects. */
extern Expr *aggregate_filtered_argument(const Aggref *aggregate);
/* The same, but for a count anything that is NULL for the same rows. A plain count(*) has none. */
extern Expr *aggregate_input(const Aggref *aggregate, Aggregation aggregation);

/* `fields` are the keys and the values that depend on them. Returns NULL, or what is in the way. */
extern const char *compile_grouping(Program *program, List *fields, int key_count, List *aggregates,
									Grouping *grouping);

/* Not for an aggregate that is a field. */
extern Datum aggregate_result(const AggregateParts *parts, const int64 *totals, bool *is_null);

#endif
