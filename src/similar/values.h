/*
 * Turns the values of a similarity join into the words that the device compares.
 */
#ifndef GPUJOIN_VALUES_H
#define GPUJOIN_VALUES_H

#include "protocol/similar_messages.h"
#include "similar/elements.h"

typedef enum ValueForm
{
	FORM_TEXT,
	FORM_INT2_ARRAY,
	FORM_INT4_ARRAY,
	FORM_INT8_ARRAY,
	FORM_REAL_ARRAY,
	FORM_PGVECTOR,
	FORM_UNKNOWN
} ValueForm;

/* One serves both inputs. */
typedef struct Converter
{
	SimilarKind kind;
	int dimensions; /* of the first vector; 0 until then */
	Elements elements;
	bytea *words; /* with room for the largest value */
} Converter;

extern ValueForm value_form(Oid type);
/* Returns NULL if the two cannot be compared. */
extern Converter *converter_create(ValueForm left, ValueForm right);
/* Returns the words, which last until the next call, or NULL for a value that matches nothing. */
extern const bytea *convert_value(Converter *converter, ValueForm form, Datum value);

#endif
