#include "postgres.h"

#include "feed/builder.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

/* Bounds a reader's memory. Half a dozen columns of a whole segment still fit. */
#define FULL_BYTES (24 << 20)
#define FIRST_ROWS 256
#define FIRST_HEAP_SIZE 4096
#define MOST_HEAP_SIZE ((uint64) UINT32_MAX)
#define MOST_ENTRIES 65535

/* Plain x86-64 cannot compare 64-bit integers in vectors. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

typedef struct DictionaryEntry
{
	uint32 offset; /* in the heap */
	uint32 hash;
	uint16 code;
	char status;
} DictionaryEntry;

typedef struct StagedColumn
{
	Encoding encoding;
	KdsHeader header;
	int64 *words; /* for strings, codes while there is a dictionary, else offsets */
	int64 *highs; /* of decimals */
	bool *nulls;  /* kept from the first NULL on */
	bool is_wide;
	char *heap;
	uint64 heap_capacity;
	struct dictionary_hash *dictionary;
	uint32 *entries;
	bool has_many_values;
} StagedColumn;

struct Builder
{
	MemoryContext memory;
	MemoryContext detoasted;
	uint32 rows;
	uint32 capacity;
	uint64 row_size;
	uint64 heap_size;
	Failure failure;
	int column_count;
	StagedColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static inline Bytes *
heap_string(const StagedColumn *column, uint64 offset)
{
	return (Bytes *) (column->heap + offset);
}

#define SH_PREFIX dictionary
#define SH_ELEMENT_TYPE DictionaryEntry
#define SH_KEY_TYPE uint32
#define SH_KEY offset
#define SH_HASH_KEY(table, key) (heap_string((table)->private_data, key)->hash)
#define SH_EQUAL(table, a, b) \
	bytes_equal(heap_string((table)->private_data, a), heap_string((table)->private_data, b))
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static void
empty_column(StagedColumn *column)
{
	column->header =
		(KdsHeader){.min = INT64_MAX, .max = INT64_MIN, .kind = encoding_kind(column->encoding)};
	column->is_wide = column->has_many_values = false;
	if (column->dictionary != NULL)
		dictionary_reset(column->dictionary);
}

Builder *
builder_create(const Encoding *encodings, int column_count)
{
	Builder *builder = palloc0(offsetof(Builder, columns) + column_count * sizeof(StagedColumn));

	builder->memory = CurrentMemoryContext;
	builder->detoasted =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin values", ALLOCSET_SMALL_SIZES);
	builder->column_count = column_count;
	for (int at = 0; at < column_count; at++)
	{
		builder->columns[at].encoding = encodings[at];
		builder->row_size += encodings[at].form == FORM_DECIMAL ? sizeof(Value) : sizeof(int64);
		empty_column(&builder->columns[at]);
	}
	return builder;
}

static void *
resized(const Builder *builder, void *array, size_t size)
{
	return array == NULL ? MemoryContextAllocHuge(builder->memory, size)
						 : repalloc_huge(array, size);
}

void
builder_reserve(Builder *builder, uint32 rows)
{
	if (builder->rows + rows <= builder->capacity)
		return;
	builder->capacity = pg_nextpower2_32(Max(builder->rows + rows, FIRST_ROWS));
	for (int at = 0; at < builder->column_count; at++)
	{
		StagedColumn *column = &builder->columns[at];

		column->words = resized(builder, column->words, builder->capacity * sizeof(int64));
		column->nulls = resized(builder, column->nulls, builder->capacity);
		if (column->encoding.form == FORM_DECIMAL)
			column->highs = resized(builder, column->highs, builder->capacity * sizeof(int64));
	}
}

static pg_attribute_always_inline void
append_words(StagedColumn *column, int form, int64 *words, const Datum *datums, const bool *nulls,
			 uint32 rows)
{
	int64 min = column->header.min;
	int64 max = column->header.max;

	for (uint32 row = 0; row < rows; row++)
	{
		words[row] = encode_word(form, datums[row]);
		if (nulls != NULL && nulls[row])
			continue;
		min = Min(min, words[row]);
		max = Max(max, words[row]);
	}
	column->header.min = min;
	column->header.max = max;
}

static void
append_decimal(Builder *builder, StagedColumn *column, uint32 row, Datum datum)
{
	Wide decimal;
	Value value;

	if (!encode_decimal(column->encoding, datum, &decimal))
		builder->failure = FAILURE_EXPRESSION;
	value = decimal_value(decimal);
	column->words[row] = value.low;
	column->highs[row] = value.high;
	column->is_wide |= !decimal_is_narrow(value);
	column->header.min = Min(column->header.min, decimal_saturate(value));
	column->header.max = Max(column->header.max, decimal_saturate(value));
}

static void
abandon_dictionary(StagedColumn *column, uint32 rows)
{
	for (uint32 row = 0; row < rows; row++)
		column->words[row] = column->entries[column->words[row]];
	column->header.entry_count = 0;
	column->has_many_values = true;
}

/* Gives the code of the string at an offset, and says whether it is new. */
static bool
enter_string(const Builder *builder, StagedColumn *column, uint32 offset, int64 *code)
{
	uint32 count = column->header.entry_count;
	DictionaryEntry *entry;
	bool found;

	if (column->dictionary == NULL)
		column->dictionary = dictionary_create(builder->memory, FIRST_ROWS, column);
	entry = dictionary_insert(column->dictionary, offset, &found);
	if (!found)
	{
		if ((count & (count - 1)) == 0)
			column->entries = resized(builder, column->entries, Max(2 * count, 1) * sizeof(uint32));
		entry->code = column->header.entry_count++;
		column->entries[entry->code] = offset;
	}
	*code = entry->code;
	return !found;
}

static void
append_string(Builder *builder, StagedColumn *column, uint32 row, Datum datum)
{
	uint32 size;
	const char *data = encode_string(column->encoding, datum, &size);
	uint64 offset = column->header.heap_size;
	uint64 end = offset + (uint64) bytes_words(size) * sizeof(uint64);

	column->words[row] = 0;
	if (end > MOST_HEAP_SIZE)
	{
		builder->failure = FAILURE_TOO_LARGE;
		return;
	}
	if (end > column->heap_capacity)
	{
		column->heap_capacity = pg_nextpower2_64(Max(end, FIRST_HEAP_SIZE));
		column->heap = resized(builder, column->heap, column->heap_capacity);
	}
	write_bytes(heap_string(column, offset), data, size);
	if (column->header.entry_count == MOST_ENTRIES)
		abandon_dictionary(column, row);
	if (column->has_many_values)
		column->words[row] = (int64) offset;
	else if (!enter_string(builder, column, offset, &column->words[row]))
		return;
	column->header.heap_size = end;
	builder->heap_size += end - offset;
}

static void
append_references(Builder *builder, StagedColumn *column, const Datum *datums, const bool *nulls,
				  uint32 rows)
{
	MemoryContext caller = MemoryContextSwitchTo(builder->detoasted);

	for (uint32 at = 0; at < rows; at++)
	{
		if (nulls != NULL && nulls[at])
			column->words[builder->rows + at] = 0;
		else if (column->encoding.form == FORM_DECIMAL)
			append_decimal(builder, column, builder->rows + at, datums[at]);
		else
			append_string(builder, column, builder->rows + at, datums[at]);
		if (!builder->detoasted->isReset)
			MemoryContextReset(builder->detoasted);
	}
	MemoryContextSwitchTo(caller);
}

VECTORISED void
builder_append(Builder *builder, int index, const Datum *datums, const bool *nulls, uint32 rows)
{
	StagedColumn *column = &builder->columns[index];
	int64 *words = column->words + builder->rows;
	int form = column->encoding.form;

	if (nulls != NULL && memchr(nulls, true, rows) == NULL)
		nulls = NULL;
	if (nulls != NULL && !column->header.has_nulls)
		memset(column->nulls, false, builder->rows);
	column->header.has_nulls |= nulls != NULL;
	if (nulls != NULL)
		memcpy(column->nulls + builder->rows, nulls, rows);
	else if (column->header.has_nulls)
		memset(column->nulls + builder->rows, false, rows);

	if (form >= FORM_DECIMAL)
		append_references(builder, column, datums, nulls, rows);
	else if (form == FORM_INT4 && nulls == NULL)
		append_words(column, FORM_INT4, words, datums, NULL, rows);
	else if (form == FORM_INT8 && nulls == NULL)
		append_words(column, FORM_INT8, words, datums, NULL, rows);
	else
		append_words(column, form, words, datums, nulls, rows);
}

void
builder_advance(Builder *builder, uint32 rows)
{
	builder->rows += rows;
}

uint32
builder_rows(const Builder *builder)
{
	return builder->rows;
}

bool
builder_is_full(const Builder *builder)
{
	return builder->rows * builder->row_size + builder->heap_size >= FULL_BYTES;
}

bool
builder_has_strings(const Builder *builder)
{
	return builder->heap_size > 0;
}

static void
choose_width(StagedColumn *column)
{
	KdsHeader *header = &column->header;
	uint64 span;

	if (header->min > header->max)
		header->min = header->max = 0;
	if (header->kind == VALUE_BYTES)
		header->max =
			(int64) (header->entry_count > 0 ? header->entry_count - 1 : header->heap_size);
	span = (uint64) header->max - (uint64) header->min;
	header->width = column->is_wide ? sizeof(Value)
					: span == 0		? 0
									: pg_nextpower2_32(pg_leftmost_one_pos64(span) / 8 + 1);
}

static pg_attribute_always_inline void
pack_words(void *restrict values, uint32 width, const int64 *restrict words, int64 base,
		   uint32 rows)
{
	for (uint32 row = 0; row < rows; row++)
		kds_store(values, width, row, (uint64) words[row] - (uint64) base);
}

VECTORISED static void
pack_column(const StagedColumn *column, uint32 rows, char *address)
{
	const KdsHeader *header = &column->header;

	if (header->width == 1)
		pack_words(address, 1, column->words, header->min, rows);
	else if (header->width == 2)
		pack_words(address, 2, column->words, header->min, rows);
	else if (header->width == 4)
		pack_words(address, 4, column->words, header->min, rows);
	else if (header->width == 8)
		pack_words(address, 8, column->words, 0, rows);
	for (uint32 row = 0; column->is_wide && row < rows; row++)
		((Value *) address)[row] = (Value){column->words[row], column->highs[row]};

	if (header->has_nulls)
		memcpy(address + kds_nulls_offset(header, rows), column->nulls, rows);
	if (header->entry_count > 0)
		memcpy(address + kds_entries_offset(header, rows), column->entries,
			   header->entry_count * sizeof(uint32));
	if (header->heap_size > 0)
		memcpy(address + kds_heap_offset(header, rows), column->heap, header->heap_size);
}

uint64
builder_pack(Builder *builder, Connection *connection, uint64 piece_size)
{
	uint64 offset = chunk_head_size(builder->column_count);
	uint64 size = offset + piece_size;
	ChunkHead *chunk;

	if (builder->failure != FAILURE_NONE)
		connection_fail(connection, builder->failure);
	for (int at = 0; at < builder->column_count; at++)
	{
		choose_width(&builder->columns[at]);
		size += kds_size(&builder->columns[at].header, builder->rows);
	}
	chunk = (ChunkHead *) connection_reserve(connection, size);
	if (chunk != NULL)
		*chunk = (ChunkHead){
			.rows = builder->rows, .column_count = builder->column_count, .piece_size = piece_size};
	for (int at = 0; at < builder->column_count; at++)
	{
		StagedColumn *column = &builder->columns[at];

		if (chunk != NULL)
		{
			chunk_headers(chunk)[at] = column->header;
			pack_column(column, builder->rows, (char *) chunk + offset);
			offset += kds_size(&column->header, builder->rows);
		}
		empty_column(column);
	}
	builder->rows = 0;
	builder->heap_size = 0;
	return chunk != NULL ? size : 0;
}
