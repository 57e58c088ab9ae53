#include "postgres.h"

#include "compile/membership.h"

#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/constant.h"
#include "compile/subquery.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#define ST_SORT sort_members
#define ST_ELEMENT_TYPE SetMember
#define ST_COMPARE(a, b) (((a)->hash > (b)->hash) - ((a)->hash < (b)->hash))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static bool
tests_membership(const DeviceFunction *function, int outcomes)
{
	return function_compares_operands(function) && function->flag == outcomes;
}

/* Returns how many members the values make, or -1. */
static int
make_members(Program *program, Encoding encoding, const Values *values, SetMember *members)
{
	int count = 0;

	for (int at = 0; at < values->count; at++)
	{
		Value value;

		if (values->nulls[at])
			continue;
		if (!constant_value(program, encoding, values->datums[at], &value))
			return -1;
		members[count].value = value;
		if (encoding_kind(encoding) == VALUE_BYTES)
			value.low += (int64) (uintptr_t) program->constants->data;
		members[count++].hash = value_hash(HASH_SEED, encoding_kind(encoding), value);
	}
	sort_members(members, count);
	return count;
}

/* Searches for the operand in `target`. A numeric that does not fit its scale can never equal it.
 */
static bool
emit_search(Program *program, Oid type, const Values *values, int target, const Shape *operand)
{
	Encoding encoding = type == NUMERICOID ? operand->encoding : encoding_of_operand(type, -1);
	SetMember *members;
	int count;
	bool fits;

	if (!encoding.computable)
		return false;
	if (values->count == 0)
	{
		/* False even for NULL, unless the operand is undecided. */
		emit(program, OP_IS_NULL, VALUE_WORD, target, target);
		emit(program, OP_COMPARE, VALUE_WORD, target, target);
		return true;
	}
	encoding.is_key = true;
	members = palloc_extended(values->count * sizeof(SetMember), MCXT_ALLOC_HUGE);
	count = make_members(program, encoding, values, members);
	fits = count >= 0 && constants_have_room(program->constants, count * sizeof(SetMember));
	if (fits)
	{
		int offset = constants_extend(program->constants, count * sizeof(SetMember));
		Op *op = emit(program, OP_IN, encoding_kind(encoding), target, target);

		memcpy(program->constants->data + offset, members, count * sizeof(SetMember));
		op->flag = count < values->count ? STATE_NULL : 0;
		op->constant = (Value){offset, count};
	}
	pfree(members);
	return fits;
}

static bool
emit_array_search(Program *program, ArrayType *array, int target, const Shape *operand)
{
	Values values;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &values.datums,
					  &values.nulls, &values.count);
	return emit_search(program, getBaseType(ARR_ELEMTYPE(array)), &values, target, operand);
}

bool
compile_in_array(Program *program, ScalarArrayOpExpr *test, int target, Shape *shape)
{
	Datum array;
	bool is_null;

	if (!tests_membership(device_function(get_opcode(test->opno), test->inputcollid),
						  test->useOr ? ORDER_EQUAL : ORDER_LESS | ORDER_GREATER) ||
		!evaluate_constant(program, lsecond(test->args), &array, &is_null) ||
		!compile_operand(program, linitial(test->args), target, shape))
		return false;
	if (is_null)
		emit_null_result(program, target);
	else if (!emit_array_search(program, DatumGetArrayTypeP(array), target, shape))
		return false;
	if (!test->useOr)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	*shape = boolean_shape();
	return true;
}

bool
compile_in_subquery(Program *program, SubPlan *test, int target, Shape *shape)
{
	bool is_any = test->subLinkType == ANY_SUBLINK;
	Call comparison;
	Expr *member;
	Values values;
	bool compiled;

	if ((!is_any && test->subLinkType != ALL_SUBLINK) || test->parParam != NIL ||
		list_length(test->paramIds) != 1 || !IsA(test->testexpr, OpExpr))
		return false;
	comparison = call_of((Expr *) test->testexpr);
	if (!tests_membership(comparison.function, is_any ? ORDER_EQUAL : ORDER_LESS | ORDER_GREATER))
		return false;
	member = lsecond(comparison.arguments);
	if (!subquery_supplies(test, linitial(comparison.arguments), member))
		return false;

	/* With no rows to compare it with, the operand is not evaluated. */
	program->guards++;
	compiled = compile_operand(program, linitial(comparison.arguments), target, shape);
	program->guards--;
	if (!compiled || !subquery_values(program, test, member, &values) ||
		!emit_search(program, getBaseType(exprType((Node *) member)), &values, target, shape))
		return false;
	if (!is_any)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	/* An EXISTS that the planner turned into IN is never NULL. */
	if (test->unknownEqFalse)
		emit(program, OP_IS_TRUE, VALUE_WORD, target, target);
	*shape = boolean_shape();
	return true;
}
