#include "service/spill.h"

#include "service/chunk.h"
#include "service/support.h"
#include "service/thread_pool.h"

#define ROWS_A_PART 16384
#define MOST_PARTS 32
#define ROWS_A_STEP 1024
#define NULL_KEY_HASH 0x6c62272e07bb0142

static const Bounds no_bounds = {INT64_MAX, INT64_MIN, false};

/* One thread's rows. `next` counts each bucket's, and then says where its next row goes. */
typedef struct Part
{
	Amount next[SPILL_BUCKETS];
	Bounds *bounds;
	uint64_t largest_row_heap;
} Part;

typedef struct Sorting
{
	const Spill *spill;
	KdsColumn *columns;
	uint32_t rows;
	uint32_t part_count;
	Part *parts;
	uint8_t *buckets; /* of each row */
	SpillRun *run;
	char *sorted;
} Sorting;

static Spill *
allocate_spill(SpillSpace *space, uint16_t column_count, SpillKeys keys)
{
	Spill *spill = host_allocate(1, sizeof(Spill));

	spill->tape.space = space;
	spill->keys = keys;
	spill->column_count = column_count;
	spill->kinds = host_allocate(column_count, sizeof(uint8_t));
	spill->bounds = host_allocate(column_count, sizeof(Bounds));
	for (int column = 0; column < column_count; column++)
		spill->bounds[column] = no_bounds;
	return spill;
}

Spill *
spill_create(SpillSpace *space, const Output *columns, uint16_t column_count, SpillKeys keys)
{
	Spill *spill = allocate_spill(space, column_count, keys);

	for (int column = 0; column < column_count; column++)
	{
		spill->kinds[column] = columns[column].from.kind;
		spill->has_strings |= spill->kinds[column] == VALUE_BYTES;
	}
	return spill;
}

Spill *
spill_create_like(const Spill *spill, SpillKeys keys)
{
	Spill *other = allocate_spill(spill->tape.space, spill->column_count, keys);

	memcpy(other->kinds, spill->kinds, spill->column_count);
	other->has_strings = spill->has_strings;
	return other;
}

Spill *
spill_retain(Spill *spill)
{
	spill->other_holders++;
	return spill;
}

void
spill_free(Spill *spill)
{
	if (spill == NULL || spill->other_holders-- > 0)
		return;
	tape_free(&spill->tape);
	for (uint32_t run = 0; run < spill->run_count; run++)
		free(spill->runs[run]);
	free(spill->runs);
	free(spill->kinds);
	free(spill->bounds);
	free(spill);
}

uint64_t
spill_row_size(const Spill *spill)
{
	uint64_t size = 1;

	for (int column = 0; column < spill->column_count; column++)
		size += full_width(spill->kinds[column]) + 1;
	return size;
}

uint32_t
spill_fitting_buckets(const Spill *spill, uint32_t first, uint32_t most, uint64_t row_size,
					  uint64_t room)
{
	uint64_t size = 0;

	while (first < most && (size += amount_size(spill->buckets[first], row_size)) <= room)
		first++;
	return first;
}

static uint32_t
part_start(const Sorting *sorting, uint32_t part)
{
	return (uint64_t) sorting->rows * part / sorting->part_count;
}

static uint32_t
string_size(const KdsColumn *column, uint32_t row)
{
	return kds_is_null(column, row)
			   ? 0
			   : bytes_words(value_bytes(kds_value(column, row))->size) * sizeof(uint64_t);
}

static uint64_t
row_heap(const Sorting *sorting, uint32_t row)
{
	uint64_t size = 0;

	for (int column = 0; column < sorting->spill->column_count; column++)
		if (sorting->spill->kinds[column] == VALUE_BYTES)
			size += string_size(&sorting->columns[column], row);
	return size;
}

/* The seed is no join table's, so the rows of one bucket still spread over a whole table. */
static void
choose_buckets(const Sorting *sorting, uint32_t first, uint32_t count)
{
	const Spill *spill = sorting->spill;
	uint64_t seed = hash_mix(~HASH_SEED, spill->keys.level);
	uint64_t hashes[ROWS_A_STEP];

	for (uint32_t at = 0; at < count; at++)
		hashes[at] = spill->keys.count > 0 ? seed : 0;
	for (int key = 0; key < spill->keys.count; key++)
	{
		KdsColumn column = sorting->columns[key];
		int kind = spill->kinds[key];

		for (uint32_t at = 0; at < count; at++)
			if (!kds_is_null(&column, first + at))
				hashes[at] = value_hash(hashes[at], kind, kds_value(&column, first + at));
			else
				hashes[at] =
					hash_mix(hashes[at], spill->keys.nulls_equal ? NULL_KEY_HASH
																 : spill->total.rows + first + at);
	}
	for (uint32_t at = 0; at < count; at++)
		sorting->buckets[first + at] = hashes[at] / (UINT64_MAX / SPILL_BUCKETS + 1);
}

static Bounds
joined_bounds(Bounds a, Bounds b)
{
	return (Bounds){LESSER(a.min, b.min), GREATER(a.max, b.max), a.has_nulls || b.has_nulls};
}

static Bounds
find_bounds(KdsColumn column, uint32_t first, uint32_t end)
{
	Bounds bounds = no_bounds;

	for (uint32_t row = first; row < end; row++)
		if (kds_is_null(&column, row))
			bounds.has_nulls = true;
		else
		{
			int64_t word = decimal_saturate(kds_value(&column, row));

			bounds.min = LESSER(bounds.min, word);
			bounds.max = GREATER(bounds.max, word);
		}
	return bounds;
}

static void
survey_part(void *workspace, const void *argument, uint32_t index)
{
	const Sorting *sorting = argument;
	Part *part = &sorting->parts[index];
	uint32_t first = part_start(sorting, index);
	uint32_t end = part_start(sorting, index + 1);

	(void) workspace;
	for (uint32_t row = first; row < end; row += ROWS_A_STEP)
		choose_buckets(sorting, row, LESSER(end - row, ROWS_A_STEP));
	for (uint32_t row = first; row < end; row++)
		part->next[sorting->buckets[row]].rows++;
	for (uint32_t row = first; sorting->spill->has_strings && row < end; row++)
	{
		uint64_t size = row_heap(sorting, row);

		part->next[sorting->buckets[row]].heap += size;
		part->largest_row_heap = GREATER(part->largest_row_heap, size);
	}
	for (int column = 0; column < sorting->spill->column_count; column++)
		part->bounds[column] = find_bounds(sorting->columns[column], first, end);
}

/* Turns the parts' counts into places, and returns the amount of the run. */
static Amount
place_buckets(Spill *spill, const Sorting *sorting)
{
	Amount placed = {0};

	for (int bucket = 0; bucket < SPILL_BUCKETS; bucket++)
	{
		for (Part *part = sorting->parts; part < sorting->parts + sorting->part_count; part++)
		{
			Amount counted = part->next[bucket];

			part->next[bucket] = placed;
			placed = amount_sum(placed, counted);
			spill->buckets[bucket] = amount_sum(spill->buckets[bucket], counted);
			spill->largest_row_heap = GREATER(spill->largest_row_heap, part->largest_row_heap);
		}
		sorting->run->starts[bucket + 1] = placed.rows;
	}
	spill->total = amount_sum(spill->total, placed);
	return placed;
}

static RunColumn
narrowest_column(int kind, Bounds bounds)
{
	RunColumn column = {.width = sizeof(uint32_t), .has_nulls = bounds.has_nulls};

	if (kind == VALUE_BYTES)
		return column;
	if (kind == VALUE_DECIMAL && (bounds.min == INT64_MIN || bounds.max == INT64_MAX))
		column.width = sizeof(Value);
	else if ((uint64_t) bounds.max - (uint64_t) bounds.min > UINT32_MAX)
		column.width = sizeof(uint64_t);
	else
		column.base = bounds.min;
	return column;
}

static uint64_t
reserve_bytes(uint64_t *size, uint64_t bytes)
{
	uint64_t offset = *size;

	*size += ROUND_UP(bytes, KDS_ALIGNMENT);
	return offset;
}

/* Returns the size of the run. */
static uint64_t
lay_out_run(Spill *spill, const Sorting *sorting, Amount amount)
{
	SpillRun *run = sorting->run;
	uint64_t size = 0;

	for (int at = 0; at < spill->column_count; at++)
	{
		RunColumn *column = &run->columns[at];
		Bounds bounds = no_bounds;

		for (uint32_t part = 0; part < sorting->part_count; part++)
			bounds = joined_bounds(bounds, sorting->parts[part].bounds[at]);
		spill->bounds[at] = joined_bounds(spill->bounds[at], bounds);
		*column = narrowest_column(spill->kinds[at], bounds);
		column->values = reserve_bytes(&size, amount.rows * column->width);
		column->nulls = reserve_bytes(&size, column->has_nulls ? amount.rows : 0);
	}
	run->offset = spill->tape.size;
	run->heap_ends = reserve_bytes(&size, spill->has_strings ? amount.rows * sizeof(uint32_t) : 0);
	run->heap = reserve_bytes(&size, amount.heap);
	return size;
}

static void
scatter_column(const Sorting *sorting, int at, uint32_t first, uint32_t count,
			   const uint32_t *places)
{
	KdsColumn from = sorting->columns[at];
	RunColumn to = sorting->run->columns[at];
	char *values = sorting->sorted + to.values;
	uint8_t *nulls = (uint8_t *) sorting->sorted + to.nulls;

	for (uint32_t row = 0; to.has_nulls && row < count; row++)
		nulls[places[row]] = kds_is_null(&from, first + row);
	if (to.width == sizeof(Value))
		for (uint32_t row = 0; row < count; row++)
			((Value *) values)[places[row]] = kds_value(&from, first + row);
	else if (sorting->spill->kinds[at] != VALUE_BYTES)
		for (uint32_t row = 0; row < count; row++)
			kds_store(values, to.width, places[row],
					  (uint64_t) kds_value(&from, first + row).low - (uint64_t) to.base);
}

/* The heap is in the order of the rows, so any stretch of them has a stretch of it. */
static void
scatter_strings(const Sorting *sorting, uint32_t row, uint32_t place, uint64_t *heap_used)
{
	const SpillRun *run = sorting->run;

	for (int at = 0; at < sorting->spill->column_count; at++)
	{
		const KdsColumn *from = &sorting->columns[at];

		if (sorting->spill->kinds[at] != VALUE_BYTES)
			continue;
		((uint32_t *) (sorting->sorted + run->columns[at].values))[place] = *heap_used;
		if (!kds_is_null(from, row))
			bytes_copy(sorting->sorted + run->heap + *heap_used, value_bytes(kds_value(from, row)));
		*heap_used += string_size(from, row);
	}
	((uint32_t *) (sorting->sorted + run->heap_ends))[place] = *heap_used;
}

static void
scatter_part(void *workspace, const void *argument, uint32_t index)
{
	const Sorting *sorting = argument;
	Amount *next = sorting->parts[index].next;
	uint32_t end = part_start(sorting, index + 1);
	uint32_t places[ROWS_A_STEP];

	(void) workspace;
	for (uint32_t first = part_start(sorting, index); first < end; first += ROWS_A_STEP)
	{
		const uint8_t *buckets = sorting->buckets + first;
		uint32_t count = LESSER(end - first, ROWS_A_STEP);

		for (uint32_t at = 0; at < count; at++)
			places[at] = next[buckets[at]].rows++;
		for (int column = 0; column < sorting->spill->column_count; column++)
			scatter_column(sorting, column, first, count, places);
		for (uint32_t at = 0; sorting->spill->has_strings && at < count; at++)
			scatter_strings(sorting, first + at, places[at], &next[buckets[at]].heap);
	}
}

static char *
reserve_scratch(SpillSpace *space, uint64_t size)
{
	if (space->scratch == NULL || size > space->scratch_size)
	{
		free(space->scratch);
		space->scratch_size = next_power_of_two(size);
		space->scratch = host_allocate(space->scratch_size, 1);
	}
	return space->scratch;
}

bool
spill_write(Spill *spill, ChunkHead *chunk)
{
	Sorting sorting = {.spill = spill,
					   .rows = chunk->rows,
					   .part_count = LESSER(chunk->rows / ROWS_A_PART + 1, MOST_PARTS)};
	Bounds *bounds;
	uint64_t size;

	if (chunk->shared_heap_size > UINT32_MAX)
		return budget_fail(spill->tape.space->budget, FAILURE_TOO_LARGE);
	sorting.columns = chunk_bind(chunk, (char *) chunk);
	sorting.buckets = host_allocate(sorting.rows, sizeof(uint8_t));
	sorting.parts = host_allocate(sorting.part_count, sizeof(Part));
	sorting.run = host_allocate(1, sizeof(SpillRun) + spill->column_count * sizeof(RunColumn));
	bounds = host_allocate((size_t) sorting.part_count * spill->column_count, sizeof(Bounds));
	for (uint32_t part = 0; part < sorting.part_count; part++)
		sorting.parts[part].bounds = bounds + (size_t) part * spill->column_count;

	thread_pool_run_on_host(survey_part, &sorting, sorting.part_count);
	size = lay_out_run(spill, &sorting, place_buckets(spill, &sorting));
	sorting.sorted = reserve_scratch(spill->tape.space, size);
	thread_pool_run_on_host(scatter_part, &sorting, sorting.part_count);

	APPEND(spill->runs, spill->run_count, sorting.run);
	free(bounds);
	free(sorting.parts);
	free(sorting.buckets);
	free(sorting.columns);
	return tape_append(&spill->tape, sorting.sorted, size);
}

void
spill_absorb(Spill *spill, Spill *other)
{
	uint64_t offset = tape_absorb(&spill->tape, &other->tape);

	for (uint32_t at = 0; at < other->run_count; at++)
	{
		other->runs[at]->offset += offset;
		APPEND(spill->runs, spill->run_count, other->runs[at]);
	}
	other->run_count = 0;
	for (int column = 0; column < spill->column_count; column++)
		spill->bounds[column] = joined_bounds(spill->bounds[column], other->bounds[column]);
	for (int bucket = 0; bucket < SPILL_BUCKETS; bucket++)
		spill->buckets[bucket] = amount_sum(spill->buckets[bucket], other->buckets[bucket]);
	spill->total = amount_sum(spill->total, other->total);
	spill->largest_row_heap = GREATER(spill->largest_row_heap, other->largest_row_heap);
	spill_free(other);
}
