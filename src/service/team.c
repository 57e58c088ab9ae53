#include "service/team.h"

#include "service/support.h"

typedef struct Shift
{
	PipelineRun *run;
	bool (*work)(PipelineRun *run);
	pthread_t thread;
	bool has_thread;
} Shift;

void
team_form(Task **members, uint32_t size)
{
	Team *team = host_allocate(1, sizeof(Team));

	team->size = size;
	team->acting = members[0];
	pthread_mutex_init(&team->turn, NULL);
	pthread_cond_init(&team->meeting_over, NULL);
	for (uint32_t at = 0; at < size; at++)
		(team->members[at] = members[at])->team = team;
}

void
team_free(Team *team)
{
	pthread_mutex_destroy(&team->turn);
	pthread_cond_destroy(&team->meeting_over);
	free(team);
}

/* After a failure the backend may own the buffer, so a member must learn of it at once. */
static bool
begin_turn(Task *task)
{
	task->team->acting = task;
	task->space->budget = &task->budget;
	if (task->team->failure != FAILURE_NONE)
		budget_fail(&task->budget, task->team->failure);
	return task->budget.failure == FAILURE_NONE;
}

static void
fail_team(Team *team)
{
	for (uint32_t at = 0; team->failure == FAILURE_NONE && at < team->size; at++)
		team->failure = team->members[at]->budget.failure;
	pthread_cond_broadcast(&team->meeting_over);
}

static void *
work_shift(void *argument)
{
	Shift *shift = argument;
	Task *task = shift->run->task;

	pthread_mutex_lock(&task->team->turn);
	if (!begin_turn(task) || !shift->work(shift->run))
		fail_team(task->team);
	pthread_mutex_unlock(&task->team->turn);
	return NULL;
}

void
team_run(Team *team, uint32_t pipeline, bool (*work)(PipelineRun *run))
{
	Shift shifts[MOST_DEVICES] = {{.run = team->members[0]->runs[pipeline], .work = work}};

	pthread_mutex_lock(&team->turn);
	for (uint32_t at = 1; at < team->size; at++)
	{
		shifts[at] = (Shift){.run = team->members[at]->runs[pipeline], .work = work};
		shifts[at].has_thread =
			pthread_create(&shifts[at].thread, NULL, work_shift, &shifts[at]) == 0;
		if (!shifts[at].has_thread)
			team->failure = FAILURE_DEVICE_MEMORY;
	}
	pthread_mutex_unlock(&team->turn);
	work_shift(&shifts[0]);
	for (uint32_t at = 1; at < team->size; at++)
		if (shifts[at].has_thread)
			pthread_join(shifts[at].thread, NULL);
	begin_turn(team->members[0]);
}

bool
team_wait(Task *task)
{
	if (task->team == NULL)
		return true;
	pthread_mutex_unlock(&task->team->turn);
	device.wait(task->budget.stream);
	pthread_mutex_lock(&task->team->turn);
	return begin_turn(task);
}

bool
team_meet(Task *task, void *brought, bool (*combine)(Team *team))
{
	Team *team = task->team;
	uint64_t meeting = team->meetings;

	team->brought[task->budget.stream->device] = brought;
	if (++team->arrivals == team->size)
	{
		team->arrivals = 0;
		if (!combine(team))
			fail_team(team);
		team->meetings++;
		pthread_cond_broadcast(&team->meeting_over);
	}
	while (team->meetings == meeting && team->failure == FAILURE_NONE)
		pthread_cond_wait(&team->meeting_over, &team->turn);
	return begin_turn(task);
}

Span
team_share(const Task *task, uint32_t count)
{
	uint64_t size = task->team != NULL ? task->team->size : 1;
	uint64_t member = task->budget.stream->device;
	uint32_t first = count * member / size;

	return (Span){first, count * (member + 1) / size - first};
}

Span
team_buckets(const Task *task, const Spill *spill)
{
	return spill->keys.level == 0 ? team_share(task, SPILL_BUCKETS) : (Span){0, SPILL_BUCKETS};
}

static bool
pool_spills(Team *team)
{
	Spill *all = ((PipelineRun *) team->brought[0])->spill;

	for (uint32_t at = 1; at < team->size; at++)
	{
		PipelineRun *run = team->brought[at];

		spill_absorb(all, run->spill);
		run->spill = spill_retain(all);
	}
	return true;
}

bool
team_pool_spills(PipelineRun *run)
{
	return run->task->team == NULL || team_meet(run->task, run, pool_spills);
}
