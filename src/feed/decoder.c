#include "compat.h"

#include "feed/decoder.h"

#include "catalog/pg_type.h"
#include "compile/chain.h"

#define NOT_WANTED (-1)

typedef struct Field
{
	int16 length;
	uint8 alignment;
	bool by_value;
	int column;
	Datum missing; /* for tuples older than the attribute */
	bool missing_is_null;
} Field;

struct Decoder
{
	Field *fields; /* up to the last that is wanted */
	int field_count;
	Encoding *encodings;
	int column_count;
	int presence_column;
};

/*
 * Tuple i has its next attribute at or after cursors[i] + offset. While attributes have a fixed
 * length and no NULLs, only the offset moves, so skipping them costs nothing for each tuple.
 */
typedef struct Walk
{
	const HeapTupleHeader *tuples;
	int count;
	size_t offset;
	int alignment; /* that all the cursors are known to have */
	const char *cursors[MaxHeapTuplesPerPage];
	Datum datums[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} Walk;

Decoder *
decoder_create(TupleDesc row_type, const AttrNumber *attributes, int count)
{
	Decoder *decoder = palloc(sizeof(Decoder));

	*decoder = (Decoder){.encodings = palloc(count * sizeof(Encoding)),
						 .column_count = count,
						 .presence_column = NOT_WANTED};
	for (int column = 0; column < count; column++)
		decoder->field_count = Max(decoder->field_count, attributes[column]);
	decoder->fields = palloc(decoder->field_count * sizeof(Field));
	for (int at = 0; at < decoder->field_count; at++)
	{
		Form_pg_attribute attribute = TupleDescAttr(row_type, at);
		Field *field = &decoder->fields[at];

		*field = (Field){attribute->attlen, att_align_nominal(1, attribute->attalign),
						 attribute->attbyval, NOT_WANTED};
		field->missing = getmissingattr(row_type, at + 1, &field->missing_is_null);
	}
	for (int column = 0; column < count; column++)
		if (attributes[column] == PRESENCE_ATTRIBUTE)
		{
			decoder->presence_column = column;
			decoder->encodings[column] = encoding_of_column(BOOLOID, -1);
		}
		else
		{
			Form_pg_attribute attribute = TupleDescAttr(row_type, attributes[column] - 1);

			decoder->fields[attributes[column] - 1].column = column;
			decoder->encodings[column] =
				encoding_of_column(attribute->atttypid, attribute->atttypmod);
		}
	return decoder;
}

Builder *
decoder_create_builder(const Decoder *decoder)
{
	return builder_create(decoder->encodings, decoder->column_count);
}

/* Returns how many attributes every tuple has, and clears the bit of each that some has as NULL. */
static int
start_walk(Walk *walk, int field_count, bits8 *always_present)
{
	int common = field_count;

	memset(always_present, 0xff, BITMAPLEN(field_count));
	for (int i = 0; i < walk->count; i++)
	{
		HeapTupleHeader tuple = walk->tuples[i];

		walk->cursors[i] = (const char *) tuple + tuple->t_hoff;
		common = Min(common, (int) HeapTupleHeaderGetNatts(tuple));
		if (tuple->t_infomask & HEAP_HASNULL)
			for (int byte = 0; byte < BITMAPLEN(common); byte++)
				always_present[byte] &= tuple->t_bits[byte];
	}
	walk->offset = 0;
	walk->alignment = MAXIMUM_ALIGNOF;
	return common;
}

static pg_attribute_always_inline void
fetch_all(Walk *walk, bool by_value, int length)
{
	size_t offset = walk->offset;

	for (int i = 0, count = walk->count; i < count; i++)
		walk->datums[i] = fetch_att(walk->cursors[i] + offset, by_value, length);
}

static void
step_together(Walk *walk, const Field *field)
{
	if (field->alignment > walk->alignment)
	{
		for (int i = 0; i < walk->count; i++)
			walk->cursors[i] =
				(const char *) TYPEALIGN(field->alignment, walk->cursors[i] + walk->offset);
		walk->offset = 0;
		walk->alignment = field->alignment;
	}
	walk->offset = TYPEALIGN(field->alignment, walk->offset);
	if (field->column != NOT_WANTED)
	{
		if (field->by_value && field->length == sizeof(int32))
			fetch_all(walk, true, sizeof(int32));
		else
			fetch_all(walk, field->by_value, field->length);
	}
	walk->offset += field->length;
}

static pg_attribute_always_inline void
step_apart(Walk *walk, const Field *field, int length, int at, bool has_gaps)
{
	size_t offset = walk->offset;
	int alignment = field->alignment;

	for (int i = 0, count = walk->count; i < count; i++)
	{
		HeapTupleHeader tuple = walk->tuples[i];
		const char *cursor = walk->cursors[i] + offset;
		bool is_missing = has_gaps && at >= (int) HeapTupleHeaderGetNatts(tuple);

		if (is_missing ||
			(has_gaps && (tuple->t_infomask & HEAP_HASNULL) && att_isnull(at, tuple->t_bits)))
		{
			walk->datums[i] = field->missing;
			walk->nulls[i] = !is_missing || field->missing_is_null;
		}
		else
		{
			/* Padding is zeros, so anything else starts a varlena that needs no alignment. */
			if (length != -1 || !VARATT_NOT_PAD_BYTE(cursor))
				cursor = (const char *) TYPEALIGN(alignment, cursor);
			walk->datums[i] = fetch_att(cursor, length > 0 && field->by_value, length);
			walk->nulls[i] = false;
			cursor = att_addlength_pointer(cursor, length, cursor);
		}
		walk->cursors[i] = cursor;
	}
	walk->offset = 0;
	walk->alignment = 1;
}

void
decoder_run(const Decoder *decoder, const HeapTupleHeader *tuples, int count, Builder *builder)
{
	Walk walk;
	bits8 always_present[HEAP_NATTS_MASK / BITS_PER_BYTE + 1];
	int common;

	if (count == 0)
		return;
	walk.tuples = tuples;
	walk.count = count;
	builder_reserve(builder, count);
	common = start_walk(&walk, decoder->field_count, always_present);
	for (int at = 0; at < decoder->field_count; at++)
	{
		const Field *field = &decoder->fields[at];
		bool has_gaps = at >= common || att_isnull(at, always_present);

		if (!has_gaps && field->length > 0)
			step_together(&walk, field);
		else if (!has_gaps && field->length == -1)
			step_apart(&walk, field, -1, at, false);
		else
			step_apart(&walk, field, field->length, at, true);
		if (field->column != NOT_WANTED)
			builder_append(builder, field->column, walk.datums, has_gaps ? walk.nulls : NULL,
						   count);
	}
	if (decoder->presence_column != NOT_WANTED)
	{
		for (int i = 0; i < count; i++)
			walk.datums[i] = BoolGetDatum(true);
		builder_append(builder, decoder->presence_column, walk.datums, NULL, count);
	}
	builder_advance(builder, count);
}
