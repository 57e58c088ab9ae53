#include "service/task.h"

#include <pthread.h>

#include "service/batch.h"
#include "service/support.h"

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static Task *registry;
static uint64_t last_id;

static void
run_free(PipelineRun *run)
{
	Stream *stream = run->task->budget.stream;

	batch_close(run);
	input_clear(stream, &run->waiting);
	for (uint32_t stage = 0; stage < run->stage_count; stage++)
	{
		row_store_free(&run->states[stage].questions);
		free(run->states[stage].loop_steps);
	}
	for (uint32_t column = 0; column < run->pinned_count; column++)
		column_release(stream, run->pinned[column]);
	row_store_free(&run->store);
	groups_free(&run->groups);
	memory_release_all(&run->memory);
	free(run->pinned);
	free(run->stages);
	free(run->states);
	free(run);
}

static void
unregister(Task *task)
{
	Task **link = &registry;

	pthread_mutex_lock(&registry_lock);
	while (*link != NULL && *link != task)
		link = &(*link)->next;
	if (*link != NULL)
		*link = task->next;
	pthread_mutex_unlock(&registry_lock);
}

void
task_end(Task *task)
{
	if (task == NULL)
		return;
	unregister(task);
	for (uint32_t pipeline = 0; task->runs != NULL && pipeline < task->pipeline_count; pipeline++)
		if (task->runs[pipeline] != NULL)
			run_free(task->runs[pipeline]);
	if (task->device_constants != NULL)
		device_release(task->budget.stream, task->device_constants,
					   task->spec->sizes[ARRAY_CONSTANTS]);
	free(task->runs);
	free(task->spec);
	free(task);
}

static bool
span_is_inside(const Task *task, Span span, TaskArray array, size_t element_size)
{
	return ((uint64_t) span.first + span.count) * element_size <= task->spec->sizes[array];
}

/* A match and the sink follow it, and an earlier pipeline builds its inner side. */
static bool
lookup_is_whole(const Task *task, const StepSpec *lookup, uint32_t pipeline, uint32_t steps_left)
{
	return steps_left >= 2 && lookup[1].kind == STAGE_MATCH && lookup->inner < pipeline &&
		   task->pipelines[lookup->inner].sink == SINK_INNER_SIDE;
}

/* The backend is trusted to compile well; this catches a message that was cut or misread. */
static bool
pipeline_is_whole(const Task *task, uint32_t index)
{
	const PipelineSpec *pipeline = &task->pipelines[index];
	StageKind sink = pipeline->sink == SINK_GROUPS ? STAGE_AGGREGATE : STAGE_STORE;

	if (!span_is_inside(task, pipeline->steps, ARRAY_STEPS, sizeof(StepSpec)) ||
		!span_is_inside(task, pipeline->outputs, ARRAY_OUTPUTS, sizeof(Output)) ||
		!span_is_inside(task, pipeline->accumulators, ARRAY_ACCUMULATORS, sizeof(Accumulator)) ||
		pipeline->steps.count == 0 || pipeline->steps.count > MAX_STAGES - MAX_DEPTHS ||
		pipeline->key_count > pipeline->outputs.count ||
		(pipeline->sink == SINK_INNER_SIDE && pipeline->key_count > MAX_JOIN_KEYS))
		return false;
	for (uint32_t at = 0; at < pipeline->steps.count; at++)
	{
		const StepSpec *step = &task->steps[pipeline->steps.first + at];
		uint32_t steps_left = pipeline->steps.count - 1 - at;

		if (!span_is_inside(task, step->ops, ARRAY_OPS, sizeof(Op)) ||
			!span_is_inside(task, step->questions, ARRAY_OUTPUTS, sizeof(Output)) ||
			step->relation > MAX_DEPTHS || step->result_count > MAX_REGISTERS ||
			(step->kind == sink) != (steps_left == 0) ||
			(step->kind == STAGE_LOOKUP && !lookup_is_whole(task, step, index, steps_left)))
			return false;
	}
	return true;
}

static bool
read_spec(Task *task, const TaskSpec *spec, uint64_t size)
{
	char *copy;

	if (size < sizeof(TaskSpec))
		return false;
	for (int array = 0; array < TASK_ARRAYS; array++)
		if (spec->sizes[array] > size)
			return false;
	if (task_array_offset(spec, TASK_ARRAYS) != size)
		return false;

	copy = host_duplicate(spec, size);
	task->spec = (TaskSpec *) copy;
	task->pipelines = (PipelineSpec *) (copy + task_array_offset(spec, ARRAY_PIPELINES));
	task->steps = (StepSpec *) (copy + task_array_offset(spec, ARRAY_STEPS));
	task->ops = (Op *) (copy + task_array_offset(spec, ARRAY_OPS));
	task->outputs = (Output *) (copy + task_array_offset(spec, ARRAY_OUTPUTS));
	task->accumulators = (Accumulator *) (copy + task_array_offset(spec, ARRAY_ACCUMULATORS));
	task->constants = copy + task_array_offset(spec, ARRAY_CONSTANTS);
	task->pipeline_count = spec->sizes[ARRAY_PIPELINES] / sizeof(PipelineSpec);
	task->step_count = spec->sizes[ARRAY_STEPS] / sizeof(StepSpec);
	for (uint32_t pipeline = 0; pipeline < task->pipeline_count; pipeline++)
		if (!pipeline_is_whole(task, pipeline))
			return false;
	return true;
}

/* Moves a finished inner side, and its share of the budget, to the next scan's task. */
static PipelineRun *
adopt_run(Task *task, Task *previous, uint32_t pipeline)
{
	PipelineRun *run;

	if (previous == NULL || pipeline >= previous->pipeline_count ||
		!previous->runs[pipeline]->finished)
		return NULL;
	run = previous->runs[pipeline];
	previous->runs[pipeline] = NULL;
	for (uint32_t block = 0; block < run->memory.block_count; block++)
		if (run->memory.blocks[block].charge == CHARGED)
			task->budget.used += run->memory.blocks[block].size;
	return run;
}

static bool
create_runs(Task *task, Task *previous)
{
	task->runs = host_allocate(task->pipeline_count, sizeof(PipelineRun *));
	for (uint32_t pipeline = 0; pipeline < task->pipeline_count; pipeline++)
	{
		const PipelineSpec *spec = &task->pipelines[pipeline];
		PipelineRun *run = spec->kept ? adopt_run(task, previous, pipeline)
									  : host_allocate(1, sizeof(PipelineRun));

		if (run == NULL)
			return false;
		run->task = task;
		run->spec = spec;
		run->memory.budget = &task->budget;
		task->runs[pipeline] = run;
	}
	return true;
}

Task *
task_begin(Task *previous, const TaskSpec *spec, uint64_t size, Arguments *arguments)
{
	Task *task = host_allocate(1, sizeof(Task));
	bool whole;

	if (previous != NULL)
		unregister(previous);
	task->arguments = arguments;
	task->budget.stream = arguments->stream;
	whole = read_spec(task, spec, size) && create_runs(task, previous);
	task_end(previous);
	if (!whole)
	{
		task_end(task);
		return NULL;
	}
	task->budget.limit = task->spec->work_mem;

	pthread_mutex_lock(&registry_lock);
	task->id = ++last_id;
	task->next = registry;
	registry = task;
	pthread_mutex_unlock(&registry_lock);
	return task;
}

bool
task_add_input(uint64_t id, uint32_t pipeline, uint32_t column_count,
			   void (*add)(Input *input, void *argument), void *argument)
{
	Task *task;
	bool fits;

	pthread_mutex_lock(&registry_lock);
	for (task = registry; task != NULL && task->id != id; task = task->next)
		;
	fits = task != NULL && pipeline < task->pipeline_count &&
		   task->pipelines[pipeline].source_column_count == column_count;
	if (fits)
		add(&task->runs[pipeline]->waiting, argument);
	pthread_mutex_unlock(&registry_lock);
	return fits;
}

Input
task_take_input(PipelineRun *run)
{
	Input input;

	pthread_mutex_lock(&registry_lock);
	input = run->waiting;
	run->waiting = (Input){0};
	pthread_mutex_unlock(&registry_lock);
	return input;
}
