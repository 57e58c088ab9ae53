#include "execute.h"

static Reply
request(Execution *execution, Request what, Message payload)
{
	Reply reply = {.kind = REPLY_FAILED, .value = execution->failure};

	what.task = execution->task;
	if (execution->failure == FAILURE_NONE)
		reply = client_request(what, payload);
	if (reply.kind == REPLY_FAILED)
		execution->failure = reply.value;
	return reply;
}

Execution
execution_begin(const Plan *plan)
{
	Span outputs = plan_pipelines(plan)[plan->pipeline_count - 1].outputs;
	char kinds[MOST_COLUMNS + 1] = {0};

	CHECK(outputs.count <= MOST_COLUMNS);
	for (uint32_t at = 0; at < outputs.count; at++)
		kinds[at] = kind_letter(
			((const Output *) plan->arrays[ARRAY_OUTPUTS].data)[outputs.first + at].from.kind);
	return (Execution){
		.plan = plan, .task = client_begin(plan_serialize(plan)), .rows = rows_new(kinds)};
}

void
execution_feed(Execution *execution, uint32_t pipeline, Message chunk)
{
	request(execution, (Request){.kind = REQUEST_FEED, .pipeline = pipeline}, chunk);
}

static void
answer(Execution *execution, uint32_t pipeline, uint32_t step)
{
	const Plan *plan = execution->plan;
	Rows *questions = rows_like_chunk(client_payload());
	Rows *answers;

	CHECK(step < plan->step_count && plan->answerers[step] != NULL);
	answers = rows_new(scratch_format("%st", plan->answer_kinds[step]));
	unpack_rows(client_payload(), questions);
	for (uint32_t row = 0; row < questions->count; row++)
	{
		Cell results[MOST_COLUMNS];
		bool raised;

		for (uint32_t result = 0; result < answers->width; result++)
			results[result] = NULL_CELL;
		raised = !plan->answerers[step](row_at(questions, row), results);
		results[answers->width - 1] = raised ? NULL_CELL : TEXT("");
		rows_add(answers, results);
	}
	execution->questions += questions->count;
	request(execution, (Request){.kind = REQUEST_ANSWER, .pipeline = pipeline, .flags = step},
			pack_rows(answers, 0, answers->count));
}

void
execution_run(Execution *execution, uint32_t pipeline, uint64_t flags)
{
	for (;;)
	{
		Reply reply =
			request(execution, (Request){.kind = REQUEST_RUN, .pipeline = pipeline, .flags = flags},
					NO_PAYLOAD);

		if (reply.kind == REPLY_QUESTIONS)
			answer(execution, pipeline, reply.value);
		else if (reply.kind != REPLY_ROWS)
			return;
		else
		{
			unpack_rows(client_payload(), execution->rows);
			execution->row_replies++;
			if (reply.value)
				return;
		}
	}
}

void
execution_feed_and_run(Execution *execution, uint32_t pipeline)
{
	const Plan *plan = execution->plan;
	const Rows *source = plan->sources[pipeline];
	uint32_t chunks = 0;

	for (uint32_t first = 0; source != NULL && first < source->count; first += plan->chunk_rows)
	{
		execution_feed(execution, pipeline,
					   pack_rows(source, first, LESSER(first + plan->chunk_rows, source->count)));
		if (++chunks % plan->chunks_a_run == 0)
			execution_run(execution, pipeline, 0);
	}
	execution_run(execution, pipeline, RUN_LAST);
}

void
execution_report(Execution *execution)
{
	const TaskReport *report;
	size_t size = execution->plan->step_count * sizeof(StepReport);

	CHECK_EQUAL(client_request((Request){.kind = REQUEST_REPORT}, NO_PAYLOAD).size,
				sizeof(TaskReport) + size);
	report = client_payload();
	execution->report = *report;
	execution->steps = memcpy(scratch_allocate(1, size), report + 1, size);
}

Execution
execute_or_fail(const Plan *plan)
{
	Execution execution = execution_begin(plan);

	for (uint32_t pipeline = 0; pipeline < plan->pipeline_count; pipeline++)
		if (!plan_pipelines(plan)[pipeline].kept)
			execution_feed_and_run(&execution, pipeline);
	execution_report(&execution);
	return execution;
}

Execution
execute(const Plan *plan)
{
	Execution execution = execute_or_fail(plan);

	CHECK_EQUAL(execution.failure, FAILURE_NONE);
	return execution;
}
