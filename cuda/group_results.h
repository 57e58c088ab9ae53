/*
 * Turns a finished group's totals into the values of its aggregates, for a pipeline that reads
 * them.
 */
#ifndef GPUJOIN_GROUP_RESULTS_H
#define GPUJOIN_GROUP_RESULTS_H

#include "arithmetic.h"

INLINE int64_t
total_word(const ResultLaunch *launch, int word, uint32_t group)
{
	return word == NO_WORD ? 0 : ((const int64_t *) launch->totals[word].values)[group];
}

INLINE Value
result_of_sum(const ResultLaunch *launch, GroupResult result, uint32_t group)
{
	int64_t low = total_word(launch, result.value, group);
	int64_t mark = total_word(launch, result.mark, group);
	Value high = {0, 0};

	if (result.value_kind == VALUE_WORD)
		return word_value(low);
	/* PostgreSQL starts a sum from its first input, so negative zeros alone add up to one. */
	if (result.value_kind == VALUE_FLOAT)
		return word_value(mark != 0 ? low : INT64_MIN);
	if (mark == MARK_NAN)
		return decimal_value(DECIMAL_NAN);
	high.high = total_word(launch, result.value + 1, group);
	if (!decimal_fits(value_decimal(high), DECIMAL_BITS - 2))
	{
		WRITE_SHARED(uint64_t, &launch->status->inexact, 1);
		return word_value(0);
	}
	return decimal_value(value_decimal(high) + low);
}

INLINE Value
result_of_extreme(GroupResult result, int64_t total)
{
	int64_t rank = total ^ (result.kind == RESULT_MIN ? INT64_MAX : INT64_MIN);

	if (result.value_kind == VALUE_FLOAT)
		return word_value(float_rank(rank));
	return decimal_value(result.value_kind == VALUE_DECIMAL && rank == INT64_MAX ? DECIMAL_NAN
																				 : rank);
}

INLINE void
group_results(const ResultLaunch *launch, uint32_t group)
{
	for (int at = 0; at < launch->result_count; at++)
	{
		GroupResult result = launch->results[at];
		int64_t count =
			total_word(launch, result.rows, group) - total_word(launch, result.nulls, group);
		int64_t total = total_word(launch, result.value, group);
		bool is_null = count == 0 && result.kind > RESULT_COUNT;
		Value value = word_value(result.kind == RESULT_PRESENT ? 1 : count);

		if (result.kind == RESULT_SUM)
			value = result_of_sum(launch, result, group);
		else if (result.kind == RESULT_AVERAGE && !is_null)
			value = word_value(float_bits(bits_float(total) / (double) count));
		else if (result.kind >= RESULT_MIN)
			value = result_of_extreme(result, total);
		kds_put(&launch->totals[launch->total_words + at], group, value, is_null);
	}
}

#endif
