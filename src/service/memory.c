#include "service/memory.h"

#include "service/support.h"

#define MOST_PASSAGE ((uint64_t) 30 << 20)
/* With less, batches would hold a few rows each. */
#define LEAST_BATCHED_MEMORY ((uint64_t) 64 << 10)

/*
 * Passing memory, the driver and other tasks need some of the device too. A little is always tried
 * for, so that a crowded device does not shrink the batches to a row each.
 */
uint64_t
budget_room(const Budget *budget)
{
	uint64_t usable = device.report.memory_total / 16 * 15;
	uint64_t taken = device_memory_used(budget->stream->device);
	uint64_t spare = (usable - LESSER(taken, usable)) / 4 * 3;

	return LESSER(budget->limit - LESSER(budget->used, budget->limit),
				  GREATER(spare, usable / 256));
}

uint64_t
budget_reach(const Budget *budget)
{
	return budget->used + budget_room(budget);
}

uint64_t
budget_passage(const Budget *budget)
{
	return LESSER(GREATER(budget_reach(budget) / 8, LEAST_BATCHED_MEMORY), MOST_PASSAGE);
}

bool
budget_allows_batches(const Budget *budget)
{
	return budget_reach(budget) >= LEAST_BATCHED_MEMORY;
}

uint64_t
budget_share(const Budget *budget, uint64_t wanted)
{
	return LESSER(wanted, budget_room(budget) / 8);
}

void *
memory_allocate(Owner *owner, uint64_t size, Charge charge)
{
	Budget *budget = owner->budget;
	Block block = {NULL, size, charge};

	if (charge == CHARGED && budget->used + size > budget->limit)
		budget_fail(budget, FAILURE_WORK_MEM);
	else if ((block.address = device_allocate(budget->stream, size)) == NULL)
		budget_fail(budget, FAILURE_DEVICE_MEMORY);
	else
	{
		APPEND(owner->blocks, owner->block_count, block);
		budget->used += charge == CHARGED ? size : 0;
		budget->peak = GREATER(budget->peak, budget->used);
	}
	return block.address;
}

void *
memory_allocate_zeros(Owner *owner, uint64_t size, Charge charge)
{
	void *address = memory_allocate(owner, size, charge);

	if (address != NULL)
		device.zero(owner->budget->stream, address, size);
	return address;
}

/* The block has no address if it was not the owner's. */
static Block
disown(Owner *owner, const void *address)
{
	for (uint32_t at = owner->block_count; address != NULL && at-- > 0;)
	{
		Block block = owner->blocks[at];

		if (block.address != address)
			continue;
		owner->blocks[at] = owner->blocks[--owner->block_count];
		return block;
	}
	return (Block){0};
}

void
memory_hand_over(Owner *from, Owner *to, void *address)
{
	APPEND(to->blocks, to->block_count, disown(from, address));
}

void
memory_release(Owner *owner, void *address)
{
	Block block = disown(owner, address);

	if (block.address == NULL)
		return;
	device_release(owner->budget->stream, address, block.size);
	owner->budget->used -= block.charge == CHARGED ? block.size : 0;
}

void
memory_release_all(Owner *owner)
{
	while (owner->block_count > 0)
		memory_release(owner, owner->blocks[owner->block_count - 1].address);
	free(owner->blocks);
	owner->blocks = NULL;
}
