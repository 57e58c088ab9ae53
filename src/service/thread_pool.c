#include "service/thread_pool.h"

#include <pthread.h>
#include <sys/queue.h>
#include <unistd.h>

#include "service/queue.h"
#include "service/support.h"

#define WORKSPACE_ALIGNMENT 64
/* More would only wait for memory. */
#define MOST_HOST_THREADS 16

typedef struct Job
{
	TAILQ_ENTRY(Job) link; /* while it has parts that nobody has started */
	PoolWork work;
	const void *argument;
	uint32_t parts;
	uint32_t started;
	uint32_t finished;
	pthread_cond_t all_finished;
} Job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_added = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, Job) jobs = TAILQ_HEAD_INITIALIZER(jobs);
static size_t workspace_bytes;
/* The connections' own threads work too, so each part needs one of these. */
static Queue seats = QUEUE_INITIALIZER(seats);

/* It is called and returns with the lock held. */
static void
run_next_part(Job *job, void *workspace)
{
	uint32_t part = job->started++;
	Ticket ticket = {.queue = &seats};

	if (job->started == job->parts)
		TAILQ_REMOVE(&jobs, job, link);
	pthread_mutex_unlock(&lock);
	queue_enter(&ticket);
	job->work(workspace, job->argument, part);
	queue_leave(&ticket);
	pthread_mutex_lock(&lock);
	if (++job->finished == job->parts)
		pthread_cond_signal(&job->all_finished);
}

static void *
help(void *workspace)
{
	pthread_mutex_lock(&lock);
	for (;;)
		if (TAILQ_EMPTY(&jobs))
			pthread_cond_wait(&job_added, &lock);
		else
			run_next_part(TAILQ_FIRST(&jobs), workspace);
	return NULL;
}

void *
thread_pool_new_workspace(void)
{
	void *workspace = aligned_alloc(WORKSPACE_ALIGNMENT, workspace_bytes);

	if (workspace == NULL)
		service_fail("out of memory");
	return memset(workspace, 0, workspace_bytes);
}

void
thread_pool_start(uint32_t helpers, size_t workspace_size)
{
	workspace_bytes = ROUND_UP(workspace_size, WORKSPACE_ALIGNMENT);
	seats.turns = helpers + 1;
	for (uint32_t helper = 0; helper < helpers; helper++)
	{
		pthread_t thread;

		if (pthread_create(&thread, NULL, help, thread_pool_new_workspace()) != 0)
			service_fail("could not start a thread");
	}
}

void
thread_pool_run(void *workspace, PoolWork work, const void *argument, uint32_t parts)
{
	Job job = {.work = work,
			   .argument = argument,
			   .parts = parts,
			   .all_finished = PTHREAD_COND_INITIALIZER};

	if (parts == 0)
		return;
	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&jobs, &job, link);
	if (parts > 1)
		pthread_cond_broadcast(&job_added);
	while (job.started < job.parts)
		run_next_part(&job, workspace);
	while (job.finished < job.parts)
		pthread_cond_wait(&job.all_finished, &lock);
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&job.all_finished);
} /* NOLINT(clang-analyzer-core.StackAddressEscape): its last part took the job off the list. */

static void
start_for_host(void)
{
	long cores = sysconf(_SC_NPROCESSORS_ONLN);

	if (workspace_bytes == 0)
		thread_pool_start(LESSER(GREATER(cores, 1), MOST_HOST_THREADS) - 1, WORKSPACE_ALIGNMENT);
}

void
thread_pool_run_on_host(PoolWork work, const void *argument, uint32_t parts)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_for_host);
	if (parts > 0)
		thread_pool_run(NULL, work, argument, parts);
}
