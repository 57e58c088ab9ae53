#include "postgres.h"

#include "exec/scan.h"

#include "compile/provisional.h"
#include "exec/cutoff.h"
#include "exec/report.h"
#include "exec/verdicts.h"
#include "executor/executor.h"
#include "feed/replay.h"
#include "nodes/makefuncs.h"
#include "protocol/channel.h"
#include "settings.h"
#include "shared_state.h"
#include "utils/rel.h"

typedef struct Consumer
{
	GpuJoinState *state;
	Progress *progress;
} Consumer;

static bool
goes_on(const GpuJoinState *state)
{
	return connection_is_sound(state->connection) && !state->restarts;
}

static Reply
request_run(const GpuJoinState *state, const TaskPipeline *pipeline, uint64 flags)
{
	return connection_request(
		state->connection,
		(Request){.kind = REQUEST_RUN, .pipeline = pipeline->index, .flags = flags});
}

static bool
consume_while_feeding(void *argument)
{
	Consumer *consumer = argument;
	Progress *progress = consumer->progress;
	uint64 started = clock_nanoseconds();

	progress->reply = request_run(consumer->state, progress->pipeline, 0);
	progress->holds_reply = progress->reply.kind != REPLY_DONE;
	consumer->state->totals.feed_nanoseconds -= clock_nanoseconds() - started;
	return !progress->holds_reply;
}

static bool
needs_host(const TaskPipeline *pipeline)
{
	ListCell *cell;

	foreach(cell, pipeline->steps)
		if (((TaskStep *) lfirst(cell))->program.uses_host)
			return true;
	return pipeline->spec.sink == SINK_RESULT;
}

/* What the statistics say that a leaf has before its filters; negative if nothing is known. */
static int64
expected_rows(const ChainNode *leaf)
{
	double rows = leaf->members != NIL ? members_rows(leaf->members) : leaf->state->plan->plan_rows;

	return (int64) Min(rows, (double) (PG_INT64_MAX / 2));
}

static void
show_pipeline(Activity *activity, const TaskPipeline *pipeline)
{
	static const char *const phases[] = {
		[SINK_INNER_SIDE] = "building", [SINK_GROUPS] = "aggregating", [SINK_RESULT] = "returning"};

	activity_set_phase(activity, phases[pipeline->spec.sink], 0, expected_rows(pipeline->source));
}

/* Rows and questions end a round of workers, so a pipeline that has them runs between rounds. */
static void
start_pipeline(GpuJoinState *state, TaskPipeline *pipeline, bool reads_source, Progress *progress)
{
	Consumer *consumer = palloc(sizeof(Consumer));
	Pace pace = {needs_host(pipeline) ? NULL : consume_while_feeding, consumer,
				 (state->may_stop_early && pipeline->spec.sink == SINK_RESULT) ||
					 pipeline->is_provisional};

	show_pipeline(state->connection->activity, pipeline);
	*consumer = (Consumer){state, progress};
	*progress = (Progress){
		.pipeline = pipeline, .skips_groups = !reads_source, .fed_before = *state->totals.feed};
	progress->wants_input = reads_source && pipeline->grouper == NULL;
	if (progress->wants_input)
		progress->source =
			source_begin(pipeline, state->connection, state->task_id, pace, state->totals.feed);
}

static void
feed_pipeline(GpuJoinState *state, Progress *progress)
{
	uint64 started = clock_nanoseconds();

	if (!source_feed(progress->source))
	{
		source_end(progress->source);
		progress->source = NULL;
	}
	progress->wants_input = false;
	state->totals.feed_nanoseconds += clock_nanoseconds() - started;
}

static uint64
run_flags(const GpuJoinState *state, const Progress *progress)
{
	if (progress->source == NULL)
		return RUN_LAST | (state->deferred_error != NULL ? RUN_INCOMPLETE : 0) |
			   (progress->skips_groups ? RUN_WITHOUT_GROUPS : 0);
	return progress->pipeline->spec.sink == SINK_RESULT ? RUN_FLUSH : 0;
}

/* Returns true when rows are in the buffer, and false when the pipeline has finished or failed. */
static bool
advance_pipeline(GpuJoinState *state, Progress *progress)
{
	while (goes_on(state) && !(progress->wants_input && progress->source == NULL))
	{
		Reply reply;

		if (progress->wants_input)
			feed_pipeline(state, progress);
		if (!progress->holds_reply)
			progress->reply = request_run(state, progress->pipeline, run_flags(state, progress));
		progress->holds_reply = false;
		reply = progress->reply;
		progress->wants_input =
			reply.kind == REPLY_DONE || (reply.kind == REPLY_ROWS && reply.value);
		if (reply.kind == REPLY_ROWS)
			return true;
		if (reply.kind == REPLY_QUESTIONS)
		{
			uint64 started = clock_nanoseconds();

			state->restarts = !verdicts_answer(state, progress->pipeline,
											   list_nth(state->task->steps, (int) reply.value));
			state->totals.verdict_nanoseconds += clock_nanoseconds() - started;
		}
		else if (reply.kind == REPLY_DONE && progress->source == NULL && !progress->skips_groups)
			state->restarts = provisional_pipeline_ended(progress->pipeline);
		if (state->restarts)
			report_forget(state, progress);
	}
	return false;
}

static bool
gates_are_open(GpuJoinState *state, const ChainNode *node)
{
	ListCell *cell;

	foreach(cell, node->gates)
	{
		bool is_null;
		Datum open = ExecEvalExprSwitchContext(host_prepare(&state->host, lfirst(cell)),
											   state->host.context, &is_null);

		if (is_null || !DatumGetBool(open))
			return false;
	}
	return true;
}

static void run_blocking_pipeline(GpuJoinState *state, TaskPipeline *pipeline, bool wanted,
								  bool gated);

/*
 * Builds a pipeline's inner sides, the highest first, and then any groups that are its source.
 * Returns whether the source need be read. Nothing is read below a closed gate or an empty inner
 * side, as in the chain. An inner side below a gate is never kept, because the gate may be closed
 * the next time.
 */
static bool
prepare_inputs(GpuJoinState *state, const TaskPipeline *pipeline, bool wanted, bool gated)
{
	for (int depth = list_length(pipeline->depths) - 1; depth >= 0; depth--)
	{
		const ChainNode *join = list_nth(pipeline->depths, depth);
		TaskPipeline *inner = list_nth(pipeline->inners, depth);

		gated |= join->gates != NIL;
		wanted = wanted && goes_on(state) && gates_are_open(state, join);
		if (!inner->spec.kept)
			run_blocking_pipeline(state, inner, wanted && !inner->is_withheld, gated);
		wanted &= inner->built_rows > 0 || inner->is_withheld || inner->is_on_trial ||
				  join_keeps_unmatched_outer(join->join);
	}
	wanted = wanted && goes_on(state) && gates_are_open(state, pipeline->source);
	if (wanted && pipeline->grouper != NULL)
		run_blocking_pipeline(state, pipeline->grouper, true,
							  gated || pipeline->source->gates != NIL);
	return wanted;
}

static void
run_blocking_pipeline(GpuJoinState *state, TaskPipeline *pipeline, bool wanted, bool gated)
{
	Progress progress;

	start_pipeline(state, pipeline, prepare_inputs(state, pipeline, wanted, gated), &progress);
	advance_pipeline(state, &progress);
	if (progress.source != NULL)
		source_end(progress.source);
	pipeline->built = wanted && !gated && goes_on(state);
	pipeline->built_rows = progress.reply.value;
}

/* Returns false, having failed the connection, if the task cannot be described to the service. */
static bool
begin_task(GpuJoinState *state, const Task *previous)
{
	Connection *connection = state->connection;
	bool keeps = previous != NULL && connection->line.socket >= 0;
	StringInfo spec;

	if (!connection_open(connection))
		return false;
	if ((state->task = task_compile(state->chain, &state->host)) == NULL)
		return connection_fail(connection, FAILURE_EXPRESSION);
	if (keeps)
		task_keep_inner_sides(state->task, previous, state->changed);
	if (gpujoin_settings.log_declined && (!keeps || previous->is_provisional) &&
		!state->task->is_provisional)
		report_host_steps(state->task);
	state->cutoff = cutoff_create(state);
	spec = task_serialize(state->task);
	state->task_id =
		connection_send(connection, (Request){.kind = REQUEST_BEGIN, .size = spec->len}, spec->data)
			.value;
	return connection_is_sound(connection);
}

static void
start_scan(GpuJoinState *state)
{
	MemoryContext previous_memory = state->task_memory;
	Task *task;
	TaskPipeline *result;
	bool begun;

	state->task_memory = AllocSetContextCreate(state->base.ss.ps.state->es_query_cxt,
											   "gpujoin task", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(state->task_memory);
	state->scanning = true;
	state->restarts = false;
	state->connection->activity = activity_begin("join");
	state->deferred_error = NULL;
	state->cutoff = NULL;
	state->rows_returned = 0;
	begun = begin_task(state, state->task);
	bms_free(state->changed);
	state->changed = NULL;
	if (previous_memory != NULL)
		MemoryContextDelete(previous_memory);
	if (!begun)
		return;

	task = state->task;
	result = task_result_pipeline(task);
	start_pipeline(state, result, prepare_inputs(state, result, true, false), &state->result);
	state->rows = task->grouping != NULL ? rows_of_groups(task)
										 : rows_of_columns(state->chain, result->stored);
	for (int column = 0; state->targets == NULL && column < state->rows.value_count; column++)
		state->rows.columns[column].position = column;
}

/* The inner sides that are complete are kept. */
static void
restart_scan(GpuJoinState *state)
{
	ListCell *cell;

	if (state->base.ss.ps.instrument != NULL)
		report_collect(state);
	foreach(cell, state->chain->leaves)
		replay_restart(lfirst(cell));
	start_scan(state);
}

bool
scan_fetch(GpuJoinState *state)
{
	MemoryContext caller = CurrentMemoryContext;
	uint64 started = clock_nanoseconds();
	bool fetched;

	if (!state->scanning)
	{
		provisional_rescan(state->chain, state->changed);
		start_scan(state);
	}
	MemoryContextSwitchTo(state->task_memory);
	if (state->cutoff != NULL)
		cutoff_send_bound(state->cutoff, state->connection);
	while (!(fetched = advance_pipeline(state, &state->result)) && state->restarts &&
		   connection_is_sound(state->connection))
		restart_scan(state);
	if (fetched)
		rows_open(&state->rows, state->connection->line.buffer);
	MemoryContextSwitchTo(caller);
	state->totals.fetch_nanoseconds += clock_nanoseconds() - started;
	if (!fetched && state->deferred_error != NULL && connection_is_sound(state->connection))
		ReThrowError(state->deferred_error);
	return fetched;
}

void
scan_stop(GpuJoinState *state)
{
	ListCell *cell;

	if (!state->scanning)
		return;
	foreach(cell, state->chain->leaves)
		replay_end(lfirst(cell));
	if (connection_is_sound(state->connection))
	{
		counter_add(COUNTER_OFFLOADS, 1);
		counter_add(COUNTER_ROWS_RETURNED, state->rows_returned);
		if (state->base.ss.ps.instrument != NULL)
			report_collect(state);
	}
	activity_end(state->connection->activity);
	state->scanning = false;
	state->rows = (Rows){0};
	if (!state->may_rescan || !connection_is_sound(state->connection))
		connection_close(state->connection);
}
