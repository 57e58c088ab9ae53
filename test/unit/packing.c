#include "packing.h"

#include "service/support.h"

uint64_t
message_append(Message *message, const void *data, uint64_t size)
{
	uint64_t offset = message->size;

	message->size += size;
	if (message->data == NULL || message->size > next_power_of_two(offset))
	{
		char *larger = scratch_allocate(next_power_of_two(message->size), 1);

		if (message->data != NULL)
			memcpy(larger, message->data, offset);
		message->data = larger;
	}
	if (data != NULL)
		memcpy(message->data + offset, data, size);
	return offset;
}

void
message_align(Message *message)
{
	message_append(message, NULL, ROUND_UP(message->size, KDS_ALIGNMENT) - message->size);
}

uint64_t
message_append_text(Message *message, const char *text)
{
	uint32_t size = strlen(text);
	uint64_t offset = message_append(message, NULL, bytes_words(size) * sizeof(uint64_t));
	Bytes *bytes = (Bytes *) (message->data + offset);

	bytes->size = size;
	memcpy(bytes + 1, text, bytes->size);
	bytes_seal(bytes);
	return offset;
}

static uint8_t
width_for(uint64_t greatest)
{
	return greatest == 0			? 0
		   : greatest <= UINT8_MAX	? 1
		   : greatest <= UINT16_MAX ? 2
		   : greatest <= UINT32_MAX ? 4
									: 8;
}

static void
choose_number_width(const Cell *cells, uint32_t count, KdsHeader *header)
{
	bool is_wide = false;

	header->min = INT64_MAX;
	header->max = INT64_MIN;
	for (uint32_t row = 0; row < count; row++)
		if (!cells[row].is_null)
		{
			Value value = decimal_value(cells[row].number);

			is_wide |= !decimal_is_narrow(value);
			header->min = LESSER(header->min, decimal_saturate(value));
			header->max = GREATER(header->max, decimal_saturate(value));
		}
	if (header->min > header->max)
		header->min = header->max = 0;
	header->width = is_wide ? sizeof(Value) : width_for((uint64_t) header->max - header->min);
}

/* Replaces the strings by dictionary codes, unless there are too many different ones. */
static bool
encode_with_dictionary(Cell *cells, uint32_t count, KdsHeader *header, Message *entries,
					   Message *heap)
{
	const char *texts[MOST_ENTRIES];
	uint32_t found = 0;

	for (uint32_t row = 0; row < count; row++)
	{
		uint32_t code = 0;

		if (cells[row].is_null)
			continue;
		while (code < found && strcmp(texts[code], cells[row].text) != 0)
			code++;
		if (code == MOST_ENTRIES)
			return false;
		if (code == found)
			texts[found++] = cells[row].text;
		cells[row].number = code;
	}
	for (uint32_t code = 0; code < found; code++)
		message_append(entries, &(uint32_t){message_append_text(heap, texts[code])},
					   sizeof(uint32_t));
	header->entry_count = found;
	header->width = found > 1;
	return true;
}

static KdsHeader
pack_column(Message *chunk, Cell *cells, uint32_t count, int kind)
{
	KdsHeader header = {.kind = kind};
	Message entries = {0};
	Message heap = {0};
	uint64_t offset;

	if (kind != VALUE_BYTES)
		choose_number_width(cells, count, &header);
	else if (!encode_with_dictionary(cells, count, &header, &entries, &heap))
	{
		for (uint32_t row = 0; row < count; row++)
			cells[row].number =
				cells[row].is_null ? 0 : message_append_text(&heap, cells[row].text);
		header.width = width_for(heap.size);
	}
	header.heap_size = heap.size;

	offset = message_append(chunk, NULL, kds_nulls_offset(&header, count));
	for (uint32_t row = 0; row < count; row++)
		if (cells[row].is_null)
			header.has_nulls = true;
		else if (header.width == sizeof(Value))
			((Value *) (chunk->data + offset))[row] = decimal_value(cells[row].number);
		else
			kds_store(chunk->data + offset, header.width, row,
					  (uint64_t) (cells[row].number - (header.width < 8 ? header.min : 0)));
	for (uint32_t row = 0; header.has_nulls && row < count; row++)
		message_append(chunk, &cells[row].is_null, 1);
	message_align(chunk);
	message_append(chunk, entries.data, entries.size);
	message_align(chunk);
	message_append(chunk, heap.data, heap.size);
	message_align(chunk);
	return header;
}

Message
pack_rows(const Rows *rows, uint32_t first, uint32_t end)
{
	ChunkHead head = {.rows = end - first, .column_count = rows->width};
	Cell *cells = scratch_allocate(head.rows, sizeof(Cell));
	Message chunk = {0};

	message_append(&chunk, NULL, chunk_head_size(rows->width));
	*(ChunkHead *) chunk.data = head;
	for (uint32_t column = 0; column < rows->width; column++)
	{
		KdsHeader header;

		for (uint32_t row = 0; row < head.rows; row++)
			cells[row] = row_at(rows, first + row)[column];
		header = pack_column(&chunk, cells, head.rows, rows->kinds[column]);
		chunk_headers((ChunkHead *) chunk.data)[column] = header;
	}
	return chunk;
}

Rows *
rows_like_chunk(const ChunkHead *chunk)
{
	char kinds[MOST_COLUMNS + 1] = {0};

	CHECK(chunk->column_count <= MOST_COLUMNS);
	for (uint32_t column = 0; column < chunk->column_count; column++)
		kinds[column] = kind_letter(chunk_headers(chunk)[column].kind);
	return rows_new(kinds);
}

static Cell
unpack_cell(const ChunkHead *chunk, const char *heap, const KdsColumn *column, int kind,
			uint32_t row)
{
	Value value = kds_value(column, row);
	const Bytes *bytes;

	if (kds_is_null(column, row))
		return NULL_CELL;
	if (kind != VALUE_BYTES)
		return NUMBER(value_decimal(value));
	CHECK((uint64_t) value.low + sizeof(Bytes) <= chunk->shared_heap_size);
	bytes = (const Bytes *) (heap + value.low);
	CHECK(value.low + sizeof(Bytes) + bytes->size <= chunk->shared_heap_size);
	return TEXT(memcpy(scratch_allocate(bytes->size + 1, 1), bytes_data(bytes), bytes->size));
}

void
unpack_rows(const ChunkHead *chunk, Rows *rows)
{
	char *packed = (char *) chunk + chunk_head_size(chunk->column_count);
	KdsColumn columns[MOST_COLUMNS];
	Cell cells[MOST_COLUMNS];

	CHECK_EQUAL(chunk->column_count, rows->width);
	for (uint32_t column = 0; column < chunk->column_count; column++)
	{
		columns[column] = kds_bind(&chunk_headers(chunk)[column], chunk->rows, packed);
		packed += kds_size(&chunk_headers(chunk)[column], chunk->rows);
	}
	for (uint32_t row = 0; row < chunk->rows; row++)
	{
		for (uint32_t column = 0; column < chunk->column_count; column++)
			cells[column] = unpack_cell(chunk, packed, &columns[column], rows->kinds[column], row);
		rows_add(rows, cells);
	}
}
