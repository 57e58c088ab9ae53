#include "compat.h"

#include "similar/values.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "extension_objects.h"
#include "similar/trigrams.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

/* How pgvector stores its type `vector`. */
typedef struct StoredVector
{
	int32 header;
	int16 dimensions;
	int16 reserved;
	float4 parts[FLEXIBLE_ARRAY_MEMBER];
} StoredVector;

static bool
is_pgvector(Oid type)
{
	return type_is_named(type, "vector") && belongs_to_extension(TypeRelationId, type, "vector");
}

ValueForm
value_form(Oid type)
{
	switch (type = getBaseType(type))
	{
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return FORM_TEXT;
		case INT2ARRAYOID:
			return FORM_INT2_ARRAY;
		case INT4ARRAYOID:
			return FORM_INT4_ARRAY;
		case INT8ARRAYOID:
			return FORM_INT8_ARRAY;
		case FLOAT4ARRAYOID:
			return FORM_REAL_ARRAY;
		default:
			return is_pgvector(type) ? FORM_PGVECTOR : FORM_UNKNOWN;
	}
}

static bool
is_vector(ValueForm form)
{
	return form == FORM_REAL_ARRAY || form == FORM_PGVECTOR;
}

Converter *
converter_create(ValueForm left, ValueForm right)
{
	Converter *converter;

	if (is_vector(left) != is_vector(right) || (left == FORM_TEXT) != (right == FORM_TEXT))
		return NULL;
	converter = palloc(sizeof(Converter));
	*converter = (Converter){.kind = SIMILAR_SETS, .elements = elements_create()};
	if (is_vector(left))
		converter->kind = SIMILAR_VECTORS;
	else if (left == FORM_INT8_ARRAY || right == FORM_INT8_ARRAY)
		converter->kind = SIMILAR_WIDE_SETS;
	return converter;
}

static bytea *
allocate_words(uint32 count)
{
	Size size = VARHDRSZ + count * sizeof(uint32);
	bytea *words = palloc0(size);

	SET_VARSIZE(words, size);
	return words;
}

static bytea *
finish_set(Converter *converter)
{
	Elements *elements = &converter->elements;
	bool is_wide = converter->kind == SIMILAR_WIDE_SETS;
	bytea *words;

	if (elements->count == 0)
		return NULL;
	/* Narrow elements must ascend as words. */
	for (uint32 at = 0; !is_wide && at < elements->count; at++)
		elements->values[at] = (uint32) elements->values[at];
	elements_settle(elements);
	words = allocate_words(elements->count * (is_wide ? 2 : 1));
	if (is_wide)
		memcpy(VARDATA(words), elements->values, elements->count * sizeof(uint64));
	else
		for (uint32 at = 0; at < elements->count; at++)
			((uint32 *) VARDATA(words))[at] = (uint32) elements->values[at];
	elements->count = 0;
	return words;
}

static void
check_dimensions(Converter *converter, int dimensions)
{
	if (dimensions > MOST_DIMENSIONS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a vector cannot have more than %d dimensions", MOST_DIMENSIONS));
	if (converter->dimensions != 0 && converter->dimensions != dimensions)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot compare vectors of %d and %d dimensions", converter->dimensions,
					   dimensions));
	converter->dimensions = dimensions;
}

/* Scaling to length 1 here makes a cosine a dot product, which cannot overflow. */
static bytea *
convert_vector(Converter *converter, const float4 *parts, int dimensions)
{
	double squares = 0;
	double scale;
	bytea *words;

	if (dimensions == 0)
		return NULL;
	check_dimensions(converter, dimensions);
	for (int at = 0; at < dimensions; at++)
		squares += (double) parts[at] * parts[at];
	if (!isfinite(squares))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a vector cannot contain %s", isnan(squares) ? "NaN" : "infinity"));
	if (squares == 0)
		return NULL;
	scale = 1 / sqrt(squares);
	words = allocate_words(ROUND_UP(dimensions, VECTOR_STEP));
	/* Adding zero turns -0 into 0, so that equal vectors have equal words. */
	for (int at = 0; at < dimensions; at++)
		((float4 *) VARDATA(words))[at] = (float4) (parts[at] * scale) + 0.0f;
	return words;
}

static bytea *
convert_array(Converter *converter, ValueForm form, ArrayType *array)
{
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	const void *data = ARR_DATA_PTR(array);

	if (ARR_NDIM(array) > 1)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("cannot compare a multidimensional array"));
	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("cannot compare an array that contains NULL"));
	if (form == FORM_REAL_ARRAY)
		return convert_vector(converter, data, count);
	for (int at = 0; at < count; at++)
		elements_add(&converter->elements, form == FORM_INT2_ARRAY	 ? ((const int16 *) data)[at]
										   : form == FORM_INT4_ARRAY ? ((const int32 *) data)[at]
																	 : ((const int64 *) data)[at]);
	return finish_set(converter);
}

bytea *
convert_value(Converter *converter, ValueForm form, Datum value)
{
	if (form == FORM_TEXT)
	{
		const text *string = DatumGetTextPP(value);

		trigrams_add(&converter->elements, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
		return finish_set(converter);
	}
	if (form == FORM_PGVECTOR)
	{
		const StoredVector *vector = (const StoredVector *) PG_DETOAST_DATUM(value);

		return convert_vector(converter, vector->parts, vector->dimensions);
	}
	return convert_array(converter, form, DatumGetArrayTypeP(value));
}
