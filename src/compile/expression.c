#include "compat.h"

#include "compile/expression.h"

#include "catalog/pg_type.h"
#include "compile/calls.h"
#include "compile/constant.h"
#include "compile/membership.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

/* No kind of node holds more than this many registers while it compiles a child. */
#define REGISTERS_A_NODE 3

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

/* A numeric or a char with no declared size travels as its bytes. */
static bool
compile_column_operand(Program *program, const Var *column, int target, Shape *shape)
{
	int32 typmod = column->vartypmod;
	Oid type;

	compile_column(program, column, target, shape);
	if (shape->encoding.computable)
		return true;
	type = getBaseTypeAndTypmod(column->vartype, &typmod);
	if (type == NUMERICOID)
		return emit_parse(program, column, typmod, target, shape);
	return type == BPCHAROID && emit_unpadded(program, target, shape);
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
compile_null_aware(Program *program, Expr *test, int target, Shape *shape)
{
	Call call = call_of(test);
	Shape shapes[2] = {0};
	int scale;

	/* NULLIF returns its first argument, so that must not have been converted. */
	if (call.function == NULL || call.function->code != OP_COMPARE ||
		(IsA(test, NullIfExpr) && !function_compares_operands(call.function)) ||
		!compile_arguments(program, &call, target, shapes))
		return false;
	scale = shape_scale(&shapes[0]);
	emit_comparison(program, call.function->flag, target, shapes, target + 2);
	if (IsA(test, NullIfExpr))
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
	*shape = boolean_shape();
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
	*shape = boolean_shape();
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

/* Types can be binary compatible and still differ here: varchar and char, or integer and oid. */
static bool
compile_relabel(Program *program, RelabelType *relabel, int target, Shape *shape)
{
	Encoding encoding = encoding_of_operand(relabel->resulttype, relabel->resulttypmod);

	if (relabel->resulttype == BYTEAOID && IsA(relabel->arg, Var))
	{
		Shape column;

		compile_column(program, (Var *) relabel->arg, target, &column);
		*shape = shape_of(encoding);
		return encoding_is_contents(column.encoding);
	}
	if (!compile_operand(program, relabel->arg, target, shape))
		return false;
	if (encoding.form == FORM_PADDED && shape->encoding.form == FORM_TEXT)
		return emit_unpadded(program, target, shape);
	return relabel->resulttype == NUMERICOID ||
		   (encoding.computable && encoding.form == shape->encoding.form);
}

static bool
compile_node(Program *program, Expr *node, int target, Shape *shape)
{
	Datum datum;
	bool is_null;
	Call call;

	if (evaluate_constant(program, node, &datum, &is_null))
		return emit_constant(program, exprType((Node *) node), datum, is_null, target, shape);
	switch (nodeTag(node))
	{
		case T_Var:
			return compile_column_operand(program, (Var *) node, target, shape);
		case T_PlaceHolderVar:
			return compile_operand(program, ((PlaceHolderVar *) node)->phexpr, target, shape);
		case T_RelabelType:
			return compile_relabel(program, (RelabelType *) node, target, shape);
		case T_OpExpr:
		case T_FuncExpr:
			call = call_of(node);
			return compile_call(program, &call, target, shape);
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
			return compile_null_aware(program, node, target, shape);
		case T_NullTest:
			return !((NullTest *) node)->argisrow &&
				   compile_test(program, ((NullTest *) node)->arg, false, OP_IS_NULL,
								((NullTest *) node)->nulltesttype == IS_NOT_NULL, target, shape);
		case T_BooleanTest:
			return compile_boolean_test(program, (BooleanTest *) node, target, shape);
		case T_ScalarArrayOpExpr:
			return compile_in_array(program, (ScalarArrayOpExpr *) node, target, shape);
		case T_SubPlan:
			return compile_in_subquery(program, (SubPlan *) node, target, shape);
		default:
			return false;
	}
}

bool
compile_operand(Program *program, Expr *expression, int target, Shape *shape)
{
	Program before = *program;

	check_stack_depth();
	if (target + REGISTERS_A_NODE <= MAX_REGISTERS && before.op_count < MAX_OPS &&
		compile_node(program, expression, target, shape))
	{
		/* Only a string result can still refer to the strings that went into it. */
		if (encoding_kind(shape->encoding) != VALUE_BYTES)
			program->strings = before.strings;
		return true;
	}
	program_rewind(program, &before);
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
trial_program(PlannerInfo *root)
{
	return (Program){.root = root, .constants = makeStringInfo()};
}

bool
runs_on_device_in(PlannerInfo *root, Expr *expression)
{
	Program program = trial_program(root);
	Shape shape;
	bool runs = compile_operand(&program, expression, 0, &shape) && !program.uses_host;

	pfree(program.constants->data);
	return runs;
}

bool
runs_on_device(Expr *expression)
{
	return runs_on_device_in(NULL, expression);
}
