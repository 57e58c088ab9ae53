#include "service/slices.h"

#include "service/chunk.h"
#include "service/support.h"
#include "service/thread_pool.h"

#define BYTES_A_PART ((uint64_t) 256 << 10)

typedef struct Gathering
{
	const Slices *slices;
	KdsColumn *columns;
	char *heap;
	uint32_t part_count;
} Gathering;

/* The bytes of the strings of a run's first rows. */
static uint64_t
heap_before(const Spill *spill, const SpillRun *run, uint64_t rows)
{
	uint32_t end = 0;

	if (spill->has_strings && rows > 0)
		tape_read(&spill->tape, run->offset + run->heap_ends + (rows - 1) * sizeof(end), &end,
				  sizeof(end));
	return end;
}

static Slice
slice_of_rows(const Spill *spill, const SpillRun *run, uint64_t first, uint64_t end)
{
	uint64_t heap_start = heap_before(spill, run, first);

	return (Slice){
		run, {first, heap_start}, {end - first, heap_before(spill, run, end) - heap_start}};
}

static void
add_slice(Slices *slices, Slice slice)
{
	if (slice.amount.rows == 0)
		return;
	APPEND(slices->items, slices->count, slice);
	slices->total = amount_sum(slices->total, slice.amount);
}

Slices
slices_of_buckets(const Spill *spill, uint32_t first, uint32_t end)
{
	Slices slices = {.spill = spill};

	for (uint32_t at = 0; at < spill->run_count; at++)
	{
		const SpillRun *run = spill->runs[at];

		add_slice(&slices, slice_of_rows(spill, run, run->starts[first], run->starts[end]));
	}
	return slices;
}

Slices
slices_of_spill(const Spill *spill)
{
	return slices_of_buckets(spill, 0, SPILL_BUCKETS);
}

Slices
slices_copy(const Slices *slices)
{
	Slices copy = {.spill = slices->spill};

	for (uint32_t at = 0; at < slices->count; at++)
		add_slice(&copy, slices->items[at]);
	return copy;
}

Slices
slices_take(Slices *slices, uint64_t row_size, uint64_t room)
{
	Slices taken = {.spill = slices->spill};

	while (slices->count > 0)
	{
		Slice *last = &slices->items[slices->count - 1];
		Slice part = *last;
		uint64_t least = taken.count == 0;

		while (part.amount.rows > least &&
			   amount_size(amount_sum(taken.total, part.amount), row_size) > room)
			part = slice_of_rows(slices->spill, part.run, part.start.rows,
								 part.start.rows + part.amount.rows * 3 / 4);
		add_slice(&taken, part);
		slices->total = amount_difference(slices->total, part.amount);
		last->start = amount_sum(last->start, part.amount);
		last->amount = amount_difference(last->amount, part.amount);
		if (last->amount.rows > 0)
			break;
		slices->count--;
	}
	return taken;
}

void
slices_free(Slices *slices)
{
	free(slices->items);
	*slices = (Slices){.spill = slices->spill};
}

/* Narrow values are read to the end of their place, and widened from its start. */
static void
gather_column(const Gathering *gathering, int at, const Slice *slice, Amount place)
{
	const Spill *spill = gathering->slices->spill;
	KdsColumn to = gathering->columns[at];
	RunColumn from = slice->run->columns[at];
	uint64_t rows = slice->amount.rows;
	char *values = (char *) to.values + place.rows * to.width;
	char *stored = values + rows * (to.width - from.width);
	uint64_t base =
		spill->kinds[at] == VALUE_BYTES ? place.heap - slice->start.heap : (uint64_t) from.base;

	tape_read(&spill->tape, slice->run->offset + from.values + slice->start.rows * from.width,
			  stored, rows * from.width);
	for (uint64_t row = 0; from.width < to.width && row < rows; row++)
	{
		int64_t word = (int64_t) (base + kds_stored(stored, from.width, row));

		if (to.width == sizeof(Value))
			((Value *) values)[row] = decimal_value(word);
		else
			((int64_t *) values)[row] = word;
	}
	if (from.has_nulls)
		tape_read(&spill->tape, slice->run->offset + from.nulls + slice->start.rows,
				  to.nulls + place.rows, rows);
	else if (to.nulls != NULL)
		memset(to.nulls + place.rows, 0, rows);
}

static void
gather_part(void *workspace, const void *argument, uint32_t part)
{
	const Gathering *gathering = argument;
	const Slices *slices = gathering->slices;
	Amount place = {0};

	(void) workspace;
	for (uint32_t at = 0; at < slices->count; place = amount_sum(place, slices->items[at++].amount))
	{
		const Slice *slice = &slices->items[at];

		if ((uint64_t) at * gathering->part_count / slices->count != part)
			continue;
		for (int column = 0; column < slices->spill->column_count; column++)
			gather_column(gathering, column, slice, place);
		tape_read(&slices->spill->tape, slice->run->offset + slice->run->heap + slice->start.heap,
				  gathering->heap + place.heap, slice->amount.heap);
	}
}

static ChunkHead *
gather(const Slices *slices, SharedBuffer **buffer)
{
	const Spill *spill = slices->spill;
	SpillSpace *space = spill->tape.space;
	uint64_t size = amount_size(slices->total, spill_row_size(spill));
	Gathering gathering = {slices, .part_count = LESSER(size / BYTES_A_PART + 1, slices->count)};
	ChunkHead *chunk;

	if (!spill_space_is_sound(space))
		return NULL;
	if (!buffer_reserve(buffer, chunk_head_size(spill->column_count) + size +
									(uint64_t) spill->column_count * 2 * KDS_ALIGNMENT))
	{
		budget_fail(space->budget, FAILURE_DEVICE_MEMORY);
		return NULL;
	}
	chunk = (ChunkHead *) (*buffer)->data;
	*chunk = (ChunkHead){.rows = slices->total.rows,
						 .column_count = spill->column_count,
						 .shared_heap_size = slices->total.heap};
	for (int column = 0; column < spill->column_count; column++)
		chunk_headers(chunk)[column] = (KdsHeader){.kind = spill->kinds[column],
												   .width = full_width(spill->kinds[column]),
												   .has_nulls = spill->bounds[column].has_nulls};
	gathering.columns = chunk_bind(chunk, (char *) chunk);
	gathering.heap = (char *) chunk + chunk_columns_end(chunk);
	thread_pool_run_on_host(gather_part, &gathering, gathering.part_count);
	free(gathering.columns);
	return spill_space_is_sound(space) ? chunk : NULL;
}

ChunkHead *
slices_read(Slices *slices, SharedBuffer **buffer)
{
	const Spill *spill = slices->spill;
	Slices taken =
		slices_take(slices, spill_row_size(spill), budget_passage(spill->tape.space->budget));
	ChunkHead *chunk = gather(&taken, buffer);

	slices_free(&taken);
	return chunk;
}

Spill *
slices_split_bucket(const Spill *spill, uint32_t bucket)
{
	Slices rows = slices_of_buckets(spill, bucket, bucket + 1);
	Spill *finer = spill_create_like(spill, spill->keys);
	SharedBuffer *buffer = NULL;
	bool going = true;

	finer->keys.level++;
	while (going && rows.count > 0)
	{
		ChunkHead *chunk = slices_read(&rows, &buffer);

		going = chunk != NULL && spill_write(finer, chunk);
	}
	buffer_release(buffer);
	slices_free(&rows);
	if (going)
		return finer;
	spill_free(finer);
	return NULL;
}
