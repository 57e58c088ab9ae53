/*
 * The aggregate sink: adds each row to its group's totals, and turns the groups into columns.
 */
#ifndef GPUJOIN_AGGREGATE_H
#define GPUJOIN_AGGREGATE_H

#include "extreme.h"
#include "twins.h"
#include "twofold.h"

/* Inputs past these bounds could overflow a total in one order of addition and not in another. */
#define SUMMABLE_DECIMAL_BITS 110
#define TILE_SUMMABLE_BITS 54
#define SUMMABLE_DOUBLE 1e100
#define SUMMABLE_SINGLE 1e25
/* Between these, squares are summable and their residues do not underflow. */
#define LEAST_SQUARABLE 1e-100
#define MOST_SQUARABLE 1e40

INLINE int64_t
ranked(int value_kind, Value value, bool *exact)
{
	if (value_kind == VALUE_FLOAT)
		return float_rank(float_single_nan(value.low));
	if (value_kind != VALUE_DECIMAL)
		return value.low;
	*exact &= value_decimal(value) == DECIMAL_NAN || decimal_fits(value_decimal(value), 62);
	return decimal_saturate(value);
}

/* What one item adds to a total. Zero bits add nothing. */
INLINE Value
contribution(int kind, int value_kind, const Vector *input, int i, bool *exact)
{
	Value value;
	bool is_nan;
	double size;

	if (kind == ACCUMULATE_ROWS)
		return word_value(1);
	if (kind == ACCUMULATE_NULLS || !vector_has_value(input, i))
		return word_value(kind == ACCUMULATE_NULLS && !vector_has_value(input, i));

	value = vector_value(input, value_kind, i);
	is_nan = value_decimal(value) == DECIMAL_NAN;
	switch (kind)
	{
		case ACCUMULATE_SUM_WIDE:
			if (value_kind == VALUE_WORD)
				return decimal_value(value.low);
			if (decimal_fits(value_decimal(value), SUMMABLE_DECIMAL_BITS))
				return value;
			*exact &= is_nan;
			return word_value(0);
		case ACCUMULATE_SUM_DOUBLE:
		case ACCUMULATE_SUM_SINGLE:
			size = bits_float(value.low & INT64_MAX);
			*exact &= float_is_infinite(size) ||
					  !(size > (kind == ACCUMULATE_SUM_DOUBLE ? SUMMABLE_DOUBLE : SUMMABLE_SINGLE));
			return value;
		case ACCUMULATE_MIN:
			return word_value(ranked(value_kind, value, exact) ^ INT64_MAX);
		case ACCUMULATE_MAX:
			return word_value(ranked(value_kind, value, exact) ^ INT64_MIN);
		case ACCUMULATE_MARK:
			if (value_kind == VALUE_FLOAT)
				return word_value(value.low != INT64_MIN);
			return word_value(is_nan ? MARK_NAN : input->state[i] >> STATE_SCALE_SHIFT);
		default:
			return value;
	}
}

INLINE Value
combined(int kind, Value a, Value b)
{
	double sum = bits_float(a.low) + bits_float(b.low);

	switch (kind)
	{
		case ACCUMULATE_SUM_WIDE:
			return decimal_value(value_decimal(a) + value_decimal(b));
		case ACCUMULATE_SUM_DOUBLE:
			return word_value(float_bits(sum));
		case ACCUMULATE_SUM_SINGLE:
			return word_value(float_bits((float) sum));
		case ACCUMULATE_MIN:
		case ACCUMULATE_MAX:
		case ACCUMULATE_MARK:
			return (uint64_t) a.low > (uint64_t) b.low ? a : b;
		default:
			return word_value((int64_t) ((uint64_t) a.low + (uint64_t) b.low));
	}
}

/* Returns the direction in which the word wrapped, or 0. */
INLINE int
add_to_word(uint64_t *total, int64_t amount, bool exclusive)
{
	int64_t before = (int64_t) (exclusive ? *total : atomic_add64(total, (uint64_t) amount));
	int64_t after;
	bool fits = word_add(before, amount, &after);

	if (exclusive)
		*total = (uint64_t) after;
	return fits ? 0 : amount < 0 ? -1 : 1;
}

/* Both words of a wide total are signed, so the high one is touched only by a rare carry. */
INLINE void
add_to_total(int kind, uint64_t *total, uint64_t *high_total, Value part, bool exclusive,
			 bool *exact)
{
	uint64_t seen;

	if (part.low == 0 && part.high == 0)
		return;
	if (kind == ACCUMULATE_SUM_WIDE)
	{
		int64_t high = part.high + (part.low < 0) + add_to_word(total, part.low, exclusive);

		if (high != 0)
			*exact &= add_to_word(high_total, high, exclusive) == 0;
	}
	else if (exclusive)
		*total = (uint64_t) combined(kind, word_value((int64_t) *total), part).low;
	else if (kind == ACCUMULATE_SUM_DOUBLE)
		atomic_add_double(total, bits_float(part.low));
	else if (kind == ACCUMULATE_SUM_SINGLE)
		do
			seen = READ_FRESH(uint64_t, total);
		while (atomic_swap64_if(total, seen,
								(uint64_t) combined(kind, word_value((int64_t) seen), part).low) !=
			   seen);
	else if (kind == ACCUMULATE_MIN || kind == ACCUMULATE_MAX || kind == ACCUMULATE_MARK)
	{
		if (READ_CACHED(uint64_t, total) < (uint64_t) part.low)
			atomic_max64(total, (uint64_t) part.low);
	}
	else
		atomic_add64(total, (uint64_t) part.low);
}

/* The sets of totals lie replica by replica, followed by one set for each later group. */
INLINE uint64_t
totals_index(const GroupTable *table, uint32_t group, uint32_t replica)
{
	uint32_t copy = group < table->replicated_groups ? replica : table->replicas - 1;

	return (uint64_t) copy * table->replicated_groups + group;
}

INLINE uint32_t
lane_replica(const GroupTable *table, const Warp *warp)
{
	return (warp->index * LANES + LANE) & (table->replicas - 1);
}

/* Most tiles have no NULL and no NaN to count. */
INLINE bool
tile_adds_nothing(int kind, Accumulator accumulator, const Warp *warp)
{
	const Vector *input = warp->registers + accumulator.input;
	uint8_t adds = 0;

	if (kind == ACCUMULATE_NULLS)
		FOR_ITEMS_APART(i, warp->count)
			adds |= warp->live[i] & !vector_has_value(input, i);
	else if (kind == ACCUMULATE_MARK && accumulator.marks_only_nan)
		FOR_ITEMS_APART(i, warp->count)
			adds |= warp->live[i] & vector_has_value(input, i) & (input->high[i] == INT64_MAX);
	else
		return false;
	return !warp_any(adds != 0);
}

INLINE Accumulator
as_words(Accumulator accumulator)
{
	accumulator.value_kind = VALUE_WORD;
	return accumulator;
}

/* Only a core gains by knowing that a tile's decimals are all words. */
INLINE bool
tile_is_narrow(Accumulator accumulator, const Warp *warp)
{
	return LANES == 1 && accumulator.value_kind == VALUE_DECIMAL &&
		   decimal_tile_bits(warp->registers + accumulator.input, warp->count) < 64;
}

INLINE void
accumulate(int kind, const GroupTable *table, Accumulator accumulator, const Warp *warp,
		   const uint32_t *groups, bool *exact)
{
	const Vector *input = warp->registers + accumulator.input;
	uint32_t replica = lane_replica(table, warp);
	uint64_t *totals = table->totals + accumulator.word;
	uint32_t stride = table->total_words;
	Value part = word_value(0);

	if (tile_adds_nothing(kind, accumulator, warp))
		return;
	if (table->key_count > 0)
	{
		GroupTable layout = *table;

		FOR_ITEMS(i, warp->count)
			if (warp->live[i])
			{
				uint64_t *total = totals + totals_index(&layout, groups[i], replica) * stride;

				add_to_total(kind, total, total + 1,
							 contribution(kind, accumulator.value_kind, input, i, exact),
							 OWNS_REPLICA && groups[i] < layout.replicated_groups, exact);
			}
		return;
	}

	FOR_ITEMS(i, warp->count)
		if (warp->live[i])
			part =
				combined(kind, part, contribution(kind, accumulator.value_kind, input, i, exact));
	for (int distance = 1; distance < LANES; distance *= 2)
	{
		Value other = {(int64_t) warp_read_lane((uint64_t) part.low, LANE ^ distance), 0};

		if (kind == ACCUMULATE_SUM_WIDE)
			other.high = (int64_t) warp_read_lane((uint64_t) part.high, LANE ^ distance);
		part = combined(kind, part, other);
	}
	totals += totals_index(table, 0, warp->index & (table->replicas - 1)) * stride;
	if (LANE == 0)
		add_to_total(kind, totals, totals + 1, part, OWNS_REPLICA, exact);
}

/* Returns what the word held. */
INLINE double
add_to_double(uint64_t *total, double amount, bool exclusive)
{
	double before;

	if (!exclusive)
		return atomic_add_double(total, amount);
	before = bits_float((int64_t) *total);
	*total = (uint64_t) float_bits(before + amount);
	return before;
}

INLINE double
take_double(uint64_t *total, bool exclusive)
{
	uint64_t taken = exclusive ? *total : atomic_swap64(total, 0);

	if (exclusive)
		*total = 0;
	return bits_float((int64_t) taken);
}

/*
 * A word's old value tells how the addition rounded, so the two words need not change at once. A
 * residue that has grown would itself round coarsely, and is moved up.
 */
INLINE void
add_to_twofold(uint64_t *total, uint64_t *residue_total, Twofold part, bool exclusive)
{
	Twofold sum = twofold_sum(add_to_double(total, part.rounded, exclusive), part.rounded);
	double residue = sum.residue + part.residue;

	if (residue != 0 &&
		fabs(add_to_double(residue_total, residue, exclusive)) > fabs(sum.rounded) * DBL_EPSILON)
	{
		residue = take_double(residue_total, exclusive);
		sum = twofold_sum(add_to_double(total, residue, exclusive), residue);
		add_to_double(residue_total, sum.residue, exclusive);
	}
}

/* Returns whether every input was in range. */
OUTLINE bool
accumulate_twofold(const GroupTable *table, Accumulator accumulator, const Warp *warp,
				   const uint32_t *groups)
{
	const Vector *input = warp->registers + accumulator.input;
	uint32_t replica = lane_replica(table, warp);
	bool exact = true;

	FOR_ITEMS_ROLLED(i, warp->count)
		if (warp->live[i] && vector_has_value(input, i) && bits_float(input->low[i]) != 0)
		{
			uint32_t group = table->key_count > 0 ? groups[i] : 0;
			uint64_t *total = table->totals +
							  totals_index(table, group, replica) * table->total_words +
							  accumulator.word;
			Twofold part = {bits_float(input->low[i]), 0};
			double size = fabs(part.rounded);

			if (accumulator.kind == ACCUMULATE_SQUARES_TWOFOLD)
			{
				exact &=
					float_is_infinite(size) || !(size < LEAST_SQUARABLE || size > MOST_SQUARABLE);
				part = twofold_product(size, size);
			}
			add_to_twofold(total, total + 1, part,
						   OWNS_REPLICA && group < table->replicated_groups);
		}
	return exact;
}

/* Whether a whole tile's contributions add up within a word. */
INLINE bool
tile_sums_in_word(Accumulator accumulator, const Warp *warp)
{
	return accumulator.kind == ACCUMULATE_ROWS || accumulator.kind == ACCUMULATE_SUM ||
		   (accumulator.kind == ACCUMULATE_SUM_WIDE && accumulator.value_kind == VALUE_DECIMAL &&
			decimal_tile_bits(warp->registers + accumulator.input, warp->count) <=
				TILE_SUMMABLE_BITS);
}

/* Any twin may have been left waiting since they were found, the eldest too. */
OUTLINE void
accumulate_twins(const GroupTable *table, Accumulator accumulator, const Warp *warp,
				 const Twins *twins, const uint32_t *groups, bool *exact)
{
	const Vector *input = warp->registers + accumulator.input;
	uint32_t replica = lane_replica(table, warp);
	ITEM_ARRAY int64_t amounts[ITEMS];
	ITEM_ARRAY int64_t sums[ITEMS];

	FOR_ITEMS_APART(i, warp->count)
	{
		amounts[i] = accumulator.kind == ACCUMULATE_ROWS ? 1 : word_or_zero(input, input->low, i);
		sums[i] = 0;
	}
	FOR_ITEMS(i, warp->count)
		sums[twins->eldest[i]] += warp->live[i] ? amounts[i] : 0;
	FOR_SELECTED(i, rank, &twins->elders)
		if (sums[i] != 0)
		{
			uint64_t *total = table->totals + accumulator.word +
							  totals_index(table, groups[i], replica) * table->total_words;

			add_to_total(accumulator.kind, total, total + 1, decimal_value(sums[i]),
						 OWNS_REPLICA && groups[i] < table->replicated_groups, exact);
		}
}

/* Finding a group may be repeated, and a row is counted only once it has one. */
CALLED_ONCE void
stage_aggregate(Warp *warp, int index)
{
	const GroupTable *table = &warp->pipeline->groups;
	ITEM_ARRAY uint32_t groups[ITEMS];
	Twins twins;
	bool has_twins = false;
	bool exact = true;

	stage_evaluate(warp, index);
	if (table->key_count > 0)
	{
		FLAG_ARRAY uint8_t waiting[ITEMS];

		if (table->memo.groups != NULL)
			groups_recall(table, warp, &warp->pipeline->stages[index], groups);
		else if (LANES == 1 && twins_find(table, warp, &twins))
		{
			has_twins = true;
			groups_find(table, warp, twins.is_eldest, groups);
			FOR_ITEMS(i, warp->count)
				groups[i] = warp->live[i] ? groups[twins.eldest[i]] : NO_ROW;
		}
		else
			groups_find(table, warp, warp->live, groups);
		FOR_ITEMS(i, warp->count)
			waiting[i] = warp->live[i] && groups[i] == NO_ROW;
		if (tile_any(waiting, warp->count))
			rows_wait(warp, index, waiting);
	}
	if (table->fixed_count < table->output_count)
		extremes_keep(warp, index, groups);
	for (int each = 0; each < table->accumulator_count; each++)
	{
		Accumulator one = table->accumulators[each];

		if (has_twins && tile_sums_in_word(one, warp))
		{
			accumulate_twins(table, one, warp, &twins, groups, &exact);
			continue;
		}
		switch (one.kind)
		{
			SPECIALISED(ACCUMULATE_ROWS, accumulate(known, table, one, warp, groups, &exact))
			SPECIALISED(ACCUMULATE_NULLS, accumulate(known, table, one, warp, groups, &exact))
			SPECIALISED(ACCUMULATE_SUM, accumulate(known, table, one, warp, groups, &exact))
			case ACCUMULATE_SUM_WIDE:
				if (tile_is_narrow(one, warp))
					accumulate(ACCUMULATE_SUM_WIDE, table, as_words(one), warp, groups, &exact);
				else
					accumulate(ACCUMULATE_SUM_WIDE, table, one, warp, groups, &exact);
				break;
			case ACCUMULATE_SUM_TWOFOLD:
			case ACCUMULATE_SQUARES_TWOFOLD:
				exact &= accumulate_twofold(table, one, warp, groups);
				break;
			case ACCUMULATE_RESIDUE:
				break;
			default:
				accumulate(one.kind, table, one, warp, groups, &exact);
		}
	}
	if (!exact)
		WRITE_SHARED(uint64_t, &table->status->inexact, 1);
}

/* Items are the groups, and then the further replicas of those that have them. */
INLINE void
group_finish(const GroupFinish *finish, uint64_t item)
{
	const GroupTable *table = &finish->table;
	const KdsColumn *sums = finish->columns + table->output_count;
	uint32_t replicated = LESSER(finish->groups, table->replicated_groups);
	bool is_first = item < finish->groups;
	uint32_t group = (uint32_t) (is_first ? item : (item - finish->groups) % replicated);
	uint32_t replica = is_first ? 0 : (uint32_t) (1 + (item - finish->groups) / replicated);
	const uint64_t *totals =
		table->totals + totals_index(table, group, replica) * table->total_words;
	const uint64_t *record = group_record(table, group);
	bool exact = true;
	int word = 1;

	for (int field = 0; is_first && field < table->fixed_count;
		 word += record_field_words(table->outputs[field++]))
		kds_put(&finish->columns[field], group,
				record_field(record, word, table->outputs[field].from.kind),
				(record_read(record, 0) >> field) & 1);
	for (int field = table->fixed_count; is_first && field < table->output_count; field++)
	{
		int64_t extreme = (int64_t) *extreme_word(table, group, field);

		kds_put(&finish->columns[field], group, word_value(extreme), extreme == 0);
	}

	for (int each = 0; each < table->accumulator_count; each++)
	{
		Accumulator one = table->accumulators[each];
		bool is_wide = one.kind == ACCUMULATE_SUM_WIDE;
		bool has_residue = accumulator_has_residue(one.kind);
		uint64_t *sum = (uint64_t *) sums[one.word].values + group;
		uint64_t *next_sum = (uint64_t *) sums[one.word + (is_wide || has_residue)].values + group;
		Value part = word_value((int64_t) totals[one.word]);

		if (is_wide)
			part.high = (int64_t) (totals[one.word + 1] - (part.low < 0));
		if (has_residue)
		{
			Twofold twofold = {bits_float(part.low), 0};

			add_to_twofold(sum, next_sum, twofold, group >= replicated);
		}
		else
			add_to_total(one.kind == ACCUMULATE_RESIDUE ? ACCUMULATE_SUM_DOUBLE : one.kind, sum,
						 next_sum, part, group >= replicated, &exact);
	}
	if (!exact)
		WRITE_SHARED(uint64_t, &table->status->inexact, 1);
}

#endif
