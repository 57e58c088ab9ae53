#include "compat.h"

#include "compile/reaches.h"

#include "catalog/pg_type.h"
#include "compile/constant.h"
#include "compile/decimal.h"
#include "compile/extents.h"
#include "compile/postgis.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "range.h"
#include "reach.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

/* Operands are compiled above all the results. */
#define OPERAND_REGISTER MAX_LOOKUP_RESULTS
#define NO_MARGIN (-1)
/* A grid has about a cell for each inner row, and filling one costs about as much as a walk. */
#define LEAST_WALKS_A_GRID_ROW 2

/* How the host comes from a value to a result. */
typedef struct HostReach
{
	Op op; /* an OP_REACH, except for the margin itself */
	Encoding encoding;
	int margin; /* its place among the results */
	int element_size;
	bool is_upper;
	bool is_doubled; /* a bound of a range, or an element */
	bool is_possible;
} HostReach;

static int
add_result(KeySide *side, Expr *value, Form form, int scale, HostReach reach)
{
	int result = list_length(side->expressions);

	side->expressions = lappend(side->expressions, value);
	side->shapes[result] = shape_of((Encoding){form, true, .modifier = scale});
	side->shapes[result].reach = memcpy(palloc(sizeof(reach)), &reach, sizeof(reach));
	return result;
}

/* The device needs no help with what it cannot decide: such a value reaches everything. */
static bool
compile_term_value(Program *program, const TreeTerm *term, int side, Shape *shape)
{
	Program before = *program;
	bool compiled;

	program->uses_host = false;
	compiled =
		tree_term_compile(program, term, side, OPERAND_REGISTER, shape) && !program->uses_host;
	if (!compiled)
		program_rewind(program, &before);
	program->uses_host = before.uses_host;
	program->strings = before.strings;
	return compiled;
}

static HostReach
host_reach(const TreeTerm *term, int side, int flags, int scale, int margin)
{
	const DeviceFunction *function = term->call.function;
	const Node *value = (const Node *) term->values[side];
	HostReach reach = {{OP_REACH, .flag = flags, .constant = {subject_of(term->values[side])}},
					   encoding_of_operand(exprType(value), -1),
					   margin,
					   range_element_size(term->values[side]),
					   term->is_upper[side],
					   function->code == OP_RANGE_BOUND,
					   function->code != OP_COMPARE || function_compares_operands(function)};

	if (getBaseType(exprType(value)) == NUMERICOID)
		reach.encoding = decimal_shape(reach.is_doubled ? RANGE_SCALE : scale).encoding;
	reach.op.kind = reach.is_doubled ? VALUE_DECIMAL : encoding_kind(reach.encoding);
	reach.op.flag |= (side == 1 ? REACH_INNER : 0) |
					 (term->is_second_axis ? REACH_SECOND_AXIS : 0) |
					 (term->outer_is_greater == (side == 0) ? REACH_GREATER : 0);
	if (function->code == OP_FIGURES_RELATE && function->flag == RELATION_BOXES_MEET)
		reach.op.flag |= REACH_ROUNDED;
	return reach;
}

static void
compile_term(const TreeTerm *term, bool is_first, KeySide *sides, int flags, const int *margins)
{
	bool compares = term->call.function->code == OP_COMPARE;
	Program before[2] = {*sides[0].program, *sides[1].program};
	bool compiled[2];
	Shape shapes[2];
	int scale = 0;

	for (int at = 0; at < 2; at++)
		if ((compiled[at] = compile_term_value(sides[at].program, term, at, &shapes[at])) &&
			compares)
			scale = Max(scale, shape_scale(&shapes[at]));
	if (compares && !compiled[0] && !compiled[1])
		scale = RANGE_SCALE;
	for (int at = 0; at < 2; at++)
	{
		Program *program = sides[at].program;
		HostReach reach = host_reach(term, at, flags, scale, margins[at]);
		int result = add_result(&sides[at], term->values[at], FORM_INT8, scale, reach);
		Op *op;

		if (!compiled[at])
		{
			emit_undecided(program, result);
			continue;
		}
		/* The first term has given the whole box. */
		if (reach_is_of_box(&reach.op) && !is_first)
		{
			program_rewind(program, &before[at]);
			continue;
		}
		if (compares && shapes[at].encoding.form == FORM_DECIMAL)
			emit_rescale(program, OPERAND_REGISTER, &shapes[at], scale);
		op = emit(program, OP_REACH, compares ? encoding_kind(shapes[at].encoding) : reach.op.kind,
				  OPERAND_REGISTER, margins[at] != NO_MARGIN ? margins[at] : OPERAND_REGISTER);
		op->flag = reach.op.flag;
		op->constant = reach.op.constant;
		op->result = result;
		program->may_ask = before[at].may_ask;
	}
}

/* A distance that never changes can widen either side. */
static bool
margin_may_widen_inner(const TreeTerms *tree)
{
	return tree->margin_is_inner ||
		   (!varies_by_row((Node *) tree->margin) && pull_paramids(tree->margin) == NULL);
}

/* Of the two terms of an axis. A row with any extent would mostly lie across cells. */
static bool
outer_may_be_a_place(const TreeTerm *terms)
{
	const Expr *value = terms->values[0];

	switch (subject_of(value))
	{
		case SUBJECT_SCALAR:
			return equal(value, terms[1].values[0]) && range_element_size(value) == NOT_A_RANGE;
		case SUBJECT_GEOMETRY:
		case SUBJECT_GEOGRAPHY:
			return postgis_declared_type(exprTypmod((const Node *) value)) <= GEOMETRY_POINT &&
				   (terms->call.function->flag != RELATION_HOLDS ||
					value == extent_argument(&terms->call, 1));
		default:
			return subject_of(value) == SUBJECT_POINT || subject_of(value) == SUBJECT_NETWORK;
	}
}

static bool
wants_grid(const ChainNode *join)
{
	const TreeTerms *tree = join->tree;

	return !chain_join_is_hashed(join) && margin_may_widen_inner(tree) &&
		   outer_may_be_a_place(tree->terms) &&
		   outer_may_be_a_place(tree->terms + tree->count - 2) &&
		   join->outer->top->plan->plan_rows >=
			   LEAST_WALKS_A_GRID_ROW * join->inner->top->plan->plan_rows;
}

static uint8_t
float_axes(const TreeTerms *tree)
{
	uint8_t axes = 0;

	for (int at = 0; at < tree->count; at += 2)
	{
		Op op = host_reach(&tree->terms[at], 1, 0, 0, NO_MARGIN).op;

		axes |= (op.constant.low >= SUBJECT_POINT || op.kind == VALUE_FLOAT) << at / 2;
	}
	return axes;
}

TreeKeys
compile_reaches(const ChainNode *join, KeySide *sides)
{
	const TreeTerms *tree = join->tree;
	const TreeTerm *first = tree->terms;
	int after_reaches = list_length(sides[0].expressions) + tree->count;
	bool has_space = !join->stock_has_index && subject_of(first->values[0]) >= SUBJECT_GEOMETRY &&
					 first->call.function->flag != RELATION_BOXES_MEET;
	bool widens_inner = tree->margin_is_inner || wants_grid(join);
	KeySide *margin_side = &sides[widens_inner];
	int margins[2] = {NO_MARGIN, NO_MARGIN};
	Shape shape;

	if (tree->margin != NULL)
		compile_operand(margin_side->program, tree->margin,
						margins[widens_inner] = after_reaches + has_space, &shape);
	for (int at = 0; at < tree->count; at++)
		compile_term(&tree->terms[at], at == 0, sides, 0, margins);
	if (has_space)
		compile_term(first, true, sides, REACH_SPACE, margins);
	if (tree->margin != NULL)
		add_result(margin_side, tree->margin, FORM_FLOAT8, 0, (HostReach){0});
	return (TreeKeys){tree->count, has_space ? after_reaches : 0, .float_axes = float_axes(tree),
					  .wants_grid = wants_grid(join)};
}

/* Rounding keeps the order, and leaves alone all that the device could have held. */
static Datum
rounded(Encoding encoding, Datum numeric)
{
	return DirectFunctionCall2(numeric_round, numeric, Int32GetDatum(encoding.modifier));
}

static bool
read_value(Encoding encoding, Datum datum, Value *value)
{
	const char *data;
	Bytes *bytes;
	uint32 size;
	Wide decimal;

	if (encoding.form == FORM_DECIMAL)
	{
		if (!encode_decimal(encoding, rounded(encoding, datum), &decimal))
			return false;
		*value = decimal_value(decimal);
	}
	else if (encoding_kind(encoding) != VALUE_BYTES)
		*value = decimal_value(encode_word(encoding.form, datum));
	else
	{
		data = encode_string(encoding, datum, &size);
		bytes = palloc_extended(bytes_words(size) * sizeof(uint64), MCXT_ALLOC_HUGE);
		write_bytes(bytes, data, size);
		*value = word_value((int64) (uintptr_t) bytes);
	}
	return true;
}

static bool
read_operand(const HostReach *reach, Datum datum, Value *value)
{
	Wide bound;

	if (!reach->is_possible || !read_value(reach->encoding, datum, value))
		return false;
	if (!reach->is_doubled)
		return true;
	if (reach->element_size == NOT_A_RANGE
			? !range_element(value_decimal(*value), &bound)
			: !range_bound(value_bytes(*value), reach->element_size, reach->is_upper, &bound))
		return false;
	/* An element that was rounded lies beside its value, as an exclusive bound does. */
	if (reach->encoding.form == FORM_DECIMAL)
		bound += word_compare(
			DatumGetInt32(DirectFunctionCall2(numeric_cmp, datum, rounded(reach->encoding, datum))),
			0);
	*value = decimal_value(bound);
	return true;
}

static int64
reach_of(const Op *op, Value value, double margin)
{
	int subject = (int) op->constant.low;

	return reach_is_of_box(op) ? reach_of_box(op->flag, reach_box(op->flag, subject, value, margin))
							   : reach_of_value(op, subject, value);
}

bool
reach_of_datum(const TreeTerm *term, int side, Datum datum, int64 *reach)
{
	HostReach how = host_reach(term, side, 0, RANGE_SCALE, NO_MARGIN);
	Value value;

	if (!read_operand(&how, datum, &value))
		return false;
	*reach = reach_of(&how.op, value, 0);
	return true;
}

void
reaches_from_values(const Shape *shapes, int count, Datum *datums, bool *nulls, bool failed)
{
	for (int result = 0; result < count; result++)
	{
		const HostReach *reach = shapes[result].reach;
		bool has_margin = reach != NULL && reach->margin != NO_MARGIN;
		Value value;

		if (reach == NULL)
			continue;
		if (reach->op.code != OP_REACH || (failed && (reach->op.flag & REACH_SPACE) != 0))
			nulls[result] |= failed;
		else if (!failed && (nulls[result] |= has_margin && nulls[reach->margin]))
			continue;
		else
		{
			datums[result] = Int64GetDatum(
				failed || !read_operand(reach, datums[result], &value)
					? reach_of_unknown(reach->op.flag)
					: reach_of(&reach->op, value,
							   has_margin ? DatumGetFloat8(datums[reach->margin]) : 0));
			nulls[result] = false;
		}
	}
}
