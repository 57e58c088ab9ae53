/*
 * Decides a nested loop's condition for one row and whole tiles of candidates.
 *
 * This is the inner loop of the join, so the operands stay in local variables and carry no states.
 * If anything fails, the tile is left to the general interpreter, which knows what that means.
 */
#ifndef GPUJOIN_LOOP_H
#define GPUJOIN_LOOP_H

#include "expression.h"

/* Wide values take twice the registers. */
#define LOOP_TILES(narrow) ((narrow) ? SPAN_TILES : (SPAN_TILES + 1) / 2)

/* The matches among a few tiles of candidates, which end at `end`. */
typedef struct LoopMatches
{
	FLAG_ARRAY uint8_t flags[SPAN_ITEMS];
	uint32_t first;
	uint32_t end;
} LoopMatches;

/* The two newest values. */
typedef struct LoopStack
{
	ITEM_ARRAY int64_t top[SPAN_ITEMS];
	ITEM_ARRAY int64_t second[SPAN_ITEMS];
} LoopStack;

/* In the high half of a word, a 32-bit value overflows when the word does. */
INLINE bool
narrow_arithmetic(int code, int64_t a, int64_t b, int64_t *result)
{
	bool valid;

	if (code == OP_MULTIPLY)
		return (*result = a * b) == (int32_t) (a * b);
	valid = word_arithmetic(code, (int64_t) ((uint64_t) a << 32), (int64_t) ((uint64_t) b << 32),
							result);
	*result >>= 32;
	return valid;
}

INLINE bool
loop_compute(int code, const LoopStep *step, bool narrow, int64_t a, int64_t b, int64_t *result)
{
	if (code == OP_AND || code == OP_OR)
		*result = code == OP_AND ? a & b : a | b;
	else if (code == LOOP_LESS || code == LOOP_EQUAL)
		*result = (code == LOOP_LESS ? a < b : a == b) ^ step->flag;
	else if (code == LOOP_FLOAT_LESS || code == LOOP_FLOAT_EQUAL)
		*result =
			(code == LOOP_FLOAT_LESS ? float_key(a) < float_key(b) : float_key(a) == float_key(b)) ^
			step->flag;
	else if (code > OP_NARROW)
		return float_arithmetic(code, step->flag, a, b, result);
	else if (narrow)
		return narrow_arithmetic(code, a, b, result);
	else
		return word_arithmetic(code, a, b, result) && *result >= step->low && *result <= step->high;
	return true;
}

INLINE bool
loop_apply_as(int code, int form, const LoopStep *step, bool narrow, int64_t scalar,
			  LoopStack *stack)
{
	uint32_t failed = 0;

	FOR_SPAN(i, LOOP_TILES(narrow), TILE)
	{
		int64_t other = form & LOOP_SCALAR ? scalar : stack->second[i];
		int64_t a = form & LOOP_TOP_FIRST ? stack->top[i] : other;
		int64_t b = form & LOOP_TOP_FIRST ? other : stack->top[i];

		failed |= !loop_compute(code, step, narrow, narrow ? (int32_t) a : a,
								narrow ? (int32_t) b : b, &stack->top[i]);
	}
	return failed == 0;
}

INLINE bool
loop_apply(int code, const LoopStep *step, bool narrow, int64_t scalar, LoopStack *stack)
{
	bool unary = code == OP_NEGATE || code == OP_ABSOLUTE || code == OP_FLOAT_NEGATE ||
				 code == OP_FLOAT_ABSOLUTE;
	bool ordered = code == OP_SUBTRACT || code == OP_FLOAT_SUBTRACT || code == LOOP_LESS ||
				   code == LOOP_FLOAT_LESS;

	if (ordered && step->form == LOOP_SCALAR)
		return loop_apply_as(code, LOOP_SCALAR, step, narrow, scalar, stack);
	if (ordered && step->form == 0)
		return loop_apply_as(code, 0, step, narrow, scalar, stack);
	if (unary || step->form & LOOP_SCALAR)
		return loop_apply_as(code, LOOP_SCALAR | LOOP_TOP_FIRST, step, narrow, scalar, stack);
	return loop_apply_as(code, LOOP_TOP_FIRST, step, narrow, scalar, stack);
}

INLINE void
loop_push(const LoopStep *step, bool narrow, uint32_t first, LoopStack *stack)
{
	FOR_SPAN(i, LOOP_TILES(narrow), TILE)
		stack->second[i] = stack->top[i];
	if (narrow || step->flag == 4)
		FOR_SPAN(i, LOOP_TILES(narrow), TILE)
			stack->top[i] = step->low + (int64_t) kds_stored(step->values, 4, item_row(first, i));
	else
		FOR_SPAN(i, LOOP_TILES(narrow), TILE)
			stack->top[i] =
				(int64_t) (step->low + kds_stored(step->values, step->flag, item_row(first, i)));
}

#define APPLIES(code) SPECIALISED(code, valid &= loop_apply(known, &step, narrow, scalar, stack))

/* Flags the matches from `first` on. Returns false in a lane where something failed. */
INLINE bool
loop_decide(Warp *warp, const LoopProgram *program, bool narrow, uint32_t first, LoopStack *stack,
			uint8_t *flags)
{
	Vector *registers = warp->registers;
	ITEM_ARRAY int64_t saved[MAX_LOOP_SAVES][SPAN_ITEMS];
	bool valid = true;

	for (uint32_t at = 0; at < program->step_count; at++)
	{
		const LoopStep step = program->steps[at];
		int64_t scalar = registers[step.place].low[0];

		switch (step.code)
		{
			case OP_COLUMN:
				loop_push(&step, narrow, first, stack);
				break;
			case LOOP_SAVE:
				FOR_SPAN(i, LOOP_TILES(narrow), TILE)
					saved[step.place][i] = narrow ? (int32_t) stack->second[i] : stack->second[i];
				break;
			case LOOP_RESTORE:
				FOR_SPAN(i, LOOP_TILES(narrow), TILE)
					stack->second[i] = saved[step.place][i];
				break;
				APPLIES(OP_ADD)
				APPLIES(OP_SUBTRACT)
				APPLIES(OP_MULTIPLY)
				APPLIES(OP_NEGATE)
				APPLIES(OP_ABSOLUTE)
				APPLIES(OP_AND)
				APPLIES(OP_OR)
				APPLIES(LOOP_LESS)
				APPLIES(LOOP_EQUAL)
			default:
				if (!narrow)
					switch (step.code)
					{
						APPLIES(OP_FLOAT_ADD)
						APPLIES(OP_FLOAT_SUBTRACT)
						APPLIES(OP_FLOAT_MULTIPLY)
						APPLIES(OP_FLOAT_NEGATE)
						APPLIES(OP_FLOAT_ABSOLUTE)
						APPLIES(LOOP_FLOAT_LESS)
						APPLIES(LOOP_FLOAT_EQUAL)
					}
		}
	}
	FOR_SPAN(i, LOOP_TILES(narrow), TILE)
		flags[i] = (uint8_t) stack->top[i];
	return valid;
}

INLINE void
loop_scan(Warp *warp, LoopProgram program, bool narrow, uint32_t cursor, uint32_t end,
		  LoopMatches *matches)
{
	uint32_t span = LOOP_TILES(narrow) * TILE;
	FLAG_ARRAY uint8_t flags[SPAN_ITEMS];
	LoopStack stack;

	FOR_SPAN(i, LOOP_TILES(narrow), TILE)
		stack.top[i] = stack.second[i] = 0;
	for (; end - cursor >= span; cursor += span)
	{
		if (warp_any(!loop_decide(warp, &program, narrow, cursor, &stack, flags)))
			break;
		if (end - cursor < 2 * span || span_count(flags, LOOP_TILES(narrow), TILE) > 0)
		{
			FOR_SPAN(i, LOOP_TILES(narrow), TILE)
				matches->flags[i] = flags[i];
			matches->first = cursor;
			matches->end = cursor + span;
			return;
		}
	}
	matches->first = matches->end = cursor;
}

/* Whether the row that all items hold suits the program. */
INLINE bool
loop_suits_row(const Warp *warp, const LoopProgram *program)
{
	bool suits = program->step_count > 0;

	for (uint64_t left = program->scalars; left != 0; left &= left - 1)
	{
		const Vector *scalar = &warp->registers[lowest_bit(left)];

		suits &= scalar->state[0] == 0 &&
				 (!program->narrow || scalar->low[0] == (int32_t) scalar->low[0]);
	}
	return suits;
}

/*
 * Flags the matches of the tile at the cursor, having moved that over spans that have none.
 * Returns false if that tile is for the general interpreter.
 */
INLINE bool
loop_next_tile(Warp *warp, const LoopProgram *program, uint32_t *cursor, uint32_t end,
			   LoopMatches *matches, uint8_t *flags)
{
	if (*cursor >= matches->end)
	{
		if (program->narrow)
			loop_scan(warp, *program, true, *cursor, end, matches);
		else
			loop_scan(warp, *program, false, *cursor, end, matches);
		*cursor = matches->first;
	}
	if (*cursor == matches->end)
		return false;
	FOR_ITEMS_APART(i, TILE)
		flags[i] = matches->flags[(*cursor - matches->first) / LANES + i];
	return true;
}

#endif
