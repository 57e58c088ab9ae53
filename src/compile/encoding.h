/*
 * How values of each SQL type travel to the device and back.
 */
#ifndef GPUJOIN_ENCODING_H
#define GPUJOIN_ENCODING_H

#include "value.h"

typedef enum Form
{
	FORM_BOOL,
	FORM_INT2,
	FORM_INT4,
	FORM_UINT4,
	FORM_INT8, /* also the whole Datum of any other type passed by value */
	FORM_FLOAT4,
	FORM_FLOAT8,
	FORM_DECIMAL,
	FORM_TEXT,	  /* a varlena's contents */
	FORM_PADDED,  /* char(n), without its trailing spaces */
	FORM_VARLENA, /* as FORM_TEXT, for a type that needs more alignment */
	FORM_POLYGON, /* these two as cuda/figure.h says */
	FORM_GEOMETRY,
	FORM_FIXED,
	FORM_NAME, /* without the zeros that fill it */
	FORM_CSTRING
} Form;

typedef struct Encoding
{
	uint8 form;
	bool computable; /* otherwise the device only carries it */
	bool is_key;	 /* a decimal that is only tested for equality, so any numeric has one */
	int32 modifier;	 /* a decimal's scale, char(n)'s length, or a fixed size */
} Encoding;

/* The encoding that gives a column's values back unchanged. */
extern Encoding encoding_of_column(Oid type, int32 typmod);
/* As an operand, char needs no length. A numeric with no scale is still not computable. */
extern Encoding encoding_of_operand(Oid type, int32 typmod);

/* Whether a value travels as just the contents of its varlena. */
static inline bool
encoding_is_contents(Encoding encoding)
{
	return encoding.form == FORM_TEXT || encoding.form == FORM_VARLENA;
}

extern ValueKind encoding_kind(Encoding encoding);
/* The bytes that hold any value in a store. */
extern int encoding_width(Encoding encoding);

static inline int64
encode_word(int form, Datum datum)
{
	switch (form)
	{
		case FORM_BOOL:
			return DatumGetBool(datum);
		case FORM_INT2:
			return DatumGetInt16(datum);
		case FORM_INT4:
			return DatumGetInt32(datum);
		case FORM_UINT4:
			return DatumGetUInt32(datum);
		case FORM_FLOAT4:
			return float_bits(DatumGetFloat4(datum));
		default:
			return (int64) datum;
	}
}

/* Both may detoast into the current memory context. */
extern bool encode_decimal(Encoding encoding, Datum datum, Wide *decimal);
extern const char *encode_string(Encoding encoding, Datum datum, uint32 *size);
/* Writes a Bytes, which takes bytes_words(size) words. */
extern void write_bytes(Bytes *bytes, const char *data, uint32 size);

/* A text result points into its Bytes and overwrites the head, so each is decoded only once. */
extern Datum decode_reference(Encoding encoding, Value value);

static inline Datum
decode_value(Encoding encoding, Value value)
{
	if (encoding.form == FORM_FLOAT4)
		return Float4GetDatum((float) bits_float(value.low));
	return encoding.form < FORM_DECIMAL ? (Datum) value.low : decode_reference(encoding, value);
}

#endif
