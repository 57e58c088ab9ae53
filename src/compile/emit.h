/*
 * A program under construction, and the operations that every kind of expression needs.
 */
#ifndef GPUJOIN_EMIT_H
#define GPUJOIN_EMIT_H

#include "compile/encoding.h"
#include "compile/host_expression.h"
#include "program.h"

/* A longer program is left to the host. */
#define MAX_OPS 4096

/* What is known of the value in a register. A decimal's scale is its encoding's modifier. */
typedef struct Shape
{
	Encoding encoding;
	bool scale_varies; /* the display scale differs between rows */
	bool always_null;
	int constant_op; /* the operation, if it is a constant, or -1 */
} Shape;

typedef struct Program
{
	/* NULL at plan time, when a program only shows what the device could do. */
	Host *host;
	ColumnId (*find_column)(void *scope, const Var *column);
	void *scope;
	StringInfo constants;

	Op *ops;
	int op_count;
	int op_capacity;
	bool may_ask;	/* some row may be undecided */
	bool uses_host; /* some part is always undecided */

	int guards;		 /* how many conditions decide whether the current part is evaluated */
	Expr *case_test; /* what the innermost simple CASE compares */
} Program;

static inline Shape
shape_of(Encoding encoding)
{
	return (Shape){.encoding = encoding, .constant_op = -1};
}

static inline int
shape_scale(const Shape *shape)
{
	return shape->encoding.form == FORM_DECIMAL ? shape->encoding.modifier : 0;
}

/* The result replaces operand a. The pointer lasts until the next operation is emitted. */
extern Op *emit(Program *program, int code, int kind, int a, int b);
extern void emit_undecided(Program *program, int target);
/* These return false, having emitted nothing, for a value that the device cannot hold. */
extern bool emit_constant(Program *program, Oid type, Datum datum, bool is_null, int target,
						  Shape *shape);
extern bool constant_value(Program *program, Encoding encoding, Datum datum, Value *value);
/* Brings a decimal to a scale that is at least its own. */
extern void emit_rescale(Program *program, int target, Shape *shape, int scale);
extern void emit_same_scale(Program *program, int a, Shape *a_shape, int b, Shape *b_shape);

/* Makes room among the constants, aligned for any value, and returns its offset. */
extern int constants_extend(StringInfo constants, size_t size);

#endif
