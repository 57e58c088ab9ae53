#include "service/loop_program.h"

#include "service/support.h"

#define VALUES_IN_HAND 2

typedef struct Translation
{
	LoopProgram program;
	LoopStep *steps;
	uint64_t invariant;								/* the registers that hoisted operations fill */
	uint8_t stack[VALUES_IN_HAND + MAX_LOOP_SAVES]; /* the register that each value stands for */
	int depth;
} Translation;

static uint64_t
register_bit(int number)
{
	return (uint64_t) 1 << number;
}

static void
add_step(Translation *loop, LoopStep step)
{
	loop->steps[loop->program.step_count++] = step;
}

static bool
is_at(const Translation *loop, int from_top, int number)
{
	return loop->depth > from_top && loop->stack[loop->depth - 1 - from_top] == number;
}

static bool
push_result(Translation *loop, int number)
{
	if (loop->depth == VALUES_IN_HAND + MAX_LOOP_SAVES ||
		memchr(loop->stack, number, loop->depth) != NULL)
		return false;
	loop->stack[loop->depth++] = number;
	return true;
}

static bool
translate_column(Translation *loop, const Op *op, const KdsColumn *column)
{
	if (column->nulls != NULL || op->column.kind > VALUE_FLOAT || !push_result(loop, op->result))
		return false;
	if (loop->depth > VALUES_IN_HAND)
		add_step(loop, (LoopStep){LOOP_SAVE, .place = loop->depth - VALUES_IN_HAND - 1});
	add_step(loop, (LoopStep){OP_COLUMN, .flag = column->width, .low = column->base,
							  .values = column->values});
	loop->program.narrow &= op->column.kind == VALUE_WORD && column->width == 4;
	return true;
}

/* Every comparison is `less` or `equal`, perhaps inverted or with its operands exchanged. */
static bool
choose_comparison(const Op *op, LoopStep *step)
{
	int all = ORDER_LESS | ORDER_EQUAL | ORDER_GREATER;
	bool inverted = __builtin_popcount(op->flag) == 2;
	int outcome = inverted ? all & ~op->flag : op->flag;

	if (op->kind == VALUE_WORD)
		step->code = outcome == ORDER_EQUAL ? LOOP_EQUAL : LOOP_LESS;
	else
		step->code = outcome == ORDER_EQUAL ? LOOP_FLOAT_EQUAL : LOOP_FLOAT_LESS;
	step->flag = inverted;
	step->form ^= outcome == ORDER_GREATER ? LOOP_TOP_FIRST : 0;
	return op->kind <= VALUE_FLOAT && __builtin_popcount(outcome) == 1;
}

static bool
choose_code(Translation *loop, const Op *op, LoopStep *step)
{
	switch (op->code)
	{
		case OP_ADD:
		case OP_SUBTRACT:
		case OP_MULTIPLY:
		case OP_NEGATE:
		case OP_ABSOLUTE:
			loop->program.narrow &= step->low == INT32_MIN && step->high == INT32_MAX;
			return true;
		case OP_FLOAT_ADD:
		case OP_FLOAT_SUBTRACT:
		case OP_FLOAT_MULTIPLY:
		case OP_FLOAT_NEGATE:
		case OP_FLOAT_ABSOLUTE:
			return true;
		case OP_COMPARE:
			return choose_comparison(op, step);
		default:
			return op->code == OP_AND || op->code == OP_OR;
	}
}

static bool
translate_operation(Translation *loop, const Op *op)
{
	bool top_first = is_at(loop, 0, op->a);
	bool unary = op->code == OP_NEGATE || op->code == OP_ABSOLUTE || op->code == OP_FLOAT_NEGATE ||
				 op->code == OP_FLOAT_ABSOLUTE;
	int other = top_first ? op->b : op->a;
	bool pops = !unary && is_at(loop, 1, other);
	LoopStep step = {op->code,
					 (top_first ? LOOP_TOP_FIRST : 0) | (pops ? 0 : LOOP_SCALAR),
					 other,
					 op->flag,
					 op->constant.low,
					 op->constant.high,
					 NULL};

	if (!(top_first || is_at(loop, 0, op->b)) ||
		!(unary || pops || (loop->invariant & register_bit(other))) ||
		!choose_code(loop, op, &step))
		return false;
	loop->program.scalars |= unary || pops ? 0 : register_bit(other);
	add_step(loop, step);
	loop->depth -= 1 + pops;
	if (pops && loop->depth > 0)
		add_step(loop, (LoopStep){LOOP_RESTORE, .place = loop->depth - 1});
	return push_result(loop, op->result);
}

LoopStep *
loop_program_translate(Stage *match, const Op *ops, const KdsColumn *columns)
{
	Translation loop = {.program = {.narrow = true},
						.steps = host_allocate(2 * match->op_count, sizeof(LoopStep))};
	bool suits = true;

	for (const Op *op = ops; suits && op < ops + match->op_count; op++)
		if (op < ops + match->invariant_ops)
			loop.invariant |= register_bit(op->result);
		else if (op->code != OP_COLUMN)
			suits = translate_operation(&loop, op);
		else
			suits = op->column.relation == match->relation &&
					translate_column(&loop, op, columns + op->column.column);
	if (suits && loop.depth == 1 && is_at(&loop, 0, 0))
		match->loop = loop.program;
	return loop.steps;
}
