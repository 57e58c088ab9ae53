/*
 * The executor's state for one GpuJoin.
 */
#ifndef GPUJOIN_STATE_H
#define GPUJOIN_STATE_H

#include "compile/task.h"
#include "exec/rows.h"
#include "feed/source.h"

/* Where a pipeline stands between requests. */
typedef struct Progress
{
	TaskPipeline *pipeline;
	Source *source; /* NULL once it has no more */
	bool wants_input;
	bool skips_groups;
	bool holds_reply; /* one that came while workers were running */
	Reply reply;
	FeedTotals fed_before;
} Progress;

typedef struct DepthTotals
{
	StepReport steps; /* rows are summed over the scans */
	uint64 rechecks;
	uint64 rows_pruned;
	bool reported;
} DepthTotals;

/* What EXPLAIN ANALYZE shows, summed over the scans. */
typedef struct Totals
{
	FeedTotals *feed;
	DepthTotals *depths; /* by the join's number, less one */
	TaskReport device;
	uint64 verdicts;
	uint64 rows_beyond_bound;
	uint64 feed_nanoseconds;
	uint64 verdict_nanoseconds;
	uint64 fetch_nanoseconds; /* all but turning rows into tuples */
} Totals;

typedef struct Cutoff Cutoff;

typedef struct GpuJoinState
{
	CustomScanState base;
	Chain *chain;
	bool may_stop_early;
	bool may_rescan;
	SortState *sort;  /* the parent, if it is one */
	int own_subplans; /* those of the projection, which come first */

	Host host;
	TupleTableSlot *columns; /* the chain's, as the host's expressions see them */
	ExprState *having;
	ProjectionInfo *targets; /* NULL if rows go straight to the scan slot */
	Connection *connection;
	Failure fallback; /* why the chain runs; once it has, it always does */

	/* One scan. Its task outlives it, for the inner sides that the next may keep. */
	MemoryContext task_memory;
	Task *task;
	uint64 task_id;
	Bitmapset *changed; /* parameters, since the task was compiled */
	bool scanning;
	bool restarts; /* the task was provisional, and is out of date */
	bool finished;
	Progress result;
	Rows rows;
	Cutoff *cutoff;
	uint64 rows_returned;
	ErrorData *deferred_error;

	Totals totals;
} GpuJoinState;

#endif
