#include "service/hoist.h"

#include "service/support.h"

static bool
is_invariant(const Op *op, int relation, int first_spare)
{
	if (op->code == OP_COLUMN)
		return op->column.relation != relation;
	return op->code == OP_CONSTANT || ((op->code <= OP_FLOAT_TO_WORD || op->code == OP_COMPARE) &&
									   op->a >= first_spare && op->b >= first_spare);
}

/* Each hoisted result gets a register that nothing else uses. The last stays, as it is the verdict.
 */
uint32_t
hoist_invariants(Op *ops, uint32_t count, int relation)
{
	Op *varying = host_allocate(count, sizeof(Op));
	uint8_t moved_to[UINT8_MAX + 1];
	uint32_t hoisted = 0;
	int first_spare = 0;

	for (int number = 0; number <= UINT8_MAX; number++)
		moved_to[number] = number;
	for (uint32_t at = 0; at < count; at++)
		first_spare = GREATER(first_spare, ops[at].result + 1);
	for (uint32_t at = 0; at < count; at++)
	{
		Op op = ops[at];

		op.a = moved_to[op.a];
		op.b = moved_to[op.b];
		op.c = moved_to[op.c];
		if (at + 1 < count && first_spare + hoisted < MAX_REGISTERS &&
			is_invariant(&op, relation, first_spare))
		{
			op.result = moved_to[op.result] = first_spare + hoisted;
			ops[hoisted++] = op;
		}
		else
		{
			moved_to[op.result] = op.result;
			varying[at - hoisted] = op;
		}
	}
	memcpy(ops + hoisted, varying, (count - hoisted) * sizeof(Op));
	free(varying);
	return hoisted;
}
