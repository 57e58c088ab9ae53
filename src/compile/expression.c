#include "compat.h"

#include "compile/expression.h"

#include "catalog/pg_type.h"
#include "compile/decimal.h"
#include "compile/functions.h"
#include "datatype/timestamp.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

/* No kind of node holds more than this many registers while it compiles a child. */
#define REGISTERS_A_NODE 3

typedef struct Evaluation
{
	ExprState *state;
	ExprContext *context;
	Datum datum;
	bool is_null;
} Evaluation;

static const Encoding boolean = {FORM_BOOL, true, 0};

static bool
varies_by_row(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_PlaceHolderVar:
		case T_CaseTestExpr:
		case T_Aggref:
		case T_SubPlan:
		case T_AlternativeSubPlan:
			return true;
		case T_ArrayCoerceExpr:
			return varies_by_row((Node *) ((ArrayCoerceExpr *) node)->arg, NULL);
		default:
			return expression_tree_walker(node, varies_by_row, NULL);
	}
}

static void
evaluate(void *argument)
{
	Evaluation *evaluation = argument;

	evaluation->datum = ExecEvalExpr(evaluation->state, evaluation->context, &evaluation->is_null);
}

/*
 * Gives the value of an expression that is the same for every row. A subquery or a user's function
 * runs up front, as it does for a parallel plan or an index scan, unless a condition guards it. At
 * plan time such a value is taken to be NULL.
 */
static bool
evaluate_constant(Program *program, Expr *expression, Datum *datum, bool *is_null)
{
	Evaluation evaluation = {.is_null = true};

	if (IsA(expression, Const))
		evaluation = (Evaluation){.datum = ((Const *) expression)->constvalue,
								  .is_null = ((Const *) expression)->constisnull};
	else if (varies_by_row((Node *) expression, NULL))
		return false;
	else
	{
		ExprContext *context = program->host != NULL ? program->host->context : NULL;
		bool can_catch = host_can_catch((Node *) expression, context);

		if (!can_catch && program->guards > 0)
			return false;
		if (context != NULL)
		{
			evaluation.state = host_prepare(program->host, expression);
			evaluation.context = context;
			if (!can_catch)
				evaluate(&evaluation);
			else if (host_catch(evaluate, &evaluation) != NULL)
				return false;
		}
	}
	*datum = evaluation.datum;
	*is_null = evaluation.is_null;
	return true;
}

static bool
compile_guarded(Program *program, Expr *expression, int target, Shape *shape)
{
	bool compiled;

	program->guards++;
	compiled = compile_operand(program, expression, target, shape);
	program->guards--;
	return compiled;
}

static void
compile_column(Program *program, const Var *column, int target, Shape *shape)
{
	Op *op = emit(program, OP_COLUMN, 0, target, target);

	*shape = shape_of(encoding_of_column(column->vartype, column->vartypmod));
	op->flag = shape_scale(shape) << STATE_SCALE_SHIFT;
	if (program->find_column != NULL)
		op->column = program->find_column(program->scope, column);
}

static void
emit_checked(Program *program, int code, int a, int b, Oid type)
{
	Value valid = {INT64_MIN, INT64_MAX};

	if (type == INT2OID)
		valid = (Value){INT16_MIN, INT16_MAX};
	else if (type == INT4OID)
		valid = (Value){INT32_MIN, INT32_MAX};
	else if (type == DATEOID)
		valid = (Value){DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
						DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1};
	emit(program, code, VALUE_WORD, a, b)->constant = valid;
	program->may_ask = true;
}

/* Leaves the outcome in `result`, and the operands as they were but for their scale. */
static void
emit_comparison(Program *program, int outcomes, int a, Shape *shapes, int result)
{
	Op *op;

	emit_same_scale(program, a, &shapes[0], a + 1, &shapes[1]);
	op = emit(program, OP_COMPARE, encoding_kind(shapes[0].encoding), a, a + 1);
	op->flag = outcomes;
	op->result = result;
}

static bool
compile_arguments(Program *program, const DeviceFunction *function, List *arguments, int target,
				  Shape *shapes)
{
	ListCell *cell;

	if (function == NULL)
		return false;
	foreach(cell, arguments)
	{
		int at = foreach_current_index(cell);

		if (!compile_operand(program, lfirst(cell), target + at, &shapes[at]))
			return false;
		if (exprType(lfirst(cell)) != DATEOID)
			continue;
		if (function->requirement == REQUIRES_FINITE_DATES)
			emit_checked(program, OP_NARROW, target + at, target + at, DATEOID);
		else if (function->requirement == REQUIRES_TIMESTAMPS)
		{
			emit(program, OP_DATE_TO_TIMESTAMP, VALUE_WORD, target + at, target + at);
			program->may_ask = true;
		}
	}
	return true;
}

static bool
compile_like(Program *program, bool negated, const Shape *pattern, int target)
{
	bool utf8 = GetDatabaseEncoding() == PG_UTF8;
	Value offset;
	Op *op;

	if (pattern->constant_op < 0 || (!utf8 && pg_database_encoding_max_length() > 1))
		return false;
	if (pattern->always_null)
	{
		emit(program, OP_COMPARE, VALUE_BYTES, target, target + 1);
		return true;
	}
	offset = program->ops[pattern->constant_op].constant;
	{
		const Bytes *bytes = (const Bytes *) (program->constants->data + offset.low);
		uint32 at = 0;

		/* A pattern that ends in its escape character is an error, for some texts. */
		while (at < bytes->size)
			at += bytes_data(bytes)[at] == '\\' ? 2 : 1;
		if (at > bytes->size)
			return false;
	}
	program->op_count = pattern->constant_op;
	op = emit(program, OP_LIKE, VALUE_BYTES, target, target);
	op->constant = offset;
	op->flag = utf8;
	if (negated)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	return true;
}

static bool
compile_decimal_call(Program *program, int code, Shape *shapes, int count, int target, Shape *shape)
{
	int scale = 0;

	if (code == OP_DECIMAL_ADD || code == OP_DECIMAL_SUBTRACT)
		emit_same_scale(program, target, &shapes[0], target + 1, &shapes[1]);
	for (int at = 0; at < count; at++)
		scale = code == OP_DECIMAL_MULTIPLY ? scale + shape_scale(&shapes[at])
											: shape_scale(&shapes[at]);
	*shape = shape_of((Encoding){FORM_DECIMAL, true, scale});
	shape->scale_varies = shapes[0].scale_varies || shapes[count - 1].scale_varies;
	emit(program, code, VALUE_DECIMAL, target, target + count - 1);
	program->may_ask |= count > 1;
	return scale <= DECIMAL_DIGITS;
}

static bool
compile_call(Program *program, Oid function_id, Oid collation, Oid type, List *arguments,
			 int target, Shape *shape)
{
	const DeviceFunction *function = device_function(function_id, collation);
	int last = target + list_length(arguments) - 1;
	Shape shapes[2] = {0};

	if (!compile_arguments(program, function, arguments, target, shapes))
		return false;
	*shape = shape_of(encoding_of_operand(type, -1));
	if (function->code == OP_NONE)
		return true;
	if (function->code == OP_LIKE)
		return compile_like(program, function->flag, &shapes[1], target);
	if (type == NUMERICOID)
		return compile_decimal_call(program, function->code, shapes, list_length(arguments), target,
									shape);

	if (function->code == OP_COMPARE)
		emit_comparison(program, function->flag, target, shapes, target);
	else if (function->code <= OP_NARROW)
		emit_checked(program, function->code, target, last, type);
	else
	{
		emit(program, function->code, VALUE_FLOAT, target, last)->flag = type == FLOAT4OID;
		program->may_ask |= function->code != OP_FLOAT_FROM_WORD;
		if (function->code == OP_FLOAT_TO_WORD)
			emit_checked(program, OP_NARROW, target, target, type);
	}
	return true;
}

static Oid
operator_function(const OpExpr *call)
{
	return OidIsValid(call->opfuncid) ? call->opfuncid : get_opcode(call->opno);
}

/* Chooses between two registers for `target`, which is one of them. */
static void
emit_choice(Program *program, int code, int condition, int a, Shape a_shape, int b, Shape b_shape,
			int target, Shape *shape)
{
	bool differ = shape_scale(&a_shape) != shape_scale(&b_shape) && !a_shape.always_null &&
				  !b_shape.always_null;
	Op *op;

	emit_same_scale(program, a, &a_shape, b, &b_shape);
	op = emit(program, code, encoding_kind(a_shape.encoding), a, b);
	op->c = condition;
	op->result = target;
	*shape = shape_of(a_shape.encoding);
	shape->scale_varies = differ || a_shape.scale_varies || b_shape.scale_varies;
}

/* Works from the ELSE upwards, so that each WHEN overrides those after it. */
static bool
compile_case(Program *program, CaseExpr *choice, int target, Shape *shape)
{
	Expr *outer_test = program->case_test;
	bool compiled = compile_guarded(program, choice->defresult, target, shape);

	for (int at = list_length(choice->args) - 1; compiled && at >= 0; at--)
	{
		CaseWhen *when = list_nth_node(CaseWhen, choice->args, at);
		Shape condition;
		Shape result;

		program->case_test = choice->arg != NULL ? choice->arg : outer_test;
		compiled = (at == 0 ? compile_operand : compile_guarded)(program, when->expr, target + 1,
																 &condition);
		program->case_test = outer_test;
		compiled = compiled && compile_guarded(program, when->result, target + 2, &result);
		if (compiled)
			emit_choice(program, OP_SELECT, target + 1, target + 2, result, target, *shape, target,
						shape);
	}
	return compiled;
}

static bool
compile_case_test(Program *program, int target, Shape *shape)
{
	Expr *test = program->case_test;
	bool compiled;

	program->case_test = NULL;
	compiled = test != NULL && compile_operand(program, test, target, shape);
	program->case_test = test;
	return compiled;
}

/* AND, OR and COALESCE, which evaluate an argument only if those before it did not decide. */
static bool
compile_sequence(Program *program, int code, List *arguments, int target, Shape *shape)
{
	ListCell *cell;

	if (!compile_operand(program, linitial(arguments), target, shape))
		return false;
	for_each_from(cell, arguments, 1)
	{
		Shape next;

		if (!compile_guarded(program, lfirst(cell), target + 1, &next))
			return false;
		emit_choice(program, code, target, target, *shape, target + 1, next, target, shape);
	}
	return true;
}

static bool
compile_extreme(Program *program, MinMaxExpr *extreme, int target, Shape *shape)
{
	Oid less = lookup_type_cache(extreme->minmaxtype, TYPECACHE_LT_OPR)->lt_opr;
	const DeviceFunction *order = device_function(get_opcode(less), extreme->inputcollid);
	Shape shapes[2];
	ListCell *cell;

	if (order == NULL || !compile_operand(program, linitial(extreme->args), target, shape))
		return false;
	for_each_from(cell, extreme->args, 1)
	{
		bool differ;

		shapes[0] = *shape;
		if (!compile_operand(program, lfirst(cell), target + 1, &shapes[1]))
			return false;
		differ = shape_scale(&shapes[0]) != shape_scale(&shapes[1]);
		/* The earlier argument stays on a tie, and NULLs are ignored. */
		emit_comparison(program, extreme->op == IS_LEAST ? ORDER_GREATER : ORDER_LESS, target,
						shapes, target + 2);
		emit_choice(program, OP_SELECT, target + 2, target + 1, shapes[1], target, shapes[0],
					target, shape);
		emit_choice(program, OP_COALESCE, target, target, *shape, target + 1, shapes[1], target,
					shape);
		shape->scale_varies |= differ;
	}
	return true;
}

/* NULLIF and IS DISTINCT FROM, which both start from an equality. */
static bool
compile_null_aware(Program *program, OpExpr *call, int target, Shape *shape)
{
	const DeviceFunction *function = device_function(operator_function(call), call->inputcollid);
	Shape shapes[2] = {0};
	int scale;

	if (function == NULL || function->code != OP_COMPARE ||
		function->requirement == REQUIRES_TIMESTAMPS ||
		!compile_arguments(program, function, call->args, target, shapes))
		return false;
	scale = shape_scale(&shapes[0]);
	emit_comparison(program, function->flag, target, shapes, target + 2);
	if (IsA(call, NullIfExpr))
	{
		shapes[0].scale_varies |= scale != shape_scale(&shapes[0]);
		emit(program, OP_CONSTANT, VALUE_WORD, target + 1, target + 1)->flag = STATE_NULL;
		emit_choice(program, OP_SELECT, target + 2, target + 1, shapes[0], target, shapes[0],
					target, shape);
		return true;
	}
	emit(program, OP_IS_TRUE, VALUE_WORD, target + 2, target + 2);
	emit(program, OP_IS_NULL, VALUE_WORD, target, target);
	emit(program, OP_IS_NULL, VALUE_WORD, target + 1, target + 1);
	emit(program, OP_AND, VALUE_WORD, target, target + 1);
	emit(program, OP_OR, VALUE_WORD, target + 2, target)->result = target;
	emit(program, OP_NOT, VALUE_WORD, target, target);
	*shape = shape_of(boolean);
	return true;
}

static bool
compile_test(Program *program, Expr *argument, bool inverted, int code, bool negated, int target,
			 Shape *shape)
{
	if (!compile_value(program, argument, target, shape))
		return false;
	if (inverted)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	emit(program, code, VALUE_WORD, target, target);
	if (negated)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	*shape = shape_of(boolean);
	return true;
}

static bool
compile_boolean_test(Program *program, BooleanTest *test, int target, Shape *shape)
{
	BoolTestType type = test->booltesttype;

	return compile_test(program, test->arg, type == IS_FALSE || type == IS_NOT_FALSE,
						type == IS_UNKNOWN || type == IS_NOT_UNKNOWN ? OP_IS_NULL : OP_IS_TRUE,
						type == IS_NOT_TRUE || type == IS_NOT_FALSE || type == IS_NOT_UNKNOWN,
						target, shape);
}

static int
compare_members(const void *a, const void *b)
{
	uint64 left = ((const SetMember *) a)->hash;
	uint64 right = ((const SetMember *) b)->hash;

	return (left > right) - (left < right);
}

/* Tests the value in `target` against the elements of an array, of which there is at least one. */
static bool
emit_membership(Program *program, Oid type, const Datum *elements, const bool *nulls, int count,
				int target, Shape *tested)
{
	Encoding encoding = encoding_of_operand(type, -1);
	SetMember *members = palloc(count * sizeof(SetMember));
	int found = 0;
	int offset;
	Op *op;

	if (type == NUMERICOID)
	{
		int scale = shape_scale(tested);

		for (int at = 0; at < count; at++)
			if (!nulls[at])
				scale = Max(scale, numeric_display_scale(PG_DETOAST_DATUM_PACKED(elements[at])));
		if (scale > DECIMAL_DIGITS)
			return false;
		emit_rescale(program, target, tested, scale);
		encoding = tested->encoding;
	}
	for (int at = 0; at < count; at++)
	{
		Value value;

		if (nulls[at])
			continue;
		if (!encoding.computable || !constant_value(program, encoding, elements[at], &value))
			return false;
		members[found].value = value;
		if (encoding_kind(encoding) == VALUE_BYTES)
			value.low += (int64) (uintptr_t) program->constants->data;
		members[found++].hash = value_hash(HASH_SEED, encoding_kind(encoding), value);
	}
	qsort(members, found, sizeof(SetMember), compare_members);
	offset = constants_extend(program->constants, found * sizeof(SetMember));
	memcpy(program->constants->data + offset, members, found * sizeof(SetMember));

	op = emit(program, OP_IN, encoding_kind(encoding), target, target);
	op->flag = found < count ? STATE_NULL : 0;
	op->constant = (Value){offset, found};
	return true;
}

/* = ANY and <> ALL, over an array that is the same for every row. */
static bool
compile_list(Program *program, ScalarArrayOpExpr *test, int target, Shape *shape)
{
	const DeviceFunction *function = device_function(get_opcode(test->opno), test->inputcollid);
	Datum datum;
	bool is_null;
	ArrayType *array;
	Datum *elements;
	bool *nulls;
	int count;
	int16 length;
	bool by_value;
	char alignment;

	if (function == NULL || function->code != OP_COMPARE ||
		function->requirement == REQUIRES_TIMESTAMPS ||
		function->flag != (test->useOr ? ORDER_EQUAL : ORDER_LESS | ORDER_GREATER) ||
		!evaluate_constant(program, lsecond(test->args), &datum, &is_null) ||
		!compile_operand(program, linitial(test->args), target, shape))
		return false;

	if (is_null)
		emit(program, OP_IN, encoding_kind(shape->encoding), target, target)->flag = STATE_NULL;
	else if (ARR_NDIM(array = DatumGetArrayTypeP(datum)) == 0)
	{
		/* False even for NULL, but the operand is still evaluated. */
		emit(program, OP_IS_NULL, VALUE_WORD, target, target);
		emit(program, OP_COMPARE, VALUE_WORD, target, target);
	}
	else
	{
		get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
		deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements,
						  &nulls, &count);
		if (!emit_membership(program, getBaseType(ARR_ELEMTYPE(array)), elements, nulls, count,
							 target, shape))
			return false;
	}
	if (!test->useOr)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	*shape = shape_of(boolean);
	return true;
}

/* Types can be binary compatible and still differ here: varchar and char, or integer and oid. */
static bool
compile_relabel(Program *program, RelabelType *relabel, int target, Shape *shape)
{
	Encoding encoding = encoding_of_operand(relabel->resulttype, relabel->resulttypmod);

	return compile_operand(program, relabel->arg, target, shape) &&
		   (relabel->resulttype == NUMERICOID ||
			(encoding.computable && encoding.form == shape->encoding.form));
}

static bool
compile_node(Program *program, Expr *node, int target, Shape *shape)
{
	Datum datum;
	bool is_null;

	if (evaluate_constant(program, node, &datum, &is_null))
		return emit_constant(program, exprType((Node *) node), datum, is_null, target, shape);
	switch (nodeTag(node))
	{
		case T_Var:
			compile_column(program, (Var *) node, target, shape);
			return shape->encoding.computable;
		case T_PlaceHolderVar:
			return compile_operand(program, ((PlaceHolderVar *) node)->phexpr, target, shape);
		case T_RelabelType:
			return compile_relabel(program, (RelabelType *) node, target, shape);
		case T_OpExpr:
			return compile_call(program, operator_function((OpExpr *) node),
								((OpExpr *) node)->inputcollid, ((OpExpr *) node)->opresulttype,
								((OpExpr *) node)->args, target, shape);
		case T_FuncExpr:
			return compile_call(
				program, ((FuncExpr *) node)->funcid, ((FuncExpr *) node)->inputcollid,
				((FuncExpr *) node)->funcresulttype, ((FuncExpr *) node)->args, target, shape);
		case T_BoolExpr:
			if (is_notclause(node))
				return compile_test(program, get_notclausearg(node), false, OP_NOT, false, target,
									shape);
			return compile_sequence(program, is_andclause(node) ? OP_AND : OP_OR,
									((BoolExpr *) node)->args, target, shape);
		case T_CoalesceExpr:
			return compile_sequence(program, OP_COALESCE, ((CoalesceExpr *) node)->args, target,
									shape);
		case T_CaseExpr:
			return compile_case(program, (CaseExpr *) node, target, shape);
		case T_CaseTestExpr:
			return compile_case_test(program, target, shape);
		case T_MinMaxExpr:
			return compile_extreme(program, (MinMaxExpr *) node, target, shape);
		case T_NullIfExpr:
		case T_DistinctExpr:
			return compile_null_aware(program, (OpExpr *) node, target, shape);
		case T_NullTest:
			return !((NullTest *) node)->argisrow &&
				   compile_test(program, ((NullTest *) node)->arg, false, OP_IS_NULL,
								((NullTest *) node)->nulltesttype == IS_NOT_NULL, target, shape);
		case T_BooleanTest:
			return compile_boolean_test(program, (BooleanTest *) node, target, shape);
		case T_ScalarArrayOpExpr:
			return compile_list(program, (ScalarArrayOpExpr *) node, target, shape);
		default:
			return false;
	}
}

bool
compile_operand(Program *program, Expr *expression, int target, Shape *shape)
{
	int first_op = program->op_count;

	check_stack_depth();
	if (target + REGISTERS_A_NODE <= MAX_REGISTERS && first_op < MAX_OPS &&
		compile_node(program, expression, target, shape))
		return true;
	program->op_count = first_op;
	*shape = shape_of(
		encoding_of_operand(exprType((Node *) expression), exprTypmod((Node *) expression)));
	if (!shape->encoding.computable || target >= MAX_REGISTERS)
		return false;
	emit_undecided(program, target);
	return true;
}

bool
compile_value(Program *program, Expr *expression, int target, Shape *shape)
{
	if (!IsA(expression, Var) || target >= MAX_REGISTERS)
		return compile_operand(program, expression, target, shape);
	compile_column(program, (Var *) expression, target, shape);
	return true;
}

/* Unlike AND, a list of quals stops at a NULL. */
void
compile_quals(Program *program, List *quals)
{
	ListCell *cell;
	Shape shape;

	compile_operand(program, linitial(quals), 0, &shape);
	for_each_from(cell, quals, 1)
	{
		emit(program, OP_IS_TRUE, VALUE_WORD, 0, 0);
		compile_operand(program, lfirst(cell), 1, &shape);
		emit(program, OP_AND, VALUE_WORD, 0, 1);
	}
}

Program
trial_program(void)
{
	return (Program){.constants = makeStringInfo()};
}

bool
runs_on_device(Expr *expression)
{
	Program program = trial_program();
	Shape shape;
	bool runs = compile_operand(&program, expression, 0, &shape) && !program.uses_host;

	pfree(program.constants->data);
	return runs;
}
