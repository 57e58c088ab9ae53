#include "postgres.h"

#include "feed/replay.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

typedef struct Replay
{
	Tuplestorestate *rows;
	TupleTableSlot *slot;
	bool is_complete;
} Replay;

static Replay *
replay_begin(PlanState *plan)
{
	Replay *replay = palloc(sizeof(Replay));

	*replay = (Replay){tuplestore_begin_heap(false, false, work_mem),
					   MakeSingleTupleTableSlot(ExecGetResultType(plan), &TTSOpsMinimalTuple)};
	return replay;
}

TupleTableSlot *
replay_next(ChainNode *leaf, bool records)
{
	Replay *replay;
	TupleTableSlot *row;

	if (records && !leaf->was_run)
		leaf->replay = replay_begin(leaf->state);
	leaf->was_run = true;
	if ((replay = leaf->replay) == NULL)
		return ExecProcNode(leaf->state);
	if (!tuplestore_ateof(replay->rows) &&
		tuplestore_gettupleslot(replay->rows, true, false, replay->slot))
		return replay->slot;
	if (replay->is_complete)
		return NULL;
	row = ExecProcNode(leaf->state);
	if (TupIsNull(row))
		replay->is_complete = true;
	else if (records)
		tuplestore_puttupleslot(replay->rows, row);
	else
		replay_end(leaf);
	return row;
}

/* A leaf whose parameters have changed rewinds itself when it next runs. */
void
replay_restart(ChainNode *leaf)
{
	if (leaf->replay != NULL)
	{
		tuplestore_rescan(leaf->replay->rows);
		return;
	}
	if (leaf->was_run && leaf->state->chgParam == NULL)
		ExecReScan(leaf->state);
	leaf->was_run = false;
}

void
replay_end(ChainNode *leaf)
{
	if (leaf->replay == NULL)
		return;
	ExecDropSingleTupleTableSlot(leaf->replay->slot);
	tuplestore_end(leaf->replay->rows);
	pfree(leaf->replay);
	leaf->replay = NULL;
}
