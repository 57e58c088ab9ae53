#include "service/replica.h"

#define MOST_BYTES_A_COPY ((uint64_t) 16 << 20)

/* Through the host, which works between any two cards. */
static bool
copy_block(Owner *to, const Owner *from, Block block, SharedBuffer **buffer)
{
	char *copy = memory_allocate(to, block.size, block.charge);

	if (copy == NULL)
		return false;
	if (!buffer_reserve(buffer, LESSER(block.size, MOST_BYTES_A_COPY)))
		return budget_fail(to->budget, FAILURE_DEVICE_MEMORY);
	for (uint64_t done = 0; done < block.size; done += MOST_BYTES_A_COPY)
	{
		uint64_t size = LESSER(block.size - done, MOST_BYTES_A_COPY);

		device.copy(from->budget->stream, (*buffer)->data, (char *) block.address + done, size);
		device.wait(from->budget->stream);
		device.copy(to->budget->stream, copy + done, (*buffer)->data, size);
		device.wait(to->budget->stream);
	}
	return true;
}

/* `to` has no blocks before, so afterwards the two lists are alike. */
static bool
copy_blocks(Owner *to, const Owner *from)
{
	SharedBuffer *buffer = NULL;
	bool going = true;

	for (uint32_t at = 0; going && at < from->block_count; at++)
		going = copy_block(to, from, from->blocks[at], &buffer);
	buffer_release(buffer);
	return going;
}

/* The place in the copy that stands for an address in one of the original's blocks. */
static void *
relocate(const Owner *to, const Owner *from, const void *address)
{
	for (uint32_t at = 0; at < from->block_count; at++)
	{
		uint64_t offset = (uintptr_t) address - (uintptr_t) from->blocks[at].address;

		if (offset < GREATER(from->blocks[at].size, 1))
			return (char *) to->blocks[at].address + offset;
	}
	return NULL;
}

static void
relocate_store(RowStore *to, const RowStore *from)
{
	char *heap = relocate(to->owner, from->owner, from->heap.start);

	to->capacity = from->capacity;
	*to->status = *from->status;
	for (int at = 0; at < from->column_count; at++)
	{
		KdsColumn *column = &to->columns[at];

		*column = from->columns[at];
		column->values = relocate(to->owner, from->owner, column->values);
		column->nulls = relocate(to->owner, from->owner, column->nulls);
		if (to->outputs[at].from.kind == VALUE_BYTES)
			column->base = (int64_t) ((uintptr_t) heap - (uintptr_t) from->heap.start);
	}
}

static void
relocate_table(JoinTable *table, const Owner *to, const Owner *from)
{
	uint32_t **arrays[] = {&table->bloom,	&table->index,	 &table->bitmap,
						   &table->repeats, &table->offsets, &table->list};

	table->slots = relocate(to, from, table->slots);
	table->tree.nodes = relocate(to, from, table->tree.nodes);
	table->tree.grid.cells = relocate(to, from, table->tree.grid.cells);
	for (size_t at = 0; at < sizeof(arrays) / sizeof(arrays[0]); at++)
		*arrays[at] = relocate(to, from, *arrays[at]);
}

bool
replica_copy(PipelineRun *to, const PipelineRun *from)
{
	row_store_init(&to->store, &to->sink_memory, to->task->outputs + to->spec->outputs.first,
				   from->store.column_count, false);
	if (!copy_blocks(&to->sink_memory, &from->sink_memory) ||
		!copy_blocks(&to->memory, &from->memory))
		return false;
	relocate_store(&to->store, &from->store);
	to->table = from->table;
	relocate_table(&to->table, &to->memory, &from->memory);
	return true;
}
