#include "compat.h"

#include "similar/values.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "extension_objects.h"
#include "parser/parse_coerce.h"
#include "similar/trigrams.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#define PARTIAL_SUMS 8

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

static ValueForm
array_form(Oid element_type)
{
	switch (getBaseType(element_type))
	{
		case INT2OID:
			return FORM_INT2_ARRAY;
		case INT4OID:
			return FORM_INT4_ARRAY;
		case INT8OID:
			return FORM_INT8_ARRAY;
		case FLOAT4OID:
			return FORM_REAL_ARRAY;
		default:
			return FORM_UNKNOWN;
	}
}

ValueForm
value_form(Oid type)
{
	type = getBaseType(type);
	/* That takes in varchar and citext. */
	if (type == BPCHAROID || IsBinaryCoercible(type, TEXTOID))
		return FORM_TEXT;
	if (type_is_array(type))
		return array_form(get_element_type(type));
	return is_pgvector(type) ? FORM_PGVECTOR : FORM_UNKNOWN;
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
	*converter = (Converter){.kind = SIMILAR_SETS,
							 .elements = elements_create(),
							 .words = palloc(VARHDRSZ + MOST_SET_SIZE * sizeof(uint64))};
	if (is_vector(left))
		converter->kind = SIMILAR_VECTORS;
	else if (left == FORM_INT8_ARRAY || right == FORM_INT8_ARRAY)
		converter->kind = SIMILAR_WIDE_SETS;
	return converter;
}

static const bytea *
finish_words(Converter *converter, uint32 count)
{
	SET_VARSIZE(converter->words, VARHDRSZ + count * sizeof(uint32));
	return count > 0 ? converter->words : NULL;
}

static const bytea *
finish_set(Converter *converter)
{
	return finish_words(converter,
						elements_take(&converter->elements, converter->kind == SIMILAR_WIDE_SETS,
									  (uint32 *) VARDATA(converter->words)));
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

/* With several sums, no addition waits for the one before. */
static double
sum_squares(const float4 *parts, int count)
{
	double sums[PARTIAL_SUMS] = {0};
	double total = 0;

	for (; count >= PARTIAL_SUMS; count -= PARTIAL_SUMS, parts += PARTIAL_SUMS)
		for (int at = 0; at < PARTIAL_SUMS; at++)
			sums[at] += (double) parts[at] * parts[at];
	for (int at = 0; at < count; at++)
		total += (double) parts[at] * parts[at];
	for (int at = 0; at < PARTIAL_SUMS; at++)
		total += sums[at];
	return total;
}

/* Scaling to length 1 here makes a cosine a dot product, which cannot overflow. */
static const bytea *
convert_vector(Converter *converter, const float4 *parts, int dimensions)
{
	float4 *scaled = (float4 *) VARDATA(converter->words);
	double squares;
	double scale;

	if (dimensions == 0)
		return NULL;
	check_dimensions(converter, dimensions);
	squares = sum_squares(parts, dimensions);
	if (!isfinite(squares))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a vector cannot contain %s", isnan(squares) ? "NaN" : "infinity"));
	if (squares == 0)
		return NULL;
	scale = 1 / sqrt(squares);
	/* Adding zero turns -0 into 0, so that equal vectors have equal words. */
	for (int at = 0; at < dimensions; at++)
		scaled[at] = (float4) (parts[at] * scale) + 0.0f;
	memset(scaled + dimensions, 0, VECTOR_STEP * sizeof(float4));
	return finish_words(converter, ROUND_UP(dimensions, VECTOR_STEP));
}

static const bytea *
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

const bytea *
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
