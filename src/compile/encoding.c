#include "compat.h"

#include "compile/encoding.h"

#include "catalog/pg_type.h"
#include "compile/decimal.h"
#include "compile/figure_encoding.h"
#include "compile/postgis.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

static Encoding
computable(Form form, int32 modifier)
{
	return (Encoding){.form = form, .computable = true, .modifier = modifier};
}

static Encoding
carried(Form form, int32 modifier)
{
	return (Encoding){.form = form, .modifier = modifier};
}

static Encoding
numeric_encoding(int32 typmod)
{
	int scale = numeric_declared_scale(typmod);

	if (typmod < VARHDRSZ || scale > DECIMAL_DIGITS ||
		numeric_declared_digits(typmod) > DECIMAL_DIGITS)
		return carried(FORM_TEXT, 0);
	return computable(FORM_DECIMAL, Max(scale, 0));
}

static Encoding
other_encoding(Oid type, int32 typmod)
{
	Oid base = getBaseTypeAndTypmod(type, &typmod);
	int16 length;
	bool by_value;

	if (base != type)
		return encoding_of_column(base, typmod);
	if (type_is_enum(type))
		return computable(FORM_UINT4, 0);
	if (postgis_is_geometry(type) || postgis_is_geography(type))
		return carried(FORM_GEOMETRY, 0);
	get_typlenbyval(type, &length, &by_value);
	if (by_value)
		return carried(FORM_INT8, 0);
	return carried(length == -1 ? FORM_VARLENA : length == -2 ? FORM_CSTRING : FORM_FIXED, length);
}

Encoding
encoding_of_column(Oid type, int32 typmod)
{
	switch (type)
	{
		case BOOLOID:
			return computable(FORM_BOOL, 0);
		case INT2OID:
			return computable(FORM_INT2, 0);
		case INT4OID:
		case DATEOID:
			return computable(FORM_INT4, 0);
		case OIDOID:
			return computable(FORM_UINT4, 0);
		case INT8OID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return computable(FORM_INT8, 0);
		case FLOAT4OID:
			return computable(FORM_FLOAT4, 0);
		case FLOAT8OID:
			return computable(FORM_FLOAT8, 0);
		case NUMERICOID:
			return numeric_encoding(typmod);
		case TEXTOID:
		case VARCHAROID:
		case BYTEAOID:
			return computable(FORM_TEXT, 0);
		case BPCHAROID:
			/* Without a length, the spaces that comparison ignores could not be put back. */
			return typmod >= VARHDRSZ ? computable(FORM_PADDED, typmod - VARHDRSZ)
									  : carried(FORM_TEXT, 0);
		case NAMEOID:
			return computable(FORM_NAME, 0);
		case UUIDOID:
			return computable(FORM_FIXED, UUID_LEN);
		case POLYGONOID:
			return carried(FORM_POLYGON, 0);
		default:
			return other_encoding(type, typmod);
	}
}

Encoding
encoding_of_operand(Oid type, int32 typmod)
{
	return type == BPCHAROID ? computable(FORM_PADDED, 0) : encoding_of_column(type, typmod);
}

ValueKind
encoding_kind(Encoding encoding)
{
	if (encoding.form <= FORM_INT8)
		return VALUE_WORD;
	if (encoding.form <= FORM_FLOAT8)
		return VALUE_FLOAT;
	return encoding.form == FORM_DECIMAL ? VALUE_DECIMAL : VALUE_BYTES;
}

int
encoding_width(Encoding encoding)
{
	switch (encoding.form)
	{
		case FORM_BOOL:
			return sizeof(bool);
		case FORM_INT2:
			return sizeof(int16);
		case FORM_INT4:
			return sizeof(int32);
		case FORM_DECIMAL:
			return sizeof(Value);
		default:
			return sizeof(int64);
	}
}

static inline const struct varlena *
plain_varlena(Datum datum)
{
	struct varlena *varlena = (struct varlena *) DatumGetPointer(datum);

	if (unlikely(VARATT_IS_COMPRESSED(varlena) || VARATT_IS_EXTERNAL(varlena)))
		return pg_detoast_datum_packed(varlena);
	return varlena;
}

bool
encode_decimal(Encoding encoding, Datum datum, Wide *decimal)
{
	if (!encoding.is_key)
		return numeric_to_decimal(plain_varlena(datum), encoding.modifier, decimal);
	*decimal = numeric_to_key(plain_varlena(datum), encoding.modifier);
	return true;
}

const char *
encode_string(Encoding encoding, Datum datum, uint32 *size)
{
	const char *data = DatumGetPointer(datum);

	if (encoding.form == FORM_FIXED)
		*size = encoding.modifier;
	else if (encoding.form == FORM_NAME)
		*size = strnlen(data, NAMEDATALEN);
	else if (encoding.form == FORM_CSTRING)
		*size = strlen(data) + 1;
	else if (encoding.form == FORM_POLYGON)
		data = encode_polygon(plain_varlena(datum), size);
	else if (encoding.form == FORM_GEOMETRY)
		data = encode_geometry(plain_varlena(datum), size);
	else
	{
		const struct varlena *varlena = plain_varlena(datum);

		data = VARDATA_ANY(varlena);
		*size = VARSIZE_ANY_EXHDR(varlena);
		while (encoding.form == FORM_PADDED && *size > 0 && data[*size - 1] == ' ')
			(*size)--;
	}
	return data;
}

void
write_bytes(Bytes *bytes, const char *data, uint32 size)
{
	((uint64 *) bytes)[bytes_words(size) - 1] = 0;
	bytes->size = size;
	memcpy(bytes + 1, data, size);
	bytes_seal(bytes);
}

Datum
decode_reference(Encoding encoding, Value value)
{
	Bytes *bytes = (Bytes *) (uintptr_t) value.low;
	int spaces = 0;
	struct varlena *copy;

	switch (encoding.form)
	{
		case FORM_DECIMAL:
			return decimal_to_numeric(value_decimal(value), encoding.modifier);
		case FORM_POLYGON:
		case FORM_GEOMETRY:
		case FORM_FIXED:
		case FORM_CSTRING:
			return PointerGetDatum(bytes + 1);
		case FORM_NAME:
			return PointerGetDatum(memcpy(palloc0(NAMEDATALEN), bytes + 1, bytes->size));
		case FORM_TEXT:
			SET_VARSIZE(&bytes->size, VARHDRSZ + bytes->size);
			return PointerGetDatum(&bytes->size);
		case FORM_PADDED:
			spaces =
				encoding.modifier - pg_mbstrlen_with_len((char *) (bytes + 1), (int) bytes->size);
			spaces = Max(spaces, 0);
			break;
		default:
			break;
	}
	copy = palloc(VARHDRSZ + bytes->size + spaces);
	SET_VARSIZE(copy, VARHDRSZ + bytes->size + spaces);
	memcpy(VARDATA(copy), bytes + 1, bytes->size);
	memset(VARDATA(copy) + bytes->size, ' ', spaces);
	return PointerGetDatum(copy);
}
