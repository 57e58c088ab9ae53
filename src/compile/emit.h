/*
 * A program under construction, and the operations that every kind of expression needs.
 */
#ifndef GPUJOIN_EMIT_H
#define GPUJOIN_EMIT_H

#include "compile/encoding.h"
#include "compile/host_expression.h"
#include "compile/statistics.h"
#include "program.h"

/* A longer program is left to the host. */
#define MAX_OPS 4096
#define MOST_CONSTANT_BYTES (64 << 20)

/* What is known of the value in a register. A decimal's scale is its encoding's modifier. */
typedef struct Shape
{
	Encoding encoding;
	bool scale_varies; /* the display scale differs between rows */
	bool always_null;
	bool is_span;				   /* the decimal stands for an interval */
	int constant_op;			   /* the operation, if it is a constant, or -1 */
	const struct HostReach *reach; /* if it is a key of a tree */
} Shape;

typedef struct Program
{
	/* NULL at plan time, when a program only shows what the device could do. */
	Host *host;
	ColumnId (*find_column)(void *scope, const Var *column);
	NumericSurvey (*survey_column)(void *scope, const Var *column);
	void *scope;
	PlannerInfo *root; /* only at plan time */
	StringInfo constants;
	List **awaited; /* if set, gets the parameters whose subqueries must wait for a row */

	Op *ops;
	int op_count;
	int op_capacity;
	bool may_ask;			  /* some row may be undecided */
	bool uses_host;			  /* some part is always undecided */
	bool may_not_fit;		  /* numerics are expected that no decimal holds */
	int strings;			  /* the short strings in use */
	const struct pg_tz *zone; /* whose transitions were the last to be put among the constants */
	int zone_offset;

	int guards;		 /* how many conditions decide whether the current part is evaluated */
	Expr *case_test; /* what the innermost simple CASE compares */
} Program;

static inline Shape
shape_of(Encoding encoding)
{
	return (Shape){.encoding = encoding, .constant_op = -1};
}

static inline Shape
boolean_shape(void)
{
	return shape_of((Encoding){.form = FORM_BOOL, .computable = true});
}

static inline Shape
decimal_shape(int scale)
{
	return shape_of((Encoding){.form = FORM_DECIMAL, .computable = true, .modifier = scale});
}

static inline int
shape_scale(const Shape *shape)
{
	return shape->encoding.form == FORM_DECIMAL ? shape->encoding.modifier : 0;
}

/* The result replaces operand a. The pointer lasts until the next operation is emitted. */
extern Op *emit(Program *program, int code, int kind, int a, int b);
/* For an operation that can leave its result undecided. */
extern Op *emit_fallible(Program *program, int code, int kind, int a, int b);
/* An operation on integers, whose result must be a finite value of `type`. */
extern void emit_checked(Program *program, int code, int a, int b, Oid type);
/* Adds months or microseconds to a timestamp, unless there are none. */
extern void emit_move(Program *program, int code, int64 amount, int target);
/* Compares a with a + 1, and leaves both as they were but for their scale. */
extern void emit_comparison(Program *program, int outcomes, int a, Shape *shapes, int result);
extern void emit_undecided(Program *program, int target);
/* The result of a strict function of `target` and a NULL. Uses the next register too. */
extern void emit_null_result(Program *program, int target);
/* These return false, having emitted nothing, for a value that the device cannot hold. */
extern bool emit_constant(Program *program, Oid type, Datum datum, bool is_null, int target,
						  Shape *shape);
extern bool constant_value(Program *program, Encoding encoding, Datum datum, Value *value);
/* Brings a decimal to a scale that is at least its own. */
extern void emit_rescale(Program *program, int target, Shape *shape, int scale);
extern void emit_same_scale(Program *program, int a, Shape *a_shape, int b, Shape *b_shape);

/* Forgets what was emitted since `before` was copied. */
extern void program_rewind(Program *program, const Program *before);

extern bool constants_have_room(const StringInfoData *constants, size_t size);
/* Makes room among the constants, aligned for any value, and returns its offset. */
extern int constants_extend(StringInfo constants, size_t size);

#endif
