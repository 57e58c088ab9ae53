#include "postgres.h"

#include "exec/rows.h"

#include "protocol/protocol.h"

#define READ_AHEAD_BYTES 512

Rows
rows_of_columns(const Chain *chain, List *numbers)
{
	Rows rows = {palloc(list_length(numbers) * sizeof(RowsColumn)), list_length(numbers)};
	ListCell *cell;

	foreach(cell, numbers)
		rows.columns[foreach_current_index(cell)] =
			(RowsColumn){.encoding = chain_column(chain, lfirst_int(cell))->encoding,
						 .position = lfirst_int(cell) - 1};
	return rows;
}

static int
field_position(const GroupField *field)
{
	return field->column->varattno - 1;
}

Rows
rows_of_groups(const Task *task)
{
	const Grouping *grouping = task->grouping;
	int fields = grouping->field_count;
	Rows rows = {palloc(task_result_pipeline(task)->spec.outputs.count * sizeof(RowsColumn)),
				 fields};
	ListCell *cell;

	for (int field = 0; field < fields; field++)
		rows.columns[field].encoding = grouping->shapes[field].encoding;
	foreach(cell, task->chain->aggregation->fields)
		rows.columns[foreach_current_index(cell)].position = field_position(lfirst(cell));
	foreach(cell, task->chain->aggregation->aggregates)
	{
		int field = grouping->aggregates[foreach_current_index(cell)].field;

		if (field != NO_FIELD)
			rows.columns[field].position = field_position(lfirst(cell));
	}
	return rows;
}

void
rows_open(Rows *rows, char *chunk)
{
	const ChunkHead *head = (const ChunkHead *) chunk;

	for (uint32 column = 0; column < head->column_count; column++)
		rows->columns[column].data = chunk_column(head, column, chunk);
	rows->count = head->rows;
	rows->next = 0;
}

static pg_noinline Datum
read_value(const RowsColumn *column, uint32 row)
{
	return decode_value(column->encoding, kds_value(&column->data, row));
}

/* An integer is its own Datum, and the commonest value. */
void
rows_read(Rows *rows, TupleTableSlot *slot)
{
	const RowsColumn *end = rows->columns + rows->value_count;
	Datum *values = slot->tts_values;
	bool *nulls = slot->tts_isnull;
	uint32 row = rows->next++;

	for (const RowsColumn *column = rows->columns; column < end; column++)
	{
		const KdsColumn *data = &column->data;
		bool is_null = kds_is_null(data, row);
		Datum datum = 0;

		/* The buffer was written by the device or another core, so none of it is cached. */
		__builtin_prefetch((const char *) data->values + (size_t) row * data->width +
						   READ_AHEAD_BYTES);
		if (!is_null && column->encoding.form <= FORM_INT8)
			datum = (uint64) data->base + kds_stored(data->values, data->width, row);
		else if (!is_null)
			datum = read_value(column, row);
		values[column->position] = datum;
		nulls[column->position] = is_null;
	}
}

void
rows_read_group(Rows *rows, const Task *task, TupleTableSlot *slot)
{
	int64 totals[MAX_TOTAL_WORDS];
	ListCell *cell;

	for (int word = 0; word < task->grouping->total_words; word++)
		totals[word] =
			((const int64 *) rows->columns[rows->value_count + word].data.values)[rows->next];
	foreach(cell, task->chain->aggregation->aggregates)
	{
		const AggregateParts *parts = &task->grouping->aggregates[foreach_current_index(cell)];
		int position = field_position(lfirst(cell));

		if (parts->field == NO_FIELD)
			slot->tts_values[position] =
				aggregate_result(parts, totals, &slot->tts_isnull[position]);
	}
	rows_read(rows, slot);
}
