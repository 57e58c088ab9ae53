#include "service/layout.h"

#include "service/support.h"

/* An empty string, and a word of zeros after it for whatever reads a header there. */
#define BLANK_SIZE (2 * sizeof(Bytes))

bool
layout_fits(const Layout *layout, uint32_t fed_count)
{
	for (const ColumnOrigin *origin = layout->origins; origin < layout->origins + layout->count;
		 origin++)
		if (origin->fed == NOT_FED ? origin->kind > VALUE_BYTES
								   : (uint32_t) origin->fed >= fed_count)
			return false;
	return fed_count > 0;
}

static Column *
constant_column(Stream *stream, const ColumnOrigin *origin)
{
	KdsHeader header = {origin->constant, origin->constant, .kind = origin->kind};
	char *heap = NULL;
	Column *column;

	if (origin->kind == VALUE_BYTES)
	{
		if ((heap = device_allocate(stream, header.heap_size = BLANK_SIZE)) == NULL)
			return NULL;
		device.zero(stream, heap, BLANK_SIZE);
		/* Other streams will read it. */
		device.wait(stream);
	}
	column = host_allocate(1, sizeof(Column));
	*column = (Column){1,
					   header.heap_size,
					   header,
					   {heap, .base = heap != NULL ? (int64_t) (uintptr_t) heap : origin->constant},
					   stream->device,
					   false};
	return column;
}

bool
layout_apply(const Layout *layout, Arguments *arguments, Input *input)
{
	Input fed = {.columns = input->columns, .column_count = input->column_count};
	bool fits = true;

	input->columns = NULL;
	input->column_count = 0;
	for (uint32_t chunk = 0; fits && chunk < input->chunk_count; chunk++)
	{
		Column **own = fed.columns + (size_t) chunk * (fed.column_count / input->chunk_count);

		for (uint32_t at = 0; fits && at < layout->count; at++)
		{
			const ColumnOrigin *origin = &layout->origins[at];
			Column *column = origin->fed != NOT_FED
								 ? column_retain(own[origin->fed])
								 : constant_column(arguments[own[0]->device].stream, origin);

			if ((fits = column != NULL))
				APPEND(input->columns, input->column_count, column);
		}
	}
	input_clear(arguments->stream, &fed);
	return fits;
}
