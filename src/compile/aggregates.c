#include "compat.h"

#include "compile/aggregates.h"

#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/decimal.h"
#include "compile/new_nodes.h"
#include "compile/statistics.h"
#include "compile/variance.h"
#include "compile/survey_sizes.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgrprotos.h"

/* An interval's sums of two words, and a count of NULLs. */
#define MOST_WORDS_AN_AGGREGATE (2 * INTERVAL_FIELDS + 1)

/* count(*) has none. */
static Expr *
aggregate_argument(const Aggref *aggregate)
{
	return aggregate->aggstar ? NULL : linitial_node(TargetEntry, aggregate->args)->expr;
}

/* NULL for the rows that the aggregate's FILTER rejects. */
static Expr *
filtered(const Aggref *aggregate, Expr *input)
{
	return aggregate->aggfilter != NULL ? only_if(aggregate->aggfilter, input) : input;
}

Expr *
aggregate_filtered_argument(const Aggref *aggregate)
{
	return filtered(aggregate, aggregate_argument(aggregate));
}

Expr *
aggregate_input(const Aggref *aggregate, Aggregation aggregation)
{
	Expr *input = aggregate_argument(aggregate);

	if (aggregation == AGGREGATION_COUNT &&
		(aggregate->aggfilter != NULL || (input != NULL && !IsA(input, Var))))
	{
		/* Only whether there is a value matters, so its type need not be computable. */
		Expr *counted = (Expr *) makeBoolConst(true, false);

		input = input == NULL ? counted : only_if(is_present(input), counted);
	}
	return filtered(aggregate, input);
}

/* Compiles an expression into the next register and returns that, or -1. */
static int
new_register(Program *program, Grouping *grouping, Expr *expression, bool is_operand)
{
	int next = list_length(grouping->expressions);

	if (next == MAX_REGISTERS || !(is_operand ? compile_operand : compile_value)(
									 program, expression, next, &grouping->shapes[next]))
		return -1;
	grouping->expressions = lappend(grouping->expressions, expression);
	return next;
}

static int
input_register(Program *program, Grouping *grouping, Expr *input, bool is_operand)
{
	ListCell *cell;

	foreach(cell, grouping->expressions)
		if (equal(lfirst(cell), input) &&
			(!is_operand || grouping->shapes[foreach_current_index(cell)].encoding.computable))
			return foreach_current_index(cell);
	return new_register(program, grouping, input, is_operand);
}

/* Adds a value that groups give back, which must therefore print as it did in the row. */
static bool
add_field(Program *program, Grouping *grouping, Expr *field, bool is_operand, Extreme extreme)
{
	int target = new_register(program, grouping, field, is_operand);
	Encoding declared = encoding_of_column(exprType((Node *) field), exprTypmod((Node *) field));

	if (target < 0 || grouping->shapes[target].scale_varies ||
		(grouping->shapes[target].encoding.form == FORM_PADDED && declared.form != FORM_PADDED))
		return false;
	if (declared.form == FORM_PADDED)
		grouping->shapes[target].encoding = declared;
	grouping->extremes[grouping->field_count++] = extreme;
	return true;
}

static int
add_accumulator(Grouping *grouping, AccumulatorKind kind, int input)
{
	ValueKind value_kind = encoding_kind(grouping->shapes[input].encoding);
	int word = grouping->total_words;

	grouping->accumulators[grouping->accumulator_count++] =
		(Accumulator){kind, value_kind, input, word,
					  value_kind == VALUE_DECIMAL && !grouping->shapes[input].scale_varies};
	grouping->total_words += kind == ACCUMULATE_SUM_WIDE ? 2 : 1;
	return word;
}

/* Returns the accumulator's first word. Aggregates share those that they have in common. */
static int
accumulator(Grouping *grouping, AccumulatorKind kind, int input)
{
	int word;

	for (int at = 0; at < grouping->accumulator_count; at++)
		if (grouping->accumulators[at].kind == kind && grouping->accumulators[at].input == input)
			return grouping->accumulators[at].word;
	word = add_accumulator(grouping, kind, input);
	if (accumulator_has_residue(kind))
		add_accumulator(grouping, ACCUMULATE_RESIDUE, input);
	return word;
}

static AccumulatorKind
value_accumulator(Aggregation aggregation, Form form)
{
	if (aggregation == AGGREGATION_MIN)
		return ACCUMULATE_MIN;
	if (aggregation == AGGREGATION_MAX)
		return ACCUMULATE_MAX;
	if (form == FORM_FLOAT4 && aggregation == AGGREGATION_SUM)
		return ACCUMULATE_SUM_SINGLE;
	if (form == FORM_FLOAT4 || form == FORM_FLOAT8)
		return ACCUMULATE_SUM_DOUBLE;
	return form == FORM_INT8 || form == FORM_DECIMAL ? ACCUMULATE_SUM_WIDE : ACCUMULATE_SUM;
}

static void
compile_float_variance(Grouping *grouping, int input, AggregateParts *parts)
{
	parts->value = accumulator(grouping, ACCUMULATE_SUM_TWOFOLD, input);
	parts->squares = accumulator(grouping, ACCUMULATE_SQUARES_TWOFOLD, input);
	parts->least = accumulator(grouping, ACCUMULATE_MIN, input);
	parts->greatest = accumulator(grouping, ACCUMULATE_MAX, input);
}

static const char *
compile_squares(Program *program, const Aggref *aggregate, Grouping *grouping,
				AggregateParts *parts)
{
	Expr *square = filtered(aggregate, square_of(aggregate_argument(aggregate)));
	int source = input_register(program, grouping, square, true);

	if (source < 0)
		return "the device cannot hold the square of an aggregate's argument";
	parts->squares = accumulator(grouping, ACCUMULATE_SUM_WIDE, source);
	parts->squares_scale = shape_scale(&grouping->shapes[source]);
	program->may_not_fit |= parts->squares_scale > MOST_SURVEYED_SCALE;
	return NULL;
}

/* Begins an aggregate's parts. That of strings is then complete. */
static const char *
declare_aggregate(Program *program, const Aggref *aggregate, Grouping *grouping,
				  AggregateParts *parts)
{
	Aggregation aggregation = device_aggregation(aggregate->aggfnoid);

	if (aggregation == AGGREGATION_NONE || aggregate->aggdistinct != NIL ||
		aggregate->aggorder != NIL)
		return "the device does not have one of its aggregates";
	*parts = (AggregateParts){aggregation,		.rows = accumulator(grouping, ACCUMULATE_ROWS, 0),
							  .nulls = NO_WORD, .value = NO_WORD,
							  .mark = NO_WORD,	.squares = NO_WORD,
							  .field = NO_FIELD};
	if (aggregation != AGGREGATION_MIN_STRING && aggregation != AGGREGATION_MAX_STRING)
		return NULL;
	if (!OidIsValid(aggregate->inputcollid) || !collation_is_bytewise(aggregate->inputcollid))
		return "the device does not know the order of a collation";
	parts->field = grouping->field_count;
	if (!add_field(program, grouping, aggregate_input(aggregate, aggregation), true,
				   aggregation == AGGREGATION_MIN_STRING ? EXTREME_LEAST : EXTREME_GREATEST))
		return "the device cannot hold the argument of an aggregate";
	parts->input = grouping->shapes[parts->field];
	return NULL;
}

/* Equal intervals can be spelled differently, but not if both are differences of timestamps. */
static const char *
compile_interval_totals(Program *program, const Aggref *aggregate, Grouping *grouping,
						AggregateParts *parts)
{
	Expr *interval = aggregate_argument(aggregate);
	bool sums = !aggregation_picks_input(parts->aggregation);

	if (subtracts_timestamps(interval))
		parts->interval_fields = (sums ? INTERVAL_DAYS : INTERVAL_EPOCH) + 1;
	else if (sums)
		parts->interval_fields = INTERVAL_FIELDS;
	else
		return "the order of the rows decides how an extreme interval is spelled";
	if (grouping->total_words + MOST_WORDS_AN_AGGREGATE > MAX_TOTAL_WORDS)
		return "it has too many aggregates";
	for (int field = 0; field < parts->interval_fields; field++)
	{
		int source = input_register(program, grouping,
									filtered(aggregate, interval_field_of(interval, field)), true);

		if (source < 0)
			return "the device cannot hold the argument of an aggregate";
		if (field == INTERVAL_EPOCH)
			parts->nulls = accumulator(grouping, ACCUMULATE_NULLS, source);
		parts->interval_totals[field] =
			accumulator(grouping, value_accumulator(parts->aggregation, FORM_DECIMAL), source);
	}
	return NULL;
}

static const char *
compile_totals(Program *program, const Aggref *aggregate, Grouping *grouping, AggregateParts *parts)
{
	Aggregation aggregation = parts->aggregation;
	bool sums = !aggregation_picks_input(aggregation);
	Expr *input;
	int source;

	if (aggregate->aggtype == INTERVALOID)
		return compile_interval_totals(program, aggregate, grouping, parts);
	if (parts->field != NO_FIELD || (input = aggregate_input(aggregate, aggregation)) == NULL)
		return NULL;
	if ((source = input_register(program, grouping, input, aggregation != AGGREGATION_COUNT)) < 0)
		return "the device cannot hold the argument of an aggregate";
	if (grouping->total_words + MOST_WORDS_AN_AGGREGATE > MAX_TOTAL_WORDS)
		return "it has too many aggregates";
	parts->input = grouping->shapes[source];
	parts->nulls = accumulator(grouping, ACCUMULATE_NULLS, source);
	if (aggregation == AGGREGATION_COUNT)
		return NULL;

	if (aggregation_is_variance(aggregation) && encoding_kind(parts->input.encoding) == VALUE_FLOAT)
	{
		compile_float_variance(grouping, source, parts);
		return NULL;
	}

	/* Of equal values that print differently, PostgreSQL picks one by the order of the rows. */
	if (!sums && parts->input.scale_varies)
		return "the scale of an aggregate's argument is not fixed";
	if (parts->input.scale_varies && program->root != NULL)
		program->may_not_fit |= !survey_can_sum(program->root, input, shape_scale(&parts->input));
	parts->value =
		accumulator(grouping, value_accumulator(aggregation, parts->input.encoding.form), source);
	if (sums && encoding_kind(parts->input.encoding) != VALUE_WORD)
		parts->mark = accumulator(grouping, ACCUMULATE_MARK, source);
	return aggregation_is_variance(aggregation)
			   ? compile_squares(program, aggregate, grouping, parts)
			   : NULL;
}

const char *
compile_grouping(Program *program, List *fields, int key_count, List *aggregates,
				 Grouping *grouping)
{
	const char *obstacle = NULL;
	ListCell *cell;

	memset(grouping, 0, sizeof(Grouping));
	foreach(cell, fields)
		if (!add_field(program, grouping, lfirst(cell), foreach_current_index(cell) < key_count,
					   EXTREME_NONE))
			return "the device cannot hold one of its grouping columns";
	grouping->aggregates = palloc(list_length(aggregates) * sizeof(AggregateParts));
	/* Two passes, since all fields come before the arguments. */
	foreach(cell, aggregates)
		if (obstacle == NULL)
			obstacle = declare_aggregate(program, lfirst(cell), grouping,
										 &grouping->aggregates[foreach_current_index(cell)]);
	foreach(cell, aggregates)
		if (obstacle == NULL)
			obstacle = compile_totals(program, lfirst(cell), grouping,
									  &grouping->aggregates[foreach_current_index(cell)]);
	/* Groups with no aggregate still need a column to be counted by. */
	accumulator(grouping, ACCUMULATE_ROWS, 0);
	return obstacle;
}

static int64
extreme_rank(const AggregateParts *parts, int64 total)
{
	return total ^ (parts->aggregation == AGGREGATION_MIN ? INT64_MAX : INT64_MIN);
}

static Datum
extreme_result(const AggregateParts *parts, int64 total)
{
	int64 rank = extreme_rank(parts, total);

	switch (encoding_kind(parts->input.encoding))
	{
		case VALUE_FLOAT:
			return decode_value(parts->input.encoding, word_value(float_rank(rank)));
		case VALUE_DECIMAL:
			return decimal_to_numeric(rank == INT64_MAX ? DECIMAL_NAN : rank,
									  shape_scale(&parts->input));
		default:
			return (Datum) rank;
	}
}

static Wide
wide_total(const int64 *words)
{
	return words[0] + value_decimal((Value){0, words[1]});
}

static Wide
exact_sum(const AggregateParts *parts, const int64 *totals)
{
	Form form = parts->input.encoding.form;

	if (form == FORM_DECIMAL && totals[parts->mark] == MARK_NAN)
		return DECIMAL_NAN;
	if (form == FORM_INT8 || form == FORM_DECIMAL)
		return wide_total(totals + parts->value);
	return totals[parts->value];
}

/* A sum's display scale is the largest among its inputs. */
static Datum
sum_as_numeric(const AggregateParts *parts, const int64 *totals)
{
	int scale = shape_scale(&parts->input);
	Wide sum = exact_sum(parts, totals);

	if (sum == DECIMAL_NAN)
		return decimal_to_numeric(DECIMAL_NAN, 0);
	if (parts->input.scale_varies)
		return decimal_to_numeric(sum / power_of_ten(scale - (int) totals[parts->mark]),
								  (int) totals[parts->mark]);
	return decimal_to_numeric(sum, scale);
}

static int64
input_count(const AggregateParts *parts, const int64 *totals, bool *is_null)
{
	int64 count = totals[parts->rows] - (parts->nulls != NO_WORD ? totals[parts->nulls] : 0);

	*is_null = count <= aggregation_is_of_sample(parts->aggregation) &&
			   parts->aggregation != AGGREGATION_COUNT;
	return count;
}

static Twofold
twofold_total(const int64 *words)
{
	return (Twofold){bits_float(words[0]), bits_float(words[1])};
}

static Datum
variance_result(const AggregateParts *parts, const int64 *totals, int64 count)
{
	if (encoding_kind(parts->input.encoding) != VALUE_FLOAT)
		return numeric_variance(
			parts->aggregation, count, sum_as_numeric(parts, totals),
			decimal_to_numeric(wide_total(totals + parts->squares), parts->squares_scale));
	return Float8GetDatum(float_variance(
		parts->aggregation, count, twofold_total(totals + parts->value),
		twofold_total(totals + parts->squares), totals[parts->least] == ~totals[parts->greatest]));
}

static Datum
interval_result(const AggregateParts *parts, const int64 *totals, int64 count)
{
	Wide sums[INTERVAL_FIELDS] = {0};

	if (aggregation_picks_input(parts->aggregation))
		return interval_from_microseconds(
			extreme_rank(parts, totals[parts->interval_totals[INTERVAL_EPOCH]]));
	for (int field = 0; field < parts->interval_fields; field++)
		sums[field] = wide_total(totals + parts->interval_totals[field]);
	if (parts->aggregation == AGGREGATION_SUM)
		return interval_from_sums(sums);
	return DirectFunctionCall2(interval_div, interval_from_sums(sums),
							   Float8GetDatum((double) count));
}

Datum
aggregate_result(const AggregateParts *parts, const int64 *totals, bool *is_null)
{
	int64 count = input_count(parts, totals, is_null);
	Encoding input = parts->input.encoding;
	bool averages = parts->aggregation == AGGREGATION_AVG;

	if (*is_null || parts->aggregation == AGGREGATION_COUNT)
		return Int64GetDatum(count);
	if (parts->interval_fields > 0)
		return interval_result(parts, totals, count);
	if (aggregation_is_variance(parts->aggregation))
		return variance_result(parts, totals, count);
	if (parts->aggregation != AGGREGATION_SUM && !averages)
		return extreme_result(parts, totals[parts->value]);

	if (encoding_kind(input) == VALUE_FLOAT && averages)
		return Float8GetDatum(bits_float(totals[parts->value]) / (double) count);
	/* PostgreSQL starts a sum from its first input, so negative zeros alone add up to one. */
	if (encoding_kind(input) == VALUE_FLOAT)
		return decode_value(input,
							word_value(totals[parts->mark] ? totals[parts->value] : INT64_MIN));
	if (averages)
		return DirectFunctionCall2(numeric_div, sum_as_numeric(parts, totals),
								   decimal_to_numeric(count, 0));
	return input.form < FORM_INT8 ? Int64GetDatum(totals[parts->value])
								  : sum_as_numeric(parts, totals);
}
