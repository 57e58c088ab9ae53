#include "service/chunk.h"

#include "service/spec_check.h"

#include "service/support.h"

bool
chunk_is_whole(const ChunkHead *chunk, uint64_t size)
{
	if (size < sizeof(ChunkHead) || chunk->column_count > UINT16_MAX ||
		size < chunk_head_size(chunk->column_count) || chunk->piece_size > size)
		return false;
	for (uint32_t column = 0; column < chunk->column_count; column++)
	{
		const KdsHeader *header = &chunk_headers(chunk)[column];

		if (header->heap_size > size || header->width > sizeof(Value) ||
			!flag_is_whole(&header->has_nulls) || (header->width & (header->width - 1)) != 0)
			return false;
	}
	return chunk_columns_end(chunk) + chunk->piece_size == size;
}

bool
chunk_upload(Stream *stream, const ChunkHead *chunk, Column **columns)
{
	const char *packed = (const char *) chunk + chunk_head_size(chunk->column_count);
	uint32_t done = 0;

	for (; done < chunk->column_count; done++)
	{
		const KdsHeader *header = &chunk_headers(chunk)[done];
		uint64_t size = kds_size(header, chunk->rows);
		char *address = device_allocate(stream, size);

		if (address == NULL)
			break;
		device.copy(stream, address, packed, size);
		packed += size;
		columns[done] = host_allocate(1, sizeof(Column));
		*columns[done] = (Column){
			1, size, *header, kds_bind(header, chunk->rows, address), stream->device, false};
	}
	/* Other streams will read the columns. */
	device.wait(stream);
	if (done == chunk->column_count)
		return true;
	while (done > 0)
		column_release(stream, columns[--done]);
	return false;
}

KdsColumn *
chunk_bind(const ChunkHead *chunk, char *address)
{
	KdsColumn *columns = host_allocate(chunk->column_count, sizeof(KdsColumn));

	for (uint32_t column = 0; column < chunk->column_count; column++)
		columns[column] = chunk_column(chunk, column, address);
	return columns;
}

Column *
column_retain(Column *column)
{
	__atomic_fetch_add(&column->references, 1, __ATOMIC_RELAXED);
	return column;
}

void
column_release(Stream *stream, Column *column)
{
	if (__atomic_sub_fetch(&column->references, 1, __ATOMIC_ACQ_REL) > 0)
		return;
	device_release(stream_for_release(stream, column->device), column->data.values, column->size);
	free(column);
}

void
input_add_chunk(Input *input, Column *const *columns, uint32_t count)
{
	for (uint32_t column = 0; column < count; column++)
		APPEND(input->columns, input->column_count, column_retain(columns[column]));
	input->chunk_count++;
}

void
input_add_range(Input *input, uint32_t first_row, uint32_t end_row)
{
	SourceRange range = {input->chunk_count - 1, first_row, end_row, 0};

	if (first_row == end_row)
		return;
	if (input->range_count > 0)
	{
		SourceRange *last = &input->ranges[input->range_count - 1];

		if (last->chunk == range.chunk && last->end_row == first_row)
		{
			last->end_row = end_row;
			return;
		}
	}
	APPEND(input->ranges, input->range_count, range);
}

void
input_append(Input *input, const Input *more)
{
	uint32_t width = more->column_count / GREATER(more->chunk_count, 1);

	input->transient |= more->transient;
	for (uint32_t at = 0; at < more->range_count; at++)
	{
		const SourceRange *range = &more->ranges[at];

		if (at == 0 || range->chunk != range[-1].chunk)
			input_add_chunk(input, more->columns + (size_t) range->chunk * width, width);
		input_add_range(input, range->first_row, range->end_row);
	}
}

Input
input_take_device(Input *input, uint32_t ordinal)
{
	Input parts[2] = {{.transient = input->transient}, {.transient = input->transient}};
	uint32_t width = input->column_count / GREATER(input->chunk_count, 1);
	uint32_t range = 0;

	for (uint32_t chunk = 0; chunk < input->chunk_count; chunk++)
	{
		size_t first = (size_t) chunk * width;
		Input *part = &parts[(width > 0 ? input->columns[first]->device : 0) == ordinal];

		for (uint32_t column = 0; column < width; column++)
			APPEND(part->columns, part->column_count, input->columns[first + column]);
		part->chunk_count++;
		for (; range < input->range_count && input->ranges[range].chunk == chunk; range++)
			input_add_range(part, input->ranges[range].first_row, input->ranges[range].end_row);
	}
	free(input->columns);
	free(input->ranges);
	*input = parts[0].chunk_count > 0 ? parts[0] : (Input){0};
	return parts[1];
}

uint64_t
input_rows(const Input *input)
{
	uint64_t rows = 0;

	for (uint32_t at = 0; at < input->range_count; at++)
		rows += input->ranges[at].end_row - input->ranges[at].first_row;
	return rows;
}

uint32_t
input_cut(Input *input, uint32_t morsel_rows)
{
	uint32_t morsels = 0;

	for (SourceRange *range = input->ranges; range < input->ranges + input->range_count; range++)
	{
		range->first_morsel = morsels;
		morsels += (range->end_row - range->first_row - 1) / morsel_rows + 1;
	}
	return morsels;
}

void
input_clear(Stream *stream, Input *input)
{
	for (uint32_t column = 0; column < input->column_count; column++)
		column_release(stream, input->columns[column]);
	free(input->columns);
	free(input->ranges);
	*input = (Input){0};
}
