#include "compat.h"

#include "compile/emit.h"

#include "catalog/pg_type.h"
#include "compile/decimal.h"
#include "datatype/timestamp.h"
#include "numeric.h"
#include "utils/lsyscache.h"

#define FIRST_OPS 8

Op *
emit(Program *program, int code, int kind, int a, int b)
{
	Op *op;

	if (program->op_count == program->op_capacity)
	{
		program->op_capacity = Max(2 * program->op_capacity, FIRST_OPS);
		program->ops = program->ops == NULL
						   ? palloc(program->op_capacity * sizeof(Op))
						   : repalloc(program->ops, program->op_capacity * sizeof(Op));
	}
	op = &program->ops[program->op_count++];
	*op = (Op){.code = code, .kind = kind, .result = a, .a = a, .b = b, .c = a};
	return op;
}

Op *
emit_fallible(Program *program, int code, int kind, int a, int b)
{
	program->may_ask = true;
	return emit(program, code, kind, a, b);
}

void
program_rewind(Program *program, const Program *before)
{
	Program rewound = *before;

	rewound.ops = program->ops;
	rewound.op_capacity = program->op_capacity;
	*program = rewound;
}

void
emit_null_result(Program *program, int target)
{
	emit(program, OP_CONSTANT, VALUE_WORD, target + 1, target + 1)->flag = STATE_NULL;
	emit(program, OP_COMPARE, VALUE_WORD, target, target + 1);
}

void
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
	else if (type == TIMESTAMPOID)
		valid = (Value){DT_NOBEGIN + 1, DT_NOEND - 1};
	emit_fallible(program, code, VALUE_WORD, a, b)->constant = valid;
}

void
emit_move(Program *program, int code, int64 amount, int target)
{
	if (amount != 0)
		emit_fallible(program, code, VALUE_WORD, target, target)->constant = word_value(amount);
}

void
emit_comparison(Program *program, int outcomes, int a, Shape *shapes, int result)
{
	Op *op;

	emit_same_scale(program, a, &shapes[0], a + 1, &shapes[1]);
	op = emit(program, OP_COMPARE, encoding_kind(shapes[0].encoding), a, a + 1);
	op->flag = outcomes;
	op->result = result;
}

void
emit_undecided(Program *program, int target)
{
	emit(program, OP_CONSTANT, VALUE_DECIMAL, target, target)->flag = STATE_UNDECIDED;
	program->may_ask = program->uses_host = true;
}

bool
constants_have_room(const StringInfoData *constants, size_t size)
{
	return constants->len + size <= MOST_CONSTANT_BYTES;
}

int
constants_extend(StringInfo constants, size_t size)
{
	int offset = constants->len;

	enlargeStringInfo(constants, (int) MAXALIGN(size));
	constants->len += (int) MAXALIGN(size);
	return offset;
}

bool
constant_value(Program *program, Encoding encoding, Datum datum, Value *value)
{
	const char *data;
	uint32 size;
	Wide decimal;

	switch (encoding_kind(encoding))
	{
		case VALUE_DECIMAL:
			if (!encode_decimal(encoding, datum, &decimal))
				return false;
			*value = decimal_value(decimal);
			return true;
		case VALUE_BYTES:
			data = encode_string(encoding, datum, &size);
			if (!constants_have_room(program->constants, size))
				return false;
			*value = word_value(
				constants_extend(program->constants, bytes_words(size) * sizeof(uint64)));
			write_bytes((Bytes *) (program->constants->data + value->low), data, size);
			return true;
		default:
			*value = word_value(encode_word(encoding.form, datum));
			return true;
	}
}

bool
emit_constant(Program *program, Oid type, Datum datum, bool is_null, int target, Shape *shape)
{
	Encoding encoding;
	Value value = {0};
	Op *op;

	if (type >= FirstGenbkiObjectId)
		type = getBaseType(type);
	encoding = encoding_of_operand(type, -1);
	if (type == NUMERICOID)
	{
		int scale = is_null ? 0 : numeric_display_scale(PG_DETOAST_DATUM_PACKED(datum));

		encoding = decimal_shape(scale).encoding;
		encoding.computable = scale <= DECIMAL_DIGITS;
	}
	if (!encoding.computable || (!is_null && !constant_value(program, encoding, datum, &value)))
		return false;
	*shape =
		(Shape){.encoding = encoding, .always_null = is_null, .constant_op = program->op_count};
	op = emit(program, OP_CONSTANT, encoding_kind(encoding), target, target);
	op->constant = value;
	op->flag = is_null ? STATE_NULL : shape_scale(shape) << STATE_SCALE_SHIFT;
	return true;
}

void
emit_rescale(Program *program, int target, Shape *shape, int scale)
{
	int digits = scale - shape_scale(shape);
	Wide factor = power_of_ten(digits);

	if (digits == 0)
		return;
	shape->encoding.modifier = scale;
	if (shape->constant_op >= 0)
	{
		Value *constant = &program->ops[shape->constant_op].constant;
		Wide decimal = value_decimal(*constant);
		Wide limit = power_of_ten(DECIMAL_DIGITS - digits);

		if (!decimal_is_finite(*constant))
			return;
		if (decimal < limit && decimal > -limit)
		{
			*constant = decimal_value(decimal * factor);
			return;
		}
	}
	emit_fallible(program, OP_DECIMAL_RESCALE, VALUE_DECIMAL, target, target)->constant =
		decimal_value(factor);
	shape->constant_op = -1;
}

void
emit_same_scale(Program *program, int a, Shape *a_shape, int b, Shape *b_shape)
{
	int scale = Max(shape_scale(a_shape), shape_scale(b_shape));

	emit_rescale(program, a, a_shape, scale);
	emit_rescale(program, b, b_shape, scale);
}
