/*
 * Compiles calls of the functions in the table. Like all that compile part of an expression, these
 * return false to leave that part to the host.
 */
#ifndef GPUJOIN_CALLS_H
#define GPUJOIN_CALLS_H

#include "compile/expression.h"
#include "compile/functions.h"

#define MOST_ARGUMENTS 3
#define NO_UNIT (-1)

typedef struct Call
{
	const DeviceFunction *function; /* NULL if the device lacks it */
	Oid type;
	List *arguments;
	Oid collation;
} Call;

/* Takes a FuncExpr, or an OpExpr of any kind. */
extern Call call_of(Expr *expression);
extern bool compile_call(Program *program, const Call *call, int target, Shape *shape);

/* Compiles one argument, or all from `target` up, in the form that the function requires. */
extern bool compile_argument(Program *program, const Call *call, int index, int target,
							 Shape *shape);
extern bool compile_arguments(Program *program, const Call *call, int target, Shape *shapes);
/* Gives an argument that is the same for every row and not NULL, as far as the planner can tell. */
extern bool constant_argument(Program *program, const Call *call, int index, Datum *datum);

/* calendar_calls.c */
extern bool compile_calendar_call(Program *program, const Call *call, int target, Shape *shape);
/* The CalendarUnit that its first argument names, or NO_UNIT. */
extern int unit_of_call(Program *program, const Call *call);
/* Turns a date or a timestamp of either kind into a timestamptz. */
extern bool emit_as_instant(Program *program, Oid type, int target, Shape *shape);

/* interval_calls.c */
extern bool compile_interval_field(Program *program, const Call *call, int target, Shape *shape);
extern bool subtracts_timestamps(Expr *interval);
/* Leaves an interval as a decimal, which serves only to compare it. */
extern bool compile_span(Program *program, Expr *interval, int target, Shape *shape);

/* decimal_calls.c */
extern bool compile_decimal_call(Program *program, const Call *call, int target, Shape *shape);
/* Turns the bytes of a numeric column into a decimal. */
extern bool emit_parse(Program *program, const Var *column, int32 typmod, int target, Shape *shape);

/* text_calls.c */
extern bool compile_text_call(Program *program, const Call *call, int target, Shape *shape);
/* Brings a string to the form that char compares in. */
extern bool emit_unpadded(Program *program, int target, Shape *shape);

#endif
