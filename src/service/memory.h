/*
 * A task's device memory. Each block has an owner, which frees whatever is left when it ends.
 */
#ifndef GPUJOIN_MEMORY_H
#define GPUJOIN_MEMORY_H

#include "service/device.h"

typedef struct Budget
{
	Stream *stream;
	uint64_t limit; /* gpujoin.work_mem */
	uint64_t used;
	uint64_t peak;
	Failure failure; /* why the task cannot go on */
} Budget;

/*
 * Memory that grows with the data counts against the budget, and is all taken before the first row
 * is returned. Memory that rows only pass through is bounded where it is sized.
 */
typedef enum Charge
{
	CHARGED,
	PASSING
} Charge;

typedef struct Block
{
	void *address;
	uint64_t size;
	Charge charge;
} Block;

typedef struct Owner
{
	Budget *budget;
	Block *blocks;
	uint32_t block_count;
} Owner;

/* Records the first failure, and returns false. */
static inline bool
budget_fail(Budget *budget, Failure failure)
{
	if (budget->failure == FAILURE_NONE)
		budget->failure = failure;
	return false;
}

/* What more the task may take: the rest of its limit, or of the device if that is less. */
extern uint64_t budget_room(const Budget *budget);
/* That and what it has. */
extern uint64_t budget_reach(const Budget *budget);
/* The size of a chunk on its way to or from a spill. */
extern uint64_t budget_passage(const Budget *budget);
extern bool budget_allows_batches(const Budget *budget);
/* A size for a guess: never more than a part of what is left. */
extern uint64_t budget_share(const Budget *budget, uint64_t wanted);

/* These return NULL after recording the failure. */
extern void *memory_allocate(Owner *owner, uint64_t size, Charge charge);
extern void *memory_allocate_zeros(Owner *owner, uint64_t size, Charge charge);
extern void memory_hand_over(Owner *from, Owner *to, void *address);
extern void memory_release(Owner *owner, void *address);
extern void memory_release_all(Owner *owner);

#endif
