/*
 * The kernel data store: the one columnar format of cached segments, streamed chunks, inner sides,
 * questions, answers and results.
 *
 * A packed column is its values, then its null map, its dictionary and its strings, each aligned to
 * KDS_ALIGNMENT. Values of fewer than 8 bytes count up from the column's minimum. A string is
 * stored as its offset in the heap or, with a dictionary, as a code that selects the offset.
 */
#ifndef GPUJOIN_KDS_H
#define GPUJOIN_KDS_H

#include "value.h"

#define KDS_ALIGNMENT 16
#define NO_ROW UINT32_MAX

/* Describes a packed column wherever it lies. */
typedef struct KdsHeader
{
	int64_t min; /* bounds on the stored words, saturated for wide decimals */
	int64_t max;
	uint64_t heap_size;
	uint32_t entry_count; /* of the dictionary, if there is one */
	uint8_t kind;
	uint8_t width; /* 0, 1, 2, 4, 8 or 16 bytes a value */
	bool has_nulls;
} KdsHeader;

/* A column at an address. */
typedef struct KdsColumn
{
	void *values;
	uint8_t *nulls;			 /* a byte a row, or NULL */
	const uint32_t *entries; /* the dictionary, or NULL */
	int64_t base;			 /* added to each stored value or dictionary entry */
	uint32_t width;
} KdsColumn;

INLINE uint64_t
kds_nulls_offset(const KdsHeader *header, uint64_t rows)
{
	return ROUND_UP(rows * header->width, KDS_ALIGNMENT);
}

INLINE uint64_t
kds_entries_offset(const KdsHeader *header, uint64_t rows)
{
	return kds_nulls_offset(header, rows) + (header->has_nulls ? ROUND_UP(rows, KDS_ALIGNMENT) : 0);
}

INLINE uint64_t
kds_heap_offset(const KdsHeader *header, uint64_t rows)
{
	return kds_entries_offset(header, rows) +
		   ROUND_UP((uint64_t) header->entry_count * sizeof(uint32_t), KDS_ALIGNMENT);
}

INLINE uint64_t
kds_size(const KdsHeader *header, uint64_t rows)
{
	return kds_heap_offset(header, rows) + ROUND_UP(header->heap_size, KDS_ALIGNMENT);
}

INLINE KdsColumn
kds_bind(const KdsHeader *header, uint64_t rows, char *address)
{
	KdsColumn column = {address, NULL, NULL, 0, header->width};

	if (header->has_nulls)
		column.nulls = (uint8_t *) address + kds_nulls_offset(header, rows);
	if (header->entry_count > 0)
		column.entries = (const uint32_t *) (address + kds_entries_offset(header, rows));
	if (header->heap_size > 0)
		column.base = (int64_t) (uintptr_t) (address + kds_heap_offset(header, rows));
	else if (header->width < 8)
		column.base = header->min;
	return column;
}

/* What is stored for a row, for a width of at most 8. */
INLINE uint64_t
kds_stored(const void *values, uint32_t width, size_t row)
{
	switch (width)
	{
		case 0:
			return 0;
		case 1:
			return READ_ONLY((const uint8_t *) values + row);
		case 2:
			return READ_ONLY((const uint16_t *) values + row);
		case 4:
			return READ_ONLY((const uint32_t *) values + row);
		default:
			return READ_ONLY((const uint64_t *) values + row);
	}
}

/* The same for any width; a wide decimal is saturated. */
INLINE uint64_t
kds_word(const void *values, uint32_t width, size_t row)
{
	if (width == sizeof(Value))
		return (uint64_t) decimal_saturate(((const Value *) values)[row]);
	return kds_stored(values, width, row);
}

INLINE void
kds_store(void *values, uint32_t width, size_t row, uint64_t stored)
{
	switch (width)
	{
		case 0:
			break;
		case 1:
			((uint8_t *) values)[row] = (uint8_t) stored;
			break;
		case 2:
			((uint16_t *) values)[row] = (uint16_t) stored;
			break;
		case 4:
			((uint32_t *) values)[row] = (uint32_t) stored;
			break;
		default:
			((uint64_t *) values)[row] = stored;
	}
}

INLINE bool
kds_is_null(const KdsColumn *column, uint32_t row)
{
	return column->nulls != NULL && column->nulls[row] != 0;
}

INLINE Value
kds_value(const KdsColumn *column, uint32_t row)
{
	uint64_t stored;

	if (column->width == sizeof(Value))
		return ((const Value *) column->values)[row];
	stored = kds_stored(column->values, column->width, row);
	if (column->entries != NULL)
		stored = column->entries[stored];
	return decimal_value((int64_t) ((uint64_t) column->base + stored));
}

/* Writes to a column that has a null map and no dictionary. */
INLINE void
kds_put(const KdsColumn *column, uint32_t row, Value value, bool is_null)
{
	column->nulls[row] = is_null;
	if (column->width == sizeof(Value))
		((Value *) column->values)[row] = value;
	else
		kds_store(column->values, column->width, row,
				  (uint64_t) value.low - (uint64_t) column->base);
}

#endif
