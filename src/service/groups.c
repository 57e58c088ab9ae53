#include "service/groups.h"

#include "service/support.h"

/* Estimates of groups are often far too high, so the first table is modest. */
#define LEAST_GROUPS 256
#define MOST_GROUPS_AT_FIRST 16384
#define MOST_GROUPS ((uint64_t) 1 << 30)
#define LEAST_HEAP_SIZE 1024
#define USUAL_STRING_SIZE 32

static uint64_t
group_size(const GroupTable *table)
{
	return (2 + table->record_words + table->total_words) * sizeof(uint64_t);
}

static uint64_t
totals_size(const GroupTable *table, uint64_t groups)
{
	return ((uint64_t) (table->replicas - 1) * table->replicated_groups + groups) *
		   table->total_words * sizeof(uint64_t);
}

/* Slots, records and totals share one block, which starts at the slots. */
static bool
allocate_table(Groups *groups, uint64_t capacity)
{
	GroupTable *table = &groups->table;
	uint64_t slot_count = 2 * next_power_of_two(capacity);
	uint64_t words = slot_count + ROUND_UP(capacity * table->record_words, 16);
	uint64_t *block = memory_allocate_zeros(
		groups->owner, words * sizeof(uint64_t) + totals_size(table, capacity), CHARGED);

	if (block == NULL)
		return false;
	table->slots = block;
	table->records = block + slot_count;
	table->totals = block + words;
	table->slot_count = slot_count;
	table->capacity = capacity;
	return true;
}

/* The largest power of two, up to the first that is at least `wanted`, that a guess may take. */
static uint64_t
affordable(const Budget *budget, uint64_t wanted, uint64_t size)
{
	return next_power_of_two(budget_share(budget, wanted * size) / GREATER(size, 1));
}

bool
groups_open(Groups *groups, Owner *owner, const PipelineSpec *spec, Output *outputs,
			const Accumulator *accumulators)
{
	GroupTable *table = &groups->table;
	uint64_t capacity = 1;

	*groups = (Groups){.owner = owner,
					   .outputs = outputs,
					   .accumulators = accumulators,
					   .expected = (uint64_t) LESSER(spec->expected_rows, (double) MOST_GROUPS),
					   .table = {.replicas = device.replicas,
								 .key_count = spec->key_count,
								 .output_count = spec->outputs.count,
								 .record_words = 1,
								 .accumulator_count = spec->accumulators.count,
								 .total_words = spec->total_words}};
	for (int field = 0; field < table->output_count; field++)
	{
		table->record_words += outputs[field].from.kind == VALUE_DECIMAL ? 2 : 1;
		table->fixed_count += outputs[field].extreme == EXTREME_NONE;
	}

	/* A GPU's warps share the replicas, so it can do with fewer. */
	if (device.report.is_cuda)
		table->replicas =
			affordable(owner->budget, table->replicas, table->total_words * sizeof(uint64_t));
	if (table->key_count == 0)
		groups->status.groups = 1;
	else
		capacity =
			affordable(owner->budget,
					   LESSER(GREATER(4 * groups->expected, LEAST_GROUPS), MOST_GROUPS_AT_FIRST),
					   group_size(table));
	table->replicated_groups =
		affordable(owner->budget, LESSER(capacity, device.replicated_groups),
				   (uint64_t) table->replicas * table->total_words * sizeof(uint64_t));
	return allocate_table(groups, capacity);
}

void
groups_free(Groups *groups)
{
	free(groups->columns);
}

uint32_t
groups_count(const Groups *groups)
{
	return LESSER(groups->status.groups, groups->table.capacity);
}

bool
groups_hold_rows(const Groups *groups)
{
	return groups->table.fixed_count < groups->table.output_count
			   ? groups->status.took_extremes != 0
			   : groups_count(groups) > 0;
}

GroupTable
groups_mirror(Groups *groups, Arguments *arguments)
{
	GroupTable table = groups->table;

	table.status = arguments_mirror(arguments, &groups->status, sizeof(GroupStatus));
	table.heap.used = (uint64_t *) ((uintptr_t) table.status + offsetof(GroupStatus, heap_used));
	return table;
}

void
groups_describe(const Groups *groups, Arguments *arguments, GroupTable *described)
{
	described->outputs =
		arguments_put(arguments, groups->outputs, described->output_count * sizeof(Output));
	described->accumulators = arguments_put(arguments, groups->accumulators,
											described->accumulator_count * sizeof(Accumulator));
}

static bool
run_kernel(Groups *groups, Arguments *arguments, ItemKernel kernel, uint64_t items)
{
	ItemLaunch launch = {.kernel = kernel, .finish = {.groups = groups_count(groups)}};
	size_t columns = groups->table.output_count + groups->table.total_words;
	Sent sent;

	do
	{
		arguments_begin(arguments);
		launch.finish.table = groups_mirror(groups, arguments);
		groups_describe(groups, arguments, &launch.finish.table);
		if (groups->columns != NULL)
			launch.finish.columns =
				arguments_put(arguments, groups->columns, columns * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(groups->owner->budget, FAILURE_DEVICE_MEMORY);
	device_run_items(arguments->stream, launch, items);
	arguments_collect(arguments);
	return true;
}

static bool
grow_table(Groups *groups, Arguments *arguments)
{
	Budget *budget = groups->owner->budget;
	GroupTable old = groups->table;
	uint64_t hoped = GREATER(8 * (uint64_t) old.capacity,
							 LESSER(groups->expected, 64 * (uint64_t) old.capacity));
	double at_this_rate = old.capacity / GREATER(groups->share_seen, 1 / (double) MOST_GROUPS);
	uint64_t capacity = GREATER(
		2 * (uint64_t) old.capacity,
		affordable(budget, LESSER(hoped, (uint64_t) LESSER(at_this_rate, (double) MOST_GROUPS)),
				   group_size(&old)));

	if (capacity > MOST_GROUPS)
		return budget_fail(budget, FAILURE_TOO_LARGE);
	if (!allocate_table(groups, capacity))
		return false;
	device.copy(budget->stream, groups->table.records, old.records,
				(uint64_t) old.capacity * old.record_words * sizeof(uint64_t));
	device.copy(budget->stream, groups->table.totals, old.totals, totals_size(&old, old.capacity));
	memory_release(groups->owner, old.slots);
	groups->status.groups = old.capacity;
	return run_kernel(groups, arguments, KERNEL_GROUP_REHASH, old.capacity);
}

/* Earlier heaps stay, because records point into them. */
static bool
add_heap(Groups *groups, uint64_t wanted)
{
	Heap *heap = &groups->table.heap;
	uint64_t hoped = budget_share(groups->owner->budget, wanted);

	heap->capacity = GREATER(GREATER(2 * heap->capacity, hoped), LEAST_HEAP_SIZE);
	heap->start = memory_allocate_zeros(groups->owner, heap->capacity, CHARGED);
	groups->status.heap_used = 0;
	return heap->start != NULL;
}

bool
groups_reserve_heap(Groups *groups)
{
	uint64_t strings = 0;

	for (int field = 0; field < groups->table.output_count; field++)
		strings += groups->outputs[field].copied;
	return strings == 0 || groups->table.heap.start != NULL ||
		   add_heap(groups, strings * groups->table.capacity * USUAL_STRING_SIZE);
}

static bool
is_exact(const Groups *groups)
{
	return !groups->status.inexact || budget_fail(groups->owner->budget, FAILURE_INEXACT);
}

bool
groups_tend(Groups *groups, Arguments *arguments)
{
	return is_exact(groups) &&
		   (groups->status.groups <= groups->table.capacity || grow_table(groups, arguments)) &&
		   (groups->status.heap_used <= groups->table.heap.capacity ||
			add_heap(groups, 4 * groups->status.heap_used));
}

static KdsHeader
finished_header(const Groups *groups, uint32_t column)
{
	if (column >= groups->table.output_count)
		return (KdsHeader){.width = sizeof(uint64_t)};
	return (KdsHeader){.width = groups->outputs[column].from.kind == VALUE_DECIMAL
									? sizeof(Value)
									: sizeof(uint64_t),
					   .has_nulls = true};
}

static uint64_t
columns_size(const Groups *groups, uint64_t count)
{
	uint64_t size = 0;

	for (int column = 0; column < groups->table.output_count + groups->table.total_words; column++)
	{
		KdsHeader header = finished_header(groups, column);

		size += kds_size(&header, count);
	}
	return size;
}

uint64_t
groups_group_size(const Groups *groups)
{
	return group_size(&groups->table);
}

uint64_t
groups_finished_size(const Groups *groups)
{
	return columns_size(groups, groups->table.capacity);
}

uint64_t
groups_growth(const Groups *groups)
{
	const GroupTable *table = &groups->table;
	uint64_t size = 0;

	if (groups->status.groups > table->capacity)
		size += 2 * group_size(table) * table->capacity + groups_finished_size(groups) +
				totals_size(table, 0);
	if (groups->status.heap_used > table->heap.capacity)
		size += GREATER(2 * table->heap.capacity, LEAST_HEAP_SIZE);
	return size > 0 ? size + groups_finished_size(groups) : 0;
}

bool
groups_finish(Groups *groups, Arguments *arguments)
{
	const GroupTable *table = &groups->table;
	uint32_t column_count = table->output_count + table->total_words;
	uint64_t count = groups_count(groups);
	uint64_t further_replicas = LESSER(count, table->replicated_groups) * (table->replicas - 1);
	char *memory = memory_allocate_zeros(groups->owner, columns_size(groups, count), CHARGED);

	if (memory == NULL)
		return false;
	groups->columns = host_allocate(column_count, sizeof(KdsColumn));
	for (uint32_t column = 0; column < column_count; column++)
	{
		KdsHeader header = finished_header(groups, column);

		groups->columns[column] = kds_bind(&header, count, memory);
		memory += kds_size(&header, count);
	}
	if (!run_kernel(groups, arguments, KERNEL_GROUP_FINISH, count + further_replicas))
		return false;
	memory_release(groups->owner, table->slots);
	return is_exact(groups);
}
