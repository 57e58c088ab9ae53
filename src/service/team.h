/*
 * Several devices sharing a task.
 *
 * Each device has a Task of its own, a member, which reads the chunks that lie on that device.
 * While a pipeline runs, each member has a thread. They take turns on the host: a member gives up
 * its turn only to wait for its device, or for the others at a meeting.
 */
#ifndef GPUJOIN_TEAM_H
#define GPUJOIN_TEAM_H

#include <pthread.h>

#include "service/task.h"

typedef struct Team
{
	Task *members[MOST_DEVICES];
	uint32_t size;
	Task *acting;	/* whose turn it is */
	uint64_t flags; /* that all members work to */
	Failure failure;

	pthread_mutex_t turn;
	pthread_cond_t meeting_over;
	void *brought[MOST_DEVICES]; /* to the meeting, by each member */
	uint32_t arrivals;
	uint64_t meetings;
} Team;

/* Makes a team of these tasks, which share the first one's spill space. */
extern void team_form(Task **members, uint32_t size);
extern void team_free(Team *team);

/* Calls `work` for every member's run of a pipeline. A failure of one fails them all. */
extern void team_run(Team *team, uint32_t pipeline, bool (*work)(PipelineRun *run));
/* Waits for the task's device, if it is a member. Returns false if the task has failed. */
extern bool team_wait(Task *task);
/* Waits for all members. The last to come calls `combine`, which may use all their devices. */
extern bool team_meet(Task *task, void *brought, bool (*combine)(Team *team));

/* The task's part of so many things: all of them, unless it is a member. */
extern Span team_share(const Task *task, uint32_t count);
/* Its part of a spill's buckets. Members share only the first level. */
extern Span team_buckets(const Task *task, const Spill *spill);
/* A meeting, after which every member's run has the same spill, with the rows of all. */
extern bool team_pool_spills(PipelineRun *run);

#endif
