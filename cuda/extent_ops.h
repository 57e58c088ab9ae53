/*
 * The operations on values that have an extent: ranges, networks and figures. They work an item at
 * a time. Each call_* computes one item's result and returns its state.
 */
#ifndef GPUJOIN_EXTENT_OPS_H
#define GPUJOIN_EXTENT_OPS_H

#include "function.h"
#include "range.h"
#include "reach.h"

INLINE const Bytes *
register_bytes(const Vector *vector, int i)
{
	return value_bytes(word_value(vector->low[i]));
}

/* A value that the device cannot compute could be anything. Its condition will be asked about. */
INLINE void
run_reach_of(int subject, Warp *warp, Op op)
{
	const Vector *values = warp->registers + op.a;
	Vector *result = warp->registers + op.result;

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		int state = values->state[i] & STATE_NO_VALUE;

		result->low[i] = state != 0
							 ? reach_of_unknown(op.flag)
							 : reach_of_value(&op, subject, vector_value(values, op.kind, i));
		result->state[i] =
			state == STATE_NULL || (state != 0 && (op.flag & REACH_SPACE) != 0) ? STATE_NULL : 0;
	}
}

/* Fills four registers. There is no margin if b is a. */
INLINE void
run_box_reaches(int subject, Warp *warp, Op op)
{
	const Vector *values = warp->registers + op.a;
	const Vector *margins = warp->registers + op.b;
	Vector *results = warp->registers + op.result;

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		int state = (values->state[i] | margins->state[i]) & STATE_NO_VALUE;
		ReachBox box = {{{0, 0}, {0, 0}}, FIGURE_UNKNOWN};

		if (state == 0)
			box = reach_box(op.flag, subject, word_value(values->low[i]),
							op.b != op.a ? bits_float(margins->low[i]) : 0);
		for (int side = 0; side < MOST_REACHES; side++)
		{
			results[side].low[i] = reach_of_box(flags_of_side(op.flag, side), box);
			results[side].state[i] = state == STATE_NULL ? STATE_NULL : 0;
		}
	}
}

/* It runs for every row, so the commonest subjects get loops of their own. */
OUTLINE void
run_reach(Warp *warp, const Op *op)
{
	int subject = (int) op->constant.low;

	if (LANES == 1 && reach_is_of_box(op) && subject == SUBJECT_GEOMETRY)
		run_box_reaches(SUBJECT_GEOMETRY, warp, *op);
	else if (reach_is_of_box(op))
		run_box_reaches(subject, warp, *op);
	else if (subject == SUBJECT_SCALAR)
		run_reach_of(SUBJECT_SCALAR, warp, *op);
	else
		run_reach_of(subject, warp, *op);
}

INLINE Wide
element_or(const Vector *element, int i, Wide infinity)
{
	return vector_has_value(element, i) ? value_decimal(vector_value(element, VALUE_DECIMAL, i))
										: infinity;
}

HEAVY int
call_range(const Op *op, const Vector *registers, int i, Value *result)
{
	const Vector *a = registers + op->a;
	Wide bound = 0;
	bool valid;

	if (op->code == OP_RANGE_BOUND)
		valid = range_bound(register_bytes(a, i), (int) op->constant.low, op->flag, &bound);
	else if (op->code == OP_RANGE_ELEMENT)
		valid = range_element(op->kind == VALUE_WORD ? a->low[i] : element_or(a, i, 0), &bound);
	else
		valid = range_make_bound(op->flag, op->constant.low, element_or(a, i, -RANGE_INFINITY),
								 element_or(registers + op->b, i, RANGE_INFINITY), &bound);
	*result = decimal_value(bound);
	return STATE_UNLESS(valid, 0);
}

HEAVY int
call_relation(const Op *op, int first, int second, const Vector *registers, int i, Value *result)
{
	Figure a = figure_read(first, register_bytes(registers + op->a, i));
	Figure b = figure_read(second, register_bytes(registers + op->b, i));
	double margin = op->flag == RELATION_NEAR ? bits_float(registers[op->c].low[i]) : 0;

	if (op->flag == RELATION_BOXES_MEET)
	{
		figure_round_box(&a);
		figure_round_box(&b);
	}
	result->low = figures_relate(op->flag, first, second, &a, &b, margin);
	return STATE_UNLESS(result->low != TRUTH_UNDECIDED, 0);
}

INLINE int
call_extent(const Op *op, Warp *warp, int i, Value *result)
{
	const Vector *registers = warp->registers;
	const Vector *a = registers + op->a;
	const Vector *b = registers + op->b;
	int state = (a->state[i] | b->state[i] | registers[op->c].state[i]) & STATE_NO_VALUE;

	if (state != 0 && !(op->code == OP_RANGE_MAKE && state == STATE_NULL))
		return state;
	switch (op->code)
	{
		case OP_NETWORKS_NEST:
			result->low = networks_nest(register_bytes(a, i), register_bytes(b, i), op->flag);
			return 0;
		case OP_FIGURES_RELATE:
			return call_relation(op, (int) op->constant.low, (int) op->constant.high, registers, i,
								 result);
		case OP_MAKE_POINT:
			result->low = (int64_t) (uintptr_t) warp->strings[op->constant.low][i];
			figure_make_point(op->flag, (uint32_t) op->constant.high, bits_float(a->low[i]),
							  bits_float(b->low[i]), warp->strings[op->constant.low][i]);
			return 0;
		default:
			return call_range(op, registers, i, result);
	}
}

INLINE void
run_extent_items(Warp *warp, const Op *op)
{
	FOR_ITEMS_ROLLED(i, warp->count)
	{
		Value result = {0, 0};

		warp->registers[op->result].state[i] = (uint8_t) call_extent(op, warp, i, &result);
		vector_set(warp->registers + op->result, VALUE_DECIMAL, i, result);
	}
}

/* An inner side's values lie anywhere in memory, and even a point may span two lines. */
INLINE void
prefetch_operand(const Warp *warp, const Vector *operand)
{
	FOR_ITEMS(i, warp->count)
	{
		prefetch_line(register_bytes(operand, i));
		prefetch_line((const void *) ((uintptr_t) operand->low[i] + sizeof(PlainPoint)));
	}
}

/* A loop of its own, so that it takes no register from the other operations. */
HEAVY void
run_geographies_within(Warp *warp, const Op *op)
{
	const Vector *a = warp->registers + op->a;
	const Vector *b = warp->registers + op->b;
	const Vector *metres = warp->registers + op->c;
	Vector *result = warp->registers + op->result;

	FOR_ITEMS_ROLLED(i, warp->count)
	{
		int state = (a->state[i] | b->state[i] | metres->state[i]) & STATE_NO_VALUE;

		result->low[i] = state != 0
							 ? TRUTH_FALSE
							 : geographies_are_within(register_bytes(a, i), register_bytes(b, i),
													  bits_float(metres->low[i]));
		result->state[i] =
			(uint8_t) (state != 0 ? state : STATE_UNLESS(result->low[i] != TRUTH_UNDECIDED, 0));
	}
}

/* Tells the compiler what the operation is, so that it gets a loop of its own. */
INLINE void
run_known_op(Warp *warp, Op op, uint8_t code, bool on_geometries)
{
	op.code = code;
	if (on_geometries)
		op.constant.low = op.constant.high = SUBJECT_GEOMETRY;
	run_extent_items(warp, &op);
}

/* A GPU gains from neither the prefetching nor the copies. */
OUTLINE void
run_extent_op(Warp *warp, const Op *shared_op)
{
	const Op op = *shared_op;

	if (LANES == 1 && op.kind == VALUE_BYTES)
	{
		prefetch_operand(warp, warp->registers + op.a);
		if (op.b != op.a)
			prefetch_operand(warp, warp->registers + op.b);
	}
	if (op.code == OP_FIGURES_RELATE && op.constant.low == SUBJECT_GEOGRAPHY)
		run_geographies_within(warp, shared_op);
	else if (LANES == 1 && op.code == OP_FIGURES_RELATE && op.constant.low == SUBJECT_GEOMETRY)
		run_known_op(warp, op, OP_FIGURES_RELATE, true);
	else if (LANES == 1 && op.code == OP_RANGE_BOUND)
		run_known_op(warp, op, OP_RANGE_BOUND, false);
	else if (LANES == 1 && op.code == OP_RANGE_ELEMENT)
		run_known_op(warp, op, OP_RANGE_ELEMENT, false);
	else
		run_extent_items(warp, &op);
}

#endif
