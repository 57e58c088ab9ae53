#include "service/task.h"

#include <pthread.h>

#include "service/pipeline_run.h"
#include "service/spec_check.h"
#include "service/support.h"
#include "service/team.h"

/* Each field of a merge takes one operation, and each accumulator up to four. */
#define SPARE_OPS (4 * MAX_REGISTERS)
/* A cut, a batch of its inner side, and a copy of the sink's rows can each need a set at once. */
#define SPARE_OUTPUT_SETS 3

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static Task *registry;
static uint64_t last_id;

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

Task *
task_on_device(Task *task, uint32_t ordinal)
{
	return task != NULL && task->team != NULL ? task->team->members[ordinal] : task;
}

static void
free_member(Task *task)
{
	for (uint32_t pipeline = 0; task->runs != NULL && pipeline < task->pipeline_count; pipeline++)
		if (task->runs[pipeline] != NULL)
			pipeline_run_free(task->runs[pipeline]);
	if (task->device_constants != NULL)
		device_release(task->budget.stream, task->device_constants,
					   task->spec->sizes[ARRAY_CONSTANTS]);
	if (task->copy_stream != NULL)
		stream_close(task->copy_stream);
	free(task->runs);
	free(task->retired_steps);
	free(task->steps);
	free(task->ops);
	free(task->outputs);
	free(task->spec);
	free(task);
}

/* Returns the space, in which kept inner sides may still have rows. */
static SpillSpace *
free_task(Task *task)
{
	SpillSpace *space = task->space;
	Team *team = task->team;

	unregister(task);
	free_member(task);
	for (uint32_t ordinal = 1; team != NULL && ordinal < team->size; ordinal++)
		free_member(team->members[ordinal]);
	if (team != NULL)
		team_free(team);
	return space;
}

void
task_end(Task *task)
{
	if (task != NULL)
		spill_space_free(free_task(task));
}

static void *
copy_with_room(const TaskSpec *spec, TaskArray array, size_t room)
{
	return memcpy(host_allocate(1, spec->sizes[array] + room),
				  (const char *) spec + task_array_offset(spec, array), spec->sizes[array]);
}

static bool
read_spec(Task *task, const TaskSpec *spec, uint64_t size)
{
	char *copy;
	size_t most_outputs;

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
	task->op_count = spec->sizes[ARRAY_OPS] / sizeof(Op);
	task->output_count = spec->sizes[ARRAY_OUTPUTS] / sizeof(Output);
	most_outputs = (size_t) task->op_count + task->output_count + MAX_LOOKUP_RESULTS +
				   spec->sizes[ARRAY_ACCUMULATORS] / sizeof(Accumulator) * 2 +
				   spec->sizes[ARRAY_RESULTS] / sizeof(GroupResult);
	task->steps = copy_with_room(spec, ARRAY_STEPS, SPARE_STEPS * sizeof(StepSpec));
	task->ops = copy_with_room(spec, ARRAY_OPS, sizeof(Op[SPARE_OPS]));
	task->outputs =
		copy_with_room(spec, ARRAY_OUTPUTS, SPARE_OUTPUT_SETS * most_outputs * sizeof(Output));
	task->accumulators = (Accumulator *) (copy + task_array_offset(spec, ARRAY_ACCUMULATORS));
	task->results = (GroupResult *) (copy + task_array_offset(spec, ARRAY_RESULTS));
	task->constants = copy + task_array_offset(spec, ARRAY_CONSTANTS);
	task->pipeline_count = spec->sizes[ARRAY_PIPELINES] / sizeof(PipelineSpec);
	task->step_count = spec->sizes[ARRAY_STEPS] / sizeof(StepSpec);
	task->retired_steps = host_allocate(task->step_count, sizeof(StepReport));
	return task_is_whole(task);
}

/* Takes a finished inner side from the previous scan's task. */
static PipelineRun *
take_kept_run(Task *previous, uint32_t pipeline)
{
	PipelineRun *run;

	if (previous == NULL || pipeline >= previous->pipeline_count ||
		!previous->runs[pipeline]->finished)
		return NULL;
	run = previous->runs[pipeline];
	previous->runs[pipeline] = NULL;
	return run;
}

static bool
create_runs(Task *task, Task *previous)
{
	task->runs = host_allocate(task->pipeline_count + 1, sizeof(PipelineRun *));
	for (uint32_t pipeline = 0; pipeline < task->pipeline_count; pipeline++)
	{
		const PipelineSpec *spec = &task->pipelines[pipeline];
		PipelineRun *run =
			spec->kept ? take_kept_run(previous, pipeline) : host_allocate(1, sizeof(PipelineRun));

		if (run == NULL)
			return false;
		pipeline_run_attach(run, task, spec);
		task->runs[pipeline] = run;
	}
	return true;
}

/* Sets *whole to false if the task can only be ended. */
static Task *
begin_member(Task *previous, const TaskSpec *spec, uint64_t size, Arguments *arguments, bool *whole)
{
	Task *task = host_allocate(1, sizeof(Task));

	task->arguments = arguments;
	task->budget.stream = arguments->stream;
	*whole = *whole && read_spec(task, spec, size) &&
			 create_runs(task, task_on_device(previous, arguments->stream->device));
	task->budget.limit = *whole ? task->spec->work_mem : 0;
	return task;
}

Task *
task_begin(Task *previous, const TaskSpec *spec, uint64_t size, Arguments *arguments, Peer *peer)
{
	uint32_t count = device.count;
	bool whole = true;
	Task *members[MOST_DEVICES];
	SpillSpace *space;
	Task *task;

	if (previous != NULL)
		unregister(previous);
	task = members[0] = begin_member(previous, spec, size, arguments, &whole);
	for (uint32_t ordinal = 1; ordinal < count; ordinal++)
		members[ordinal] = begin_member(previous, spec, size, arguments + ordinal, &whole);
	if (count > 1)
		team_form(members, count);
	space = previous != NULL ? free_task(previous) : spill_space_create();
	for (uint32_t ordinal = 0; ordinal < count; ordinal++)
	{
		members[ordinal]->peer = peer;
		members[ordinal]->space = space;
	}
	if (!whole)
	{
		task_end(task);
		return NULL;
	}
	task->space->budget = &task->budget;
	task->space->peer = peer;
	task->space->pools_rows = count > 1;
	task->space->memory_limit = task->spec->spill_memory;
	task->space->memory_peak = task->space->memory_used;

	pthread_mutex_lock(&registry_lock);
	task->id = ++last_id;
	task->next = registry;
	registry = task;
	pthread_mutex_unlock(&registry_lock);
	return task;
}

/* The caller holds the registry's lock. */
static PipelineRun *
find_run(uint64_t id, uint32_t pipeline)
{
	Task *task = registry;

	while (task != NULL && task->id != id)
		task = task->next;
	return task != NULL && pipeline < task->pipeline_count ? task->runs[pipeline] : NULL;
}

static Layout
copy_layout(Layout layout)
{
	if (layout.origins != NULL)
		layout.origins = host_duplicate(layout.origins, layout.count * sizeof(ColumnOrigin));
	return layout;
}

void
task_set_layout(PipelineRun *run, Layout layout)
{
	pthread_mutex_lock(&registry_lock);
	free(run->layout.origins);
	run->layout = copy_layout(layout);
	pthread_mutex_unlock(&registry_lock);
}

Layout
task_layout(uint64_t id, uint32_t pipeline)
{
	const PipelineRun *run;
	Layout layout = {NULL};

	pthread_mutex_lock(&registry_lock);
	if ((run = find_run(id, pipeline)) != NULL)
		layout = copy_layout(run->layout);
	pthread_mutex_unlock(&registry_lock);
	return layout;
}

bool
task_add_input(uint64_t id, uint32_t pipeline, uint32_t column_count, const Input *input)
{
	PipelineRun *run;
	bool fits;

	pthread_mutex_lock(&registry_lock);
	run = find_run(id, pipeline);
	fits = run != NULL && run->task->pipelines[pipeline].source_column_count == column_count;
	if (fits)
		input_append(&run->waiting, input);
	pthread_mutex_unlock(&registry_lock);
	return fits;
}

Input
task_take_input(PipelineRun *run)
{
	Task *task = run->task;
	Input input = {0};
	uint32_t pipeline = 0;

	while (task->runs[pipeline] != run)
		pipeline++;
	pthread_mutex_lock(&registry_lock);
	if (task->team != NULL)
		input = input_take_device(&task_on_device(task, 0)->runs[pipeline]->waiting,
								  task->budget.stream->device);
	else
	{
		input = run->waiting;
		run->waiting = (Input){0};
	}
	pthread_mutex_unlock(&registry_lock);
	return input;
}
