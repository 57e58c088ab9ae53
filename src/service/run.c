#include "service/run.h"

#include <poll.h>

#include "protocol/channel.h"
#include "service/batch.h"
#include "service/group_batches.h"
#include "service/inner_side.h"
#include "service/legs.h"
#include "service/marks.h"
#include "service/relay.h"
#include "service/resident_tree.h"
#include "service/stages.h"
#include "service/support.h"
#include "service/team.h"

/* Enough for every warp's tile at once, and few enough for a cancel not to wait on a batch. */
#define MOST_QUESTIONS 262144
/* Enough rows for the backend to find a useful bound among them. */
#define FIRST_BOUNDED_BYTES 65536
#define MOST_SILENT_NANOSECONDS 100000000

/* The pipeline whose groups are the source, if any. */
static const PipelineRun *
grouping_run(const PipelineRun *run)
{
	const Task *task = run->task;

	if (!run->spec->reads_groups || (task->peer->flags & RUN_WITHOUT_GROUPS) != 0)
		return NULL;
	return task->runs[run->spec->grouping];
}

static bool
has_depth(const PipelineRun *run)
{
	for (uint32_t at = 0; at < run->spec->steps.count; at++)
		if (run->task->steps[run->spec->steps.first + at].kind == STAGE_LOOKUP)
			return true;
	return false;
}

bool
run_open_sink(PipelineRun *run)
{
	Task *task = run->task;
	const PipelineSpec *spec = run->spec;
	const PipelineRun *grouping = grouping_run(run);
	Output *outputs = task->outputs + spec->outputs.first;

	if (spec->sink == SINK_GROUPS)
	{
		bool opened = groups_open(&run->groups, &run->sink_memory, spec, outputs,
								  task->accumulators + spec->accumulators.first);

		/* A memo numbers the rows of inner sides that stay. */
		run->groups.memo_considered = run->whole != NULL;
		return opened;
	}
	row_store_init(&run->store, &run->sink_memory, outputs, spec->outputs.count,
				   spec->sink == SINK_RESULT);
	if (spec->sink == SINK_INNER_SIDE)
		return true;
	task->result_buffer =
		LESSER(task->spec->result_buffer, spec->expects_bound ? FIRST_BOUNDED_BYTES : UINT64_MAX);
	return row_store_open(&run->store, task->result_buffer,
						  grouping != NULL && grouping->spill == NULL && !has_depth(run)
							  ? groups_count(&grouping->groups)
							  : UINT32_MAX);
}

static bool
read_groups(PipelineRun *run, const PipelineRun *grouping)
{
	Slices groups;
	bool done;

	if (grouping->spill == NULL)
		return batch_open_groups(run, &grouping->groups);
	groups = slices_of_spill(grouping->spill);
	done = relay_feed(run, &groups);
	slices_free(&groups);
	return done;
}

static bool
start(PipelineRun *run)
{
	const PipelineRun *grouping = grouping_run(run);

	run->started = true;
	if (grouping != NULL && !grouping->finished)
		return budget_fail(&run->task->budget, FAILURE_PROTOCOL);
	return legs_begin(run) && stages_plan(run) && (grouping == NULL || read_groups(run, grouping));
}

static bool
finish(PipelineRun *run)
{
	run->finished = legs_finish(run) &&
					(run->spec->sink != SINK_GROUPS || group_batches_finish(run)) &&
					(run->spec->sink != SINK_INNER_SIDE || inner_side_finish(run));
	return run->finished;
}

/* Opens the next batch, or finishes the pipeline. Sets *idle if there is nothing to do. */
static bool
advance(PipelineRun *run, uint64_t flags, bool *idle)
{
	Input input = task_take_input(run);

	if (input.chunk_count > 0 && run->finished)
	{
		input_clear(run->task->budget.stream, &input);
		return budget_fail(&run->task->budget, FAILURE_PROTOCOL);
	}
	resident_tree_note_input(run, &input, (flags & RUN_LAST) != 0);
	if ((flags & RUN_ONLY_NAMES) != 0)
	{
		run->has_other_origins |= (flags & RUN_LAST) == 0;
		run->origins_are_named = true;
	}
	if (run->finished || (flags & RUN_ONLY_NAMES) != 0)
	{
		batch_end_input(run, &input);
		return *idle = true;
	}
	if (input.chunk_count > 0)
		return batch_open_input(run, input);
	if ((*idle = (flags & RUN_LAST) == 0))
		return true;
	/* Shallowest first: these rows can still match at the deeper depths. */
	while (run->unmatched_done < run->stage_count)
		if (stage_releases_unmatched(&run->stages[run->unmatched_done++]))
			return marks_release(run, run->unmatched_done - 1, true);
	return finish(run);
}

/* An outbound store that holds rows is emptied instead. */
static bool
tend_store(PipelineRun *run, RowStore *store)
{
	if (!row_store_overflowed(store) || (store->outbound && row_store_rows(store) > 0))
		return true;
	if (store->outbound && store->capacity == 0)
		return row_store_open(store, run->task->spec->result_buffer, MOST_QUESTIONS);
	return row_store_grow(store);
}

static bool
peer_has_left(const Peer *peer)
{
	struct pollfd watched = {.fd = peer->socket, .events = POLLRDHUP};

	return poll(&watched, 1, 0) > 0;
}

/* Returns false if the backend has left. */
static bool
keep_in_touch(Peer *peer)
{
	if (clock_nanoseconds() - peer->asked_at < MOST_SILENT_NANOSECONDS)
		return !peer_has_left(peer);
	return peer->exchange(peer, (Reply){.kind = REPLY_WORKING});
}

/* A spill needs its own strings, and a batch of an inner side does not outlive the sink. */
static void
copy_all_strings(PipelineRun *run)
{
	Output *outputs = run->task->outputs + run->spec->outputs.first;

	for (uint32_t at = 0; at < run->spec->outputs.count; at++)
		outputs[at].copied = outputs[at].from.kind == VALUE_BYTES;
}

/* Each time that a bound has not made the rest fit. */
static bool
widen_result_buffer(PipelineRun *run)
{
	Task *task = run->task;

	if (run->spec->sink != SINK_RESULT || task->result_buffer == task->spec->result_buffer ||
		!run->batch.resumes || run->store.status->heap_used + run->store.status->rows > 0)
		return true;
	task->result_buffer = LESSER(4 * task->result_buffer, task->spec->result_buffer);
	return row_store_open(&run->store, task->result_buffer, UINT32_MAX);
}

static bool
launch(PipelineRun *run)
{
	bool in_batches = run->spill != NULL || run->whole != NULL;

	if ((run->batch.resumes || in_batches) && !keep_in_touch(run->task->peer))
		return budget_fail(&run->task->budget, FAILURE_PROTOCOL);
	if (in_batches)
		copy_all_strings(run);
	if (!widen_result_buffer(run) || !batch_launch(run))
		return false;
	for (uint32_t stage = 0; stage < run->stage_count; stage++)
		if (run->stages[stage].may_ask && !tend_store(run, &run->states[stage].questions))
			return false;
	if (run->spec->sink == SINK_GROUPS)
		return group_batches_tend(run);
	return run->spec->sink == SINK_INNER_SIDE ? inner_side_tend(run) : tend_store(run, &run->store);
}

static Reply
export_reply(const PipelineRun *run, RowStore *store, ReplyKind kind, uint64_t value)
{
	return (Reply){
		.kind = kind, .value = value, .size = row_store_export(store, &run->task->peer->buffer)};
}

static bool
has_result_rows(const PipelineRun *run)
{
	return run->spec->sink == SINK_RESULT && row_store_rows(&run->store) > 0;
}

/* Launches until the backend has something to do, or the batch is finished: REPLY_DONE. */
static Reply
work_on_batch(PipelineRun *run)
{
	do
	{
		if (has_result_rows(run) && row_store_overflowed(&run->store))
			return export_reply(run, &run->store, REPLY_ROWS, false);
		for (uint32_t stage = 0; stage < run->stage_count; stage++)
			if (run->stages[stage].may_ask && row_store_rows(&run->states[stage].questions) > 0)
				return export_reply(run, &run->states[stage].questions, REPLY_QUESTIONS,
									run->states[stage].step);
	} while (run->batch.open && launch(run));
	return (Reply){.kind = REPLY_DONE};
}

/* Hands each reply to the backend, until the step is done. */
static bool
repeat_until_done(PipelineRun *run, Reply (*step)(PipelineRun *run))
{
	Task *task = run->task;

	while (task->budget.failure == FAILURE_NONE)
	{
		Reply reply = step(run);

		if (reply.kind == REPLY_DONE || task->budget.failure != FAILURE_NONE)
			break;
		if (reply.kind == REPLY_ROWS)
			reply.value = false;
		if (!task->peer->exchange(task->peer, reply))
			budget_fail(&task->budget, FAILURE_PROTOCOL);
	}
	return task->budget.failure == FAILURE_NONE;
}

bool
run_drain(PipelineRun *run)
{
	return repeat_until_done(run, work_on_batch);
}

static uint64_t
current_flags(const Task *task)
{
	return task->team != NULL ? task->team->flags : task->peer->flags;
}

/* The reply means nothing if the task has failed. */
static Reply
work(PipelineRun *run)
{
	const Task *task = run->task;
	bool idle = false;
	bool going = run->started || start(run);

	while (going && !idle)
	{
		Reply reply = work_on_batch(run);

		if (reply.kind != REPLY_DONE)
			return reply;
		going = task->budget.failure == FAILURE_NONE && advance(run, current_flags(task), &idle);
	}
	if (going && current_flags(task) != 0 && has_result_rows(run))
		return export_reply(run, &run->store, REPLY_ROWS, true);
	return (Reply){.kind = REPLY_DONE, .value = run->table.rows};
}

static bool
work_as_member(PipelineRun *run)
{
	return repeat_until_done(run, work);
}

/* All members must finish or none, so flags that the backend changes meanwhile wait for a new
 * round. */
static Reply
work_as_team(Task *task, uint32_t pipeline)
{
	do
	{
		task->team->flags = task->peer->flags & (RUN_LAST | RUN_FLUSH);
		team_run(task->team, pipeline, work_as_member);
	} while (task->budget.failure == FAILURE_NONE &&
			 task->team->flags != (task->peer->flags & (RUN_LAST | RUN_FLUSH)));
	return (Reply){.kind = REPLY_DONE, .value = task->runs[pipeline]->table.rows};
}

/* A clock that stops while the work waits for the backend or for its turn. */
static uint64_t
working_nanoseconds(const Peer *peer)
{
	return clock_nanoseconds() - peer->waited_nanoseconds - peer->ticket.waited;
}

Reply
run_pipeline(Task *task, uint32_t pipeline, uint64_t flags)
{
	PipelineRun *run = task->runs[pipeline];
	const PipelineSpec *spec = run->whole != NULL ? run->whole : run->spec;
	uint64_t *spent = spec->sink == SINK_INNER_SIDE ? &task->report.build_nanoseconds
													: &task->report.kernel_nanoseconds;
	uint64_t started = working_nanoseconds(task->peer);
	Reply reply = {0};

	task->peer->flags = flags;
	if (task->budget.failure == FAILURE_NONE)
		reply = task->team != NULL ? work_as_team(task, pipeline) : work(run);
	*spent += working_nanoseconds(task->peer) - started;
	if (task->budget.failure != FAILURE_NONE)
		return (Reply){.kind = REPLY_FAILED, .value = task->budget.failure};
	return reply;
}

Headway
run_headway(Task *task, uint32_t pipeline)
{
	Headway headway = {0};

	for (uint32_t ordinal = 0; ordinal < device.count; ordinal++)
	{
		const PipelineRun *run = task_on_device(task, ordinal)->runs[pipeline];

		headway.source_rows += run->source_rows - LESSER(batch_unread_rows(run), run->source_rows);
		headway.batches += run->task->report.batches;
	}
	return headway;
}

bool
run_take_answers(PipelineRun *run, uint32_t step, const ChunkHead *answers)
{
	Budget *budget = &run->task->budget;

	if (run->task->asking_run != NULL)
		run = run->task->asking_run;
	run->has_other_origins = true;
	for (uint32_t at = 0; at < run->stage_count; at++)
	{
		Stage *stage = &run->stages[at];
		Column **columns;

		if (run->states[at].step != step || !stage->may_ask ||
			answers->column_count != stage->result_count + 1u)
			continue;
		batch_drop_answers(run, at);
		columns = host_allocate(answers->column_count, sizeof(Column *));
		if (!chunk_upload(budget->stream, answers, columns))
		{
			free(columns);
			return budget_fail(budget, FAILURE_DEVICE_MEMORY);
		}
		run->states[at].answers = columns;
		stage->inquiry.answer_count = answers->rows;
		return true;
	}
	return budget_fail(budget, FAILURE_PROTOCOL);
}
