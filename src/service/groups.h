/*
 * The host's side of a GroupTable: its memory, its growth, and turning it into columns.
 */
#ifndef GPUJOIN_GROUPS_H
#define GPUJOIN_GROUPS_H

#include "service/row_store.h"

typedef struct Groups
{
	Owner *owner;
	Output *outputs;
	const Accumulator *accumulators;
	GroupTable table;
	GroupStatus status;
	uint64_t expected;
	double share_seen; /* a low guess at how much of the input has been added, or 0 */
	bool memo_considered;
	KdsColumn *columns; /* once finished: the outputs, then the words of the totals */
} Groups;

extern bool groups_open(Groups *groups, Owner *owner, const PipelineSpec *spec, Output *outputs,
						const Accumulator *accumulators);
extern void groups_free(Groups *groups);

extern uint32_t groups_count(const Groups *groups);
/* A group can exist while all its rows still wait for the heap. */
extern bool groups_hold_rows(const Groups *groups);
/* As for a RowStore: mirror first, describe later. */
extern GroupTable groups_mirror(Groups *groups, Arguments *arguments);
extern void groups_describe(const Groups *groups, Arguments *arguments, GroupTable *described);
/* Before the first launch, once it is known which strings are copied. */
extern bool groups_reserve_heap(Groups *groups);
extern uint64_t groups_group_size(const Groups *groups);
/* What groups_finish would allocate for a full table. */
extern uint64_t groups_finished_size(const Groups *groups);
/* The least that groups_tend and groups_finish would now need, or 0 if every group had room. */
extern uint64_t groups_growth(const Groups *groups);
/* After a launch: makes room if a group did not fit, and fails if a total is not exact. */
extern bool groups_tend(Groups *groups, Arguments *arguments);
extern bool groups_finish(Groups *groups, Arguments *arguments);

#endif
