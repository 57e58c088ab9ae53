/*
 * Compiles the functions of strings.
 */
#include "compat.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "letter_case.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "compile/survey_case.h"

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

/* The TEXT_* flags for the change of case that a call makes, if it makes one. */
static int
case_flags(const Call *call)
{
	if (call->function == NULL || call->function->requirement != REQUIRES_ASCII_CASE)
		return 0;
	return (call->function->flag == CALL_TO_UPPER ? TEXT_TO_UPPER : TEXT_TO_LOWER) |
		   (collation_cases_only_ascii(call->collation) ? 0 : TEXT_ASCII_ONLY);
}

/* A text whose values the host would mostly be asked about is planned as the host's. */
static void
expect_case_change(Program *program, Expr *text, int flags, bool is_copied)
{
	if (program->root != NULL)
		program->uses_host |= !survey_case_change(program->root, text, flags, is_copied);
}

static bool
compile_case_change(Program *program, const Call *call, int target)
{
	Shape shape;

	if (!compile_argument(program, call, 0, target, &shape) ||
		!emit_part(program, OP_CHANGE_CASE, target, target))
		return false;
	program->ops[program->op_count - 1].flag = case_flags(call);
	expect_case_change(program, linitial(call->arguments), case_flags(call), true);
	return true;
}

/* LIKE changes the case as it reads, so that lower or upper under it needs no copy of the text. */
static Expr *
like_subject(const Call *like, int *flags)
{
	Expr *text = linitial(like->arguments);
	Call change;

	*flags = case_flags(like);
	if (*flags != 0 || !IsA(text, FuncExpr))
		return text;
	change = call_of(text);
	if (change.function == NULL || change.function->code != OP_CHANGE_CASE)
		return text;
	*flags = case_flags(&change);
	return linitial(change.arguments);
}

/* ILIKE is LIKE with both sides in lower case. */
static bool
prepare_pattern(Bytes *pattern, int flags)
{
	uint64 *words = (uint64 *) pattern;

	if (ends_in_escape(pattern) || !case_is_known(pattern, flags))
		return false;
	for (uint32 word = 1; word < bytes_words(pattern->size); word++)
		words[word] = word_in_case(words[word], flags);
	return true;
}

/* LIKE sees the spaces that pad a char(n), which the device does not keep. */
static bool
compile_like(Program *program, const Call *call, int target)
{
	bool padded = call->function->code == OP_LIKE_ALTERED;
	int flags;
	Expr *text = like_subject(call, &flags);
	int32 length = exprTypmod((Node *) text) - VARHDRSZ;
	Shape shape;
	int64 offset;
	Op *op;

	if ((padded && length < 0) || !compile_operand(program, text, target, &shape) ||
		!compile_argument(program, call, 1, target + 1, &shape) || shape.constant_op < 0)
		return false;
	offset = program->ops[shape.constant_op].constant.low;
	program->op_count = shape.constant_op;
	expect_case_change(program, text, flags, false);
	program->may_ask |= (flags & TEXT_ASCII_ONLY) != 0;
	if (shape.always_null)
	{
		emit_null_result(program, target);
		return true;
	}
	if (!prepare_pattern((Bytes *) (program->constants->data + offset), case_flags(call)))
		return false;
	op = emit(program, padded || flags != 0 ? OP_LIKE_ALTERED : OP_LIKE, VALUE_BYTES, target,
			  target);
	op->constant = (Value){offset, padded ? length : 0};
	op->flag = flags | (text_is_utf8() ? TEXT_UTF8 : 0);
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
	if (code == OP_LIKE || code == OP_LIKE_ALTERED)
		return compile_like(program, call, target);
	if (call->function->flag == CALL_CASTS_LENGTH)
		return compile_length_cast(program, call, target, shape);
	if (code == OP_CHANGE_CASE)
		return compile_case_change(program, call, target);
	if (!compile_arguments(program, call, target, shapes))
		return false;
	if (call->type == TEXTOID)
		return emit_part(program, code, target, last);
	emit(program, code, VALUE_BYTES, target, last)->flag = !in_bytes && text_is_utf8();
	return true;
}
