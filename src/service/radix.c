#include "service/radix.h"

#include "service/support.h"
#include "service/team.h"

/* The least tables have 64 slots, and so passes of three bits. */
#define MOST_PASSES 11

uint64_t
radix_least_rows(const Task *task)
{
	return task->spec->radix_rows > 0 ? task->spec->radix_rows : device.radix_rows;
}

static KdsHeader
header_of(const KdsColumn *column)
{
	return (KdsHeader){
		.min = column->base, .width = column->width, .has_nulls = column->nulls != NULL};
}

static uint64_t
columns_size(const KdsColumn *columns, uint32_t count, uint64_t rows)
{
	uint64_t size = 0;

	for (uint32_t column = 0; column < count; column++)
	{
		KdsHeader header = header_of(&columns[column]);

		size += kds_size(&header, rows);
	}
	return size;
}

uint64_t
radix_copy_size(const KdsColumn *columns, uint32_t count, uint64_t rows)
{
	/* A code for each row, and at most a counter. */
	return columns_size(columns, count, rows) + rows * 2 * sizeof(uint32_t);
}

void *
radix_allocate_copy(Owner *owner, KdsColumn *columns, uint32_t count, uint64_t rows)
{
	char *memory = memory_allocate(owner, columns_size(columns, count, rows), CHARGED);
	uint64_t size = 0;

	for (uint32_t column = 0; memory != NULL && column < count; column++)
	{
		KdsHeader header = header_of(&columns[column]);

		columns[column] = kds_bind(&header, rows, memory + size);
		size += kds_size(&header, rows);
	}
	return memory;
}

KeyedRows
radix_describe(Arguments *arguments, KeyedRows rows, uint32_t chunk_count)
{
	rows.columns = arguments_put(arguments, rows.columns,
								 (size_t) chunk_count * rows.column_count * sizeof(KdsColumn));
	rows.ranges = arguments_put(arguments, rows.ranges, rows.range_count * sizeof(SourceRange));
	return rows;
}

/* Once rows have moved, each string is a miss in the cache. Other keys are coded again. */
static bool
keeps_codes(const JoinTable *table)
{
	return memchr(table->key_kinds, VALUE_BYTES, table->key_count) != NULL;
}

static uint32_t
group_count(const RadixPass *pass)
{
	return ((pass->table.partitions - 1) >> pass->shift) + 1;
}

/* As few passes as there can be, with the bits shared evenly. Returns how many. */
static int
plan_passes(const JoinTable *table, RadixPass *passes)
{
	int bits = __builtin_ctzll(next_power_of_two(table->partitions));
	/* A block's run of each group should fill a few sectors. */
	int most = LESSER(__builtin_popcount(table->slot_mask) - 3, MOST_PASS_BITS);
	int count = GREATER((bits + most - 1) / most, 1);

	for (int at = 0; at < count; at++)
		passes[at] = (RadixPass){.table = *table,
								 .shift = bits * (count - 1 - at) / count,
								 .earlier_shift = bits * (count - at) / count};
	return count;
}

static bool
allocate_scratch(RadixSort *sort, RadixPass *passes, int count)
{
	Owner *owner = &sort->run->memory;
	uint64_t counters = 0;
	uint32_t *next;

	for (int at = 0; at < count; at++)
		counters += group_count(&passes[at]);
	next = sort->counters = memory_allocate_zeros(owner, counters * sizeof(uint32_t), CHARGED);
	if (next == NULL || (keeps_codes(sort->table) &&
						 (sort->codes = memory_allocate(
							  owner, 2 * sizeof(uint32_t) * sort->row_count, CHARGED)) == NULL))
		return false;
	for (int at = 0; at < count; at++)
	{
		passes[at].cursors = sort->ends = next;
		next += group_count(&passes[at]);
		if (sort->codes != NULL)
			passes[at].to_codes = sort->codes + (size_t) (at % 2) * sort->row_count;
	}
	return true;
}

/* Returns the rows as the last pass leaves them. */
static KeyedRows
describe_passes(const RadixSort *sort, RadixPass *passes, int count)
{
	Arguments *arguments = sort->run->task->arguments;
	KeyedRows rows = sort->rows;

	arguments_begin(arguments);
	for (int at = 0; at < count; at++)
	{
		passes[at].from = radix_describe(arguments, rows, at == 0 ? sort->chunk_count : 1);
		rows.columns = sort->copies[at % 2];
		rows.codes = passes[at].to_codes;
		rows.ranges = &sort->whole;
		rows.range_count = 1;
		passes[at].to =
			arguments_put(arguments, rows.columns, rows.column_count * sizeof(KdsColumn));
	}
	return rows;
}

bool
radix_sort(RadixSort *sort)
{
	Task *task = sort->run->task;
	Stream *stream = task->arguments->stream;
	const SourceRange *last = sort->rows.ranges + sort->rows.range_count - 1;
	uint32_t morsels = last->first_morsel + blocks_for(last->end_row - last->first_row);
	RadixPass passes[MOST_PASSES];
	int count = plan_passes(sort->table, passes);
	KeyedRows ordered;
	Sent sent;

	sort->whole = (SourceRange){.end_row = sort->row_count};
	if (!allocate_scratch(sort, passes, count))
		return false;
	do
		ordered = describe_passes(sort, passes, count);
	while ((sent = arguments_send(task->arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(&task->budget, FAILURE_DEVICE_MEMORY);
	for (int at = 0; at < count; at++)
	{
		for (ItemKernel kernel = KERNEL_RADIX_HISTOGRAM; kernel <= KERNEL_RADIX_SCATTER; kernel++)
			device_run_items(stream, (ItemLaunch){.kernel = kernel, .pass = passes[at]},
							 kernel == KERNEL_RADIX_PREFIX ? 1 : morsels);
		morsels = blocks_for(sort->row_count);
	}
	if (!team_wait(task))
		return false;
	device.wait(stream);
	sort->rows = ordered;
	sort->chunk_count = 1;
	return true;
}

void
radix_sort_end(RadixSort *sort)
{
	memory_release(&sort->run->memory, sort->counters);
	memory_release(&sort->run->memory, sort->codes);
}
