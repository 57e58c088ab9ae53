#include "service/run.h"

#include <poll.h>

#include "protocol/channel.h"
#include "service/batch.h"
#include "service/join_table.h"
#include "service/stages.h"
#include "service/support.h"

/* Enough for every warp's tile at once, and few enough for a cancel not to wait on a batch. */
#define MOST_QUESTIONS 262144

static const Groups *
source_groups(const PipelineRun *run)
{
	const Task *task = run->task;
	size_t index = run->spec - task->pipelines;

	if (index == 0 || task->pipelines[index - 1].sink != SINK_GROUPS)
		return NULL;
	return &task->runs[index - 1]->groups;
}

static bool
start(PipelineRun *run)
{
	Task *task = run->task;
	const PipelineSpec *spec = run->spec;
	const Groups *groups = source_groups(run);
	Output *outputs = task->outputs + spec->outputs.first;

	if (groups != NULL && groups->columns == NULL)
		return budget_fail(&task->budget, FAILURE_PROTOCOL);
	if (!stages_plan(run))
		return false;
	if (spec->sink == SINK_GROUPS)
		return groups_open(&run->groups, &run->memory, spec, outputs,
						   task->accumulators + spec->accumulators.first);
	row_store_init(&run->store, &run->memory, outputs, spec->outputs.count,
				   spec->sink == SINK_RESULT);
	if (spec->sink == SINK_INNER_SIDE)
		return true;
	return row_store_open(&run->store, task->spec->result_buffer,
						  groups != NULL ? groups_count(groups) : UINT32_MAX) &&
		   (groups == NULL || batch_open_groups(run, groups));
}

static bool
finish(PipelineRun *run)
{
	Arguments *arguments = run->task->arguments;

	if (run->spec->sink == SINK_GROUPS && !groups_finish(&run->groups, arguments))
		return false;
	if (run->spec->sink == SINK_INNER_SIDE)
	{
		if (!row_store_reserve(&run->store, 1))
			return false;
		row_store_seal(&run->store);
		if (!join_table_build(run))
			return false;
	}
	run->finished = true;
	return true;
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
	if (input.chunk_count > 0)
		return batch_open_input(run, input);
	*idle = run->finished || (flags & RUN_LAST) == 0;
	if (*idle)
		return true;
	/* Shallowest first: these rows can still match at the deeper depths. */
	while (run->unmatched_done < run->stage_count)
		if (stage_releases_unmatched(&run->stages[run->unmatched_done++]))
			return batch_open_unmatched(run, run->unmatched_done - 1);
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
launch(PipelineRun *run)
{
	if (!batch_launch(run))
		return false;
	for (uint32_t stage = 0; stage < run->stage_count; stage++)
		if (run->stages[stage].may_ask && !tend_store(run, &run->states[stage].questions))
			return false;
	if (run->spec->sink == SINK_GROUPS)
		return groups_tend(&run->groups, run->task->arguments);
	return tend_store(run, &run->store);
}

static Reply
export_reply(RowStore *store, SharedBuffer **buffer, ReplyKind kind, uint64_t value)
{
	return (Reply){.kind = kind, .value = value, .size = row_store_export(store, buffer)};
}

static bool
peer_has_left(int peer)
{
	struct pollfd watched = {.fd = peer, .events = POLLRDHUP};

	return poll(&watched, 1, 0) > 0;
}

/* The reply means nothing if the task has failed. */
static Reply
work(PipelineRun *run, uint64_t flags, SharedBuffer **buffer, int peer)
{
	bool returns_rows = run->spec->sink == SINK_RESULT;
	bool idle = false;
	bool going = run->stages != NULL || start(run);

	while (going)
	{
		bool has_rows = returns_rows && row_store_rows(&run->store) > 0;

		if (has_rows && row_store_overflowed(&run->store))
			return export_reply(&run->store, buffer, REPLY_ROWS, false);
		for (uint32_t stage = 0; stage < run->stage_count; stage++)
			if (run->stages[stage].may_ask && row_store_rows(&run->states[stage].questions) > 0)
				return export_reply(&run->states[stage].questions, buffer, REPLY_QUESTIONS,
									run->states[stage].step);
		if (idle && has_rows && flags != 0)
			return export_reply(&run->store, buffer, REPLY_ROWS, true);
		if (idle)
			break;

		if (!run->batch.open)
			going = advance(run, flags, &idle);
		else if (run->batch.resumes && peer_has_left(peer))
			going = budget_fail(&run->task->budget, FAILURE_PROTOCOL);
		else
			going = launch(run);
	}
	return (Reply){.kind = REPLY_DONE, .value = run->table.rows};
}

Reply
run_pipeline(PipelineRun *run, uint64_t flags, SharedBuffer **buffer, int peer)
{
	Task *task = run->task;
	uint64_t started = clock_nanoseconds();
	Reply reply = {0};

	if (task->budget.failure == FAILURE_NONE)
		reply = work(run, flags, buffer, peer);
	if (run->spec->sink == SINK_INNER_SIDE)
		task->report.build_nanoseconds += clock_nanoseconds() - started;
	else
		task->report.kernel_nanoseconds += clock_nanoseconds() - started;
	if (task->budget.failure != FAILURE_NONE)
		return (Reply){.kind = REPLY_FAILED, .value = task->budget.failure};
	return reply;
}

bool
run_take_answers(PipelineRun *run, uint32_t step, const ChunkHead *answers)
{
	Budget *budget = &run->task->budget;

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
