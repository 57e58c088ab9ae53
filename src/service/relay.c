#include "service/relay.h"

#include "service/batch.h"
#include "service/pipeline_run.h"
#include "service/run.h"
#include "service/stages.h"
#include "service/support.h"

/* A chunk that is on the device, or on its way there. */
typedef struct Arrival
{
	char *memory;
	KdsColumn *columns;
	uint32_t rows;
} Arrival;

/* Spilled rows on their way to the device. */
typedef struct Supply
{
	Slices rest;
	SharedBuffer *buffer;
	Stream *stream;
	Owner memory;
} Supply;

PipelineRun *
relay_create(Task *task, const Spill *spill, Span steps)
{
	PipelineRun *run =
		pipeline_run_create(task, (PipelineSpec){
									  .sink = SINK_INNER_SIDE,
									  .source_column_count = spill->column_count,
									  .steps = steps,
									  .outputs = {task->output_count, spill->column_count},
								  });

	task->steps[steps.first + steps.count - 1] = (StepSpec){.kind = STAGE_STORE};
	for (uint16_t column = 0; column < spill->column_count; column++)
		task->outputs[task->output_count++] =
			(Output){.from = {column, SOURCE_RELATION, spill->kinds[column]},
					 .width = full_width(spill->kinds[column])};
	return run;
}

PipelineRun *
relay_create_copier(Task *task, const Spill *spill)
{
	return relay_create(task, spill, (Span){task->step_count + SPARE_STEP_COPY, 1});
}

void
relay_end(PipelineRun *run)
{
	run->task->output_count = run->spec->outputs.first;
	run->spill = NULL;
	pipeline_run_free(run);
}

bool
relay_open_sink(PipelineRun *run, Spill *spill)
{
	Span outputs = run->spec->outputs;

	pipeline_run_drop_sink(run);
	run->spill = spill;
	row_store_init(&run->store, &run->sink_memory, run->task->outputs + outputs.first,
				   outputs.count, true);
	return row_store_open(&run->store, budget_passage(&run->task->budget), UINT32_MAX);
}

static bool
write_stored_rows(PipelineRun *run)
{
	SharedBuffer **buffer = &run->task->space->outgoing;

	return row_store_export(&run->store, buffer) > 0 &&
		   spill_write(run->spill, (ChunkHead *) (*buffer)->data);
}

bool
relay_tend_sink(PipelineRun *run)
{
	if (!row_store_overflowed(&run->store))
		return true;
	return row_store_rows(&run->store) > 0 ? write_stored_rows(run) : row_store_grow(&run->store);
}

bool
relay_close_sink(PipelineRun *run)
{
	bool written = row_store_rows(&run->store) == 0 || write_stored_rows(run);

	pipeline_run_drop_sink(run);
	return written;
}

/* The columns belong to the caller, whose reference outlasts the batch's. */
static bool
run_on_columns(PipelineRun *run, const KdsColumn *data, const uint8_t *kinds, uint32_t rows)
{
	uint32_t count = run->spec->source_column_count;
	Column *columns = host_allocate(count, sizeof(Column));
	Column **lent = host_allocate(count, sizeof(Column *));
	Input input = {.transient = true};
	bool done;

	for (uint32_t at = 0; at < count; at++)
	{
		columns[at] = (Column){.references = 1,
							   .header = {.min = INT64_MIN,
										  .max = INT64_MAX,
										  .kind = kinds[at],
										  .width = data[at].width,
										  .has_nulls = data[at].nulls != NULL},
							   .data = data[at]};
		lent[at] = &columns[at];
	}
	input_add_chunk(&input, lent, count);
	input_add_range(&input, 0, rows);
	done = batch_open_input(run, input) && run_drain(run);
	batch_close(run);
	free(lent);
	free(columns);
	return done;
}

bool
relay_spill_columns(Task *task, const KdsColumn *columns, uint32_t rows, Spill *spill)
{
	PipelineRun *copier = relay_create_copier(task, spill);
	bool done = stages_plan(copier) && relay_open_sink(copier, spill) &&
				run_on_columns(copier, columns, spill->kinds, rows) && relay_close_sink(copier);

	relay_end(copier);
	return done;
}

/* Starts to copy the next chunk, if there is one, on a stream of its own. */
static bool
send_ahead(Supply *supply, Arrival *arrival)
{
	ChunkHead *chunk;
	uint64_t size;

	*arrival = (Arrival){0};
	if (supply->rest.count == 0)
		return true;
	if ((chunk = slices_read(&supply->rest, &supply->buffer)) == NULL)
		return false;
	size = chunk_columns_end(chunk) + chunk->shared_heap_size;
	if ((arrival->memory = memory_allocate(&supply->memory, size, PASSING)) == NULL)
		return false;
	/* Another stream may use the memory only once the allocation has happened. */
	device.wait(supply->memory.budget->stream);
	device.copy(supply->stream, arrival->memory, chunk, size);
	arrival->columns = chunk_bind(chunk, arrival->memory);
	arrival->rows = chunk->rows;
	return true;
}

bool
relay_feed(PipelineRun *run, const Slices *slices)
{
	Task *task = run->task;
	Supply supply = {.rest = slices_copy(slices), .memory.budget = &task->budget};
	Arrival next;
	bool going;

	if (task->copy_stream == NULL)
		task->copy_stream = stream_open(task->budget.stream->device);
	supply.stream = task->copy_stream;
	going = send_ahead(&supply, &next);
	while (next.rows > 0)
	{
		Arrival arrived = next;

		device.wait(supply.stream);
		next = (Arrival){0};
		going = going && send_ahead(&supply, &next) &&
				run_on_columns(run, arrived.columns, slices->spill->kinds, arrived.rows);
		memory_release(&supply.memory, arrived.memory);
		free(arrived.columns);
	}
	memory_release_all(&supply.memory);
	buffer_release(supply.buffer);
	slices_free(&supply.rest);
	return going;
}
