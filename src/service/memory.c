#include "service/memory.h"

#include "service/support.h"

uint64_t
budget_share(const Budget *budget, uint64_t wanted)
{
	return LESSER(wanted, (budget->limit - LESSER(budget->used, budget->limit)) / 8);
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

void
memory_release(Owner *owner, void *address)
{
	for (uint32_t at = owner->block_count; address != NULL && at-- > 0;)
	{
		Block block = owner->blocks[at];

		if (block.address != address)
			continue;
		device_release(owner->budget->stream, address, block.size);
		owner->budget->used -= block.charge == CHARGED ? block.size : 0;
		owner->blocks[at] = owner->blocks[--owner->block_count];
		return;
	}
}

void
memory_release_all(Owner *owner)
{
	while (owner->block_count > 0)
		memory_release(owner, owner->blocks[owner->block_count - 1].address);
	free(owner->blocks);
	owner->blocks = NULL;
}
