/*
 * Interprets a program, one operation on a whole tile at a time.
 *
 * There are no jumps: both arms of a CASE are computed, and nothing can raise. An operation that
 * fails leaves its result undecided, and the logical operations drop that mark wherever PostgreSQL
 * would have skipped the operand. Unary operations name their operand as both a and b.
 */
#ifndef GPUJOIN_EXPRESSION_H
#define GPUJOIN_EXPRESSION_H

#include "arithmetic.h"
#include "column.h"
#include "extent_ops.h"
#include "function.h"
#include "like.h"

typedef struct Operands
{
	const Vector *a;
	const Vector *b;
	Vector *result;
	int count;
} Operands;

/* The state of a strict operation's result. */
INLINE uint8_t
strict_state(Operands on, int i, bool valid)
{
	uint8_t state = (on.a->state[i] | on.b->state[i]) & STATE_NO_VALUE;

	return state == 0 && !valid ? STATE_UNDECIDED : state;
}

INLINE void
run_word_op(int code, const Op *op, Operands on)
{
	int64_t least = op->constant.low;
	int64_t greatest = op->constant.high;

	FOR_ITEMS_APART(i, on.count)
	{
		int64_t word;
		bool valid = word_arithmetic(code, on.a->low[i], on.b->low[i], &word);

		on.result->state[i] = strict_state(on, i, valid & (word >= least) & (word <= greatest));
		on.result->low[i] = word;
	}
}

OUTLINE void
run_float_op(const Op *op, Operands on)
{
	FOR_ITEMS_ROLLED(i, on.count)
	{
		int64_t bits;
		bool valid = float_arithmetic(op->code, op->flag, on.a->low[i], on.b->low[i], &bits);

		on.result->state[i] = strict_state(on, i, valid);
		on.result->low[i] = bits;
	}
}

/* The bits that the largest of a register's decimals needs; over 64 if one is wide. */
INLINE int
decimal_tile_bits(const Vector *vector, int count)
{
	uint64_t low = 0;
	uint64_t high = 0;

	FOR_ITEMS_APART(i, count)
	{
		int64_t sign = vector->low[i] >> 63;
		uint64_t present = vector_has_value(vector, i) ? UINT64_MAX : 0;

		low |= (uint64_t) (vector->low[i] ^ sign) & present;
		high |= (uint64_t) (vector->high[i] ^ sign) & present;
	}
	return high != 0 ? DECIMAL_BITS : 65 - leading_zeros(low);
}

/* Whether every result fits a word. Only a core gains by that: its loop is then vectorised. */
INLINE bool
decimal_op_is_narrow(int code, const Op *op, Operands on)
{
	int a;
	int b;

	if (LANES > 1 || code == OP_DECIMAL_NEGATE || code == OP_DECIMAL_ABSOLUTE)
		return false;
	a = decimal_tile_bits(on.a, on.count);
	b = code == OP_DECIMAL_RESCALE ? decimal_bits(value_decimal(op->constant))
								   : decimal_tile_bits(on.b, on.count);
	return (code == OP_DECIMAL_ADD || code == OP_DECIMAL_SUBTRACT ? GREATER(a, b) : a + b) < 63;
}

INLINE void
run_decimal_loop(int code, bool narrow, Value factor, Operands on)
{
	FOR_ITEMS_APART(i, on.count)
	{
		int a_scale = on.a->state[i] & ~STATE_NO_VALUE;
		int b_scale = on.b->state[i] & ~STATE_NO_VALUE;
		int scale = code == OP_DECIMAL_MULTIPLY ? a_scale + b_scale : GREATER(a_scale, b_scale);
		Value a = vector_value(on.a, VALUE_DECIMAL, i);
		Value b = code == OP_DECIMAL_RESCALE ? factor : vector_value(on.b, VALUE_DECIMAL, i);
		Value value;
		bool valid = narrow || decimal_arithmetic(code, a, b, &value);

		if (narrow)
		{
			value.low = (int64_t) (code == OP_DECIMAL_ADD		 ? (uint64_t) a.low + b.low
								   : code == OP_DECIMAL_SUBTRACT ? (uint64_t) a.low - b.low
																 : (uint64_t) a.low * b.low);
			value.high = value.low >> 63;
		}
		on.result->state[i] = (uint8_t) (strict_state(on, i, valid) | scale);
		vector_set(on.result, VALUE_DECIMAL, i, value);
	}
}

INLINE void
run_decimal_op(int code, const Op *op, Operands on)
{
	if (decimal_op_is_narrow(code, op, on))
		run_decimal_loop(code, true, op->constant, on);
	else
		run_decimal_loop(code, false, op->constant, on);
}

INLINE void
run_comparison(int kind, int accepted, Operands on)
{
	bool ordered = ((accepted & ORDER_LESS) != 0) != ((accepted & ORDER_GREATER) != 0);

	FOR_ITEMS_APART(i, on.count)
	{
		uint8_t state = strict_state(on, i, true);
		Value a = vector_value(on.a, kind, i);
		Value b = vector_value(on.b, kind, i);
		int order = 0;

		if (kind != VALUE_BYTES || (state == 0 && ordered))
			order = value_compare(kind, a, b);
		else if (state == 0)
			order = !value_equal(kind, a, b);
		on.result->low[i] = (accepted >> (order + 1)) & 1;
		on.result->state[i] = state;
	}
}

INLINE bool
set_contains(const Op *op, const char *constants, Value value)
{
	const SetMember *members = (const SetMember *) (constants + op->constant.low);
	uint32_t count = (uint32_t) op->constant.high;
	uint64_t hash = value_hash(HASH_SEED, op->kind, value);
	uint32_t first = 0;

	for (uint32_t span = count; span > 1; span -= span / 2)
		first += members[first + span / 2 - 1].hash < hash ? span / 2 : 0;
	for (; first < count && members[first].hash == hash; first++)
	{
		Value member = members[first].value;

		if (op->kind == VALUE_BYTES)
			member.low += (int64_t) (uintptr_t) constants;
		if (value_equal(op->kind, value, member))
			return true;
	}
	return false;
}

/* IN and LIKE, which test a value against a constant. */
OUTLINE void
run_search(const Op *op, const char *constants, Operands on)
{
	FOR_ITEMS_ROLLED(i, on.count)
	{
		uint8_t state = strict_state(on, i, true);
		Value value = vector_value(on.a, op->kind, i);
		bool found = false;

		if (state == 0 && op->code == OP_LIKE)
			found = like_matches(value_bytes(value), (const Bytes *) (constants + op->constant.low),
								 op->flag);
		else if (state == 0)
		{
			found = set_contains(op, constants, value);
			state = found ? 0 : op->flag;
		}
		on.result->low[i] = found;
		on.result->state[i] = state;
	}
}

/* AND and OR: the first operand that is undecided, or that equals `decisive`, is the result. */
INLINE void
run_connective(bool decisive, Operands on)
{
	FOR_ITEMS_APART(i, on.count)
	{
		uint8_t a = on.a->state[i];
		uint8_t b = on.b->state[i];
		bool a_decides = (a == 0) & ((on.a->low[i] != 0) == decisive);
		bool b_decides = (b == 0) & ((on.b->low[i] != 0) == decisive);

		on.result->state[i] = a_decides ? 0 : b_decides ? a & STATE_UNDECIDED : a | b;
		on.result->low[i] = (a_decides | b_decides) == decisive;
	}
}

INLINE void
run_choice(const Op *op, const Vector *condition, Operands on)
{
	bool coalesces = op->code == OP_COALESCE;

	if (op->kind == VALUE_DECIMAL)
		FOR_ITEMS_APART(i, on.count)
		{
			bool first = coalesces ? vector_has_value(on.a, i) : vector_is_true(condition, i);

			on.result->high[i] = first ? on.a->high[i] : on.b->high[i];
		}
	FOR_ITEMS_APART(i, on.count)
	{
		bool first = coalesces ? vector_has_value(on.a, i) : vector_is_true(condition, i);
		uint8_t undecided = condition->state[i] & STATE_UNDECIDED;

		on.result->low[i] = first ? on.a->low[i] : on.b->low[i];
		on.result->state[i] = (first ? on.a->state[i] : on.b->state[i]) | undecided;
	}
}

INLINE void
run_constant(const Op *op, const char *constants, Operands on)
{
	Value value = op->constant;
	uint8_t state = op->flag;

	if (op->kind == VALUE_BYTES)
		value.low += (int64_t) (uintptr_t) constants;
	FOR_ITEMS_APART(i, on.count)
	{
		on.result->low[i] = value.low;
		on.result->state[i] = state;
	}
	if (op->kind == VALUE_DECIMAL)
		FOR_ITEMS_APART(i, on.count)
			on.result->high[i] = value.high;
}

/* The operations that turn one word into another. */
INLINE void
run_conversion(int code, Operands on)
{
	FOR_ITEMS_APART(i, on.count)
	{
		int64_t word = on.a->low[i];
		uint8_t state = on.a->state[i];

		if (code == OP_DATE_TO_TIMESTAMP)
			state = strict_state(on, i, date_to_timestamp(word, &word));
		else if (code == OP_DECIMAL_FROM_WORD)
			on.result->high[i] = word >> 63;
		else if (code == OP_NOT)
			word = word == 0;
		else
		{
			word = code == OP_IS_NULL ? (state & STATE_NULL) : vector_is_true(on.a, i);
			state &= STATE_UNDECIDED;
		}
		on.result->low[i] = word;
		on.result->state[i] = state;
	}
}

/* Each case passes its code as a constant, so that each gets a loop of its own. */
#define SPECIALISED(code, call) \
	case code: \
	{ \
		const int known = code; \
\
		call; \
		break; \
	}

OUTLINE void
program_run(Warp *warp, const Op *ops, uint32_t op_count)
{
	const char *constants = warp->pipeline->constants;

	for (const Op *op = ops; op < ops + op_count; op++)
	{
		Vector *registers = warp->registers;
		Operands on = {registers + op->a, registers + op->b, registers + op->result, warp->count};

		switch (op->code)
		{
			case OP_COLUMN:
				column_load(warp, op->column, op->flag, on.result);
				break;
			case OP_CONSTANT:
				run_constant(op, constants, on);
				break;
			case OP_COMPARE:
				switch (op->kind)
				{
					SPECIALISED(VALUE_WORD, run_comparison(known, op->flag, on))
					SPECIALISED(VALUE_FLOAT, run_comparison(known, op->flag, on))
					SPECIALISED(VALUE_DECIMAL, run_comparison(known, op->flag, on))
					SPECIALISED(VALUE_BYTES, run_comparison(known, op->flag, on))
				}
				break;
			case OP_IN:
			case OP_LIKE:
				run_search(op, constants, on);
				break;
			case OP_DECIMAL_DIVIDE:
			case OP_WIDTH_BUCKET:
				run_division(warp, op);
				break;
			case OP_REACH:
				run_reach(warp, op);
				break;
			case OP_COALESCE:
			case OP_SELECT:
				run_choice(op, registers + op->c, on);
				break;
				SPECIALISED(OP_ADD, run_word_op(known, op, on))
				SPECIALISED(OP_SUBTRACT, run_word_op(known, op, on))
				SPECIALISED(OP_MULTIPLY, run_word_op(known, op, on))
				SPECIALISED(OP_DIVIDE, run_word_op(known, op, on))
				SPECIALISED(OP_MODULO, run_word_op(known, op, on))
				SPECIALISED(OP_NEGATE, run_word_op(known, op, on))
				SPECIALISED(OP_ABSOLUTE, run_word_op(known, op, on))
				SPECIALISED(OP_NARROW, run_word_op(known, op, on))
				SPECIALISED(OP_DECIMAL_ADD, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_SUBTRACT, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_MULTIPLY, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_NEGATE, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_ABSOLUTE, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_RESCALE, run_decimal_op(known, op, on))
				SPECIALISED(OP_DECIMAL_FROM_WORD, run_conversion(known, on))
				SPECIALISED(OP_DATE_TO_TIMESTAMP, run_conversion(known, on))
				SPECIALISED(OP_NOT, run_conversion(known, on))
				SPECIALISED(OP_IS_NULL, run_conversion(known, on))
				SPECIALISED(OP_IS_TRUE, run_conversion(known, on))
				SPECIALISED(OP_AND, run_connective(known == OP_OR, on))
				SPECIALISED(OP_OR, run_connective(known == OP_OR, on))
			default:
				if (op->code >= FIRST_EXTENT_OP)
					run_extent_op(warp, op);
				else if (op->code >= FIRST_FUNCTION_OP)
					run_function(warp, op);
				else
					run_float_op(op, on);
		}
	}
}

#endif
