/*
 * Compiles the functions of strings.
 */
#include "postgres.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"

static bool
text_is_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8;
}

static bool
device_finds_characters(void)
{
	return text_is_utf8() || pg_database_encoding_max_length() == 1;
}

/* The arguments are in the registers from `target` to `last`. */
static bool
emit_part(Program *program, int code, int target, int last)
{
	Op *op;

	if (program->strings == SHORT_STRINGS)
		return false;
	op = emit_fallible(program, code, VALUE_BYTES, target, Min(target + 1, last));
	op->c = last;
	op->flag = text_is_utf8();
	op->constant = word_value(program->strings++);
	return true;
}

bool
emit_unpadded(Program *program, int target, Shape *shape)
{
	*shape = shape_of(encoding_of_operand(BPCHAROID, -1));
	return emit_part(program, OP_TRIM_SPACES, target, target);
}

/* Such a pattern is an error, for some texts. */
static bool
ends_in_escape(const Bytes *pattern)
{
	uint32 at = 0;

	while (at < pattern->size)
		at += bytes_data(pattern)[at] == '\\' ? 2 : 1;
	return at > pattern->size;
}

/* LIKE sees the spaces that pad a char(n), which the device does not keep. */
static bool
compile_like(Program *program, const Call *call, int target)
{
	bool padded = call->function->code == OP_LIKE_PADDED;
	int32 length = exprTypmod(linitial(call->arguments)) - VARHDRSZ;
	Shape shapes[2] = {0};
	int64 offset;
	Op *op;

	if ((padded && length < 0) || !compile_arguments(program, call, target, shapes) ||
		shapes[1].constant_op < 0)
		return false;
	offset = program->ops[shapes[1].constant_op].constant.low;
	program->op_count = shapes[1].constant_op;
	if (shapes[1].always_null)
	{
		emit_null_result(program, target);
		return true;
	}
	if (ends_in_escape((const Bytes *) (program->constants->data + offset)))
		return false;
	op = emit(program, call->function->code, VALUE_BYTES, target, target);
	op->constant = (Value){offset, padded ? length : 0};
	op->flag = text_is_utf8();
	if (call->function->flag == CALL_NEGATED)
		emit(program, OP_NOT, VALUE_WORD, target, target);
	return true;
}

/* An explicit cast to varchar(n) or char(n) cuts a longer string short. */
static bool
compile_length_cast(Program *program, const Call *call, int target, Shape *shape)
{
	Datum typmod;
	Datum is_explicit;
	Shape unused;

	return constant_argument(program, call, 1, &typmod) && DatumGetInt32(typmod) >= VARHDRSZ &&
		   constant_argument(program, call, 2, &is_explicit) && DatumGetBool(is_explicit) &&
		   compile_argument(program, call, 0, target, &unused) &&
		   emit_constant(program, INT4OID, Int32GetDatum(DatumGetInt32(typmod) - VARHDRSZ), false,
						 target + 1, &unused) &&
		   emit_part(program, OP_LEFT, target, target + 1) &&
		   (call->type != BPCHAROID || emit_unpadded(program, target, shape));
}

bool
compile_text_call(Program *program, const Call *call, int target, Shape *shape)
{
	int code = call->function->code;
	bool in_bytes = call->function->flag == CALL_IN_BYTES;
	int last = target + list_length(call->arguments) - 1;
	Shape shapes[MOST_ARGUMENTS];

	if (!in_bytes && !device_finds_characters())
		return false;
	if (code == OP_LIKE || code == OP_LIKE_PADDED)
		return compile_like(program, call, target);
	if (call->function->flag == CALL_CASTS_LENGTH)
		return compile_length_cast(program, call, target, shape);
	if (!compile_arguments(program, call, target, shapes))
		return false;
	if (call->type == TEXTOID)
		return emit_part(program, code, target, last);
	emit(program, code, VALUE_BYTES, target, last)->flag = !in_bytes && text_is_utf8();
	return true;
}
