/*
 * A similarity join under way, and the running of its kernels.
 *
 * The first failure sticks, and nothing is launched after it. Launches are sized by the clock, but
 * no result depends on where one ends.
 */
#ifndef GPUJOIN_SIMILAR_JOB_H
#define GPUJOIN_SIMILAR_JOB_H

#include "protocol/similar_messages.h"
#include "service/memory.h"
#include "service/peer.h"

typedef struct SimilarJob
{
	SimilarSpec spec;
	Peer *peer;
	Budget budget;
	Owner memory;
	SimilarLaunch launch; /* what all launches share; its queries are all left rows */
	Queries sample;		  /* its lists are the true neighbours */
	uint32_t best_trial;  /* of key lengths */
	bool trial_is_settled;
	uint64_t left_words;
	uint64_t right_words;
	SimilarProgress progress;
	uint64_t reported_at;
	uint32_t items_a_launch[SIMILAR_KERNELS];
} SimilarJob;

static inline bool
job_is_sound(const SimilarJob *job)
{
	return job->budget.failure == FAILURE_NONE;
}

/* Returns false, and fails the job, if the backend has gone. */
extern bool job_exchange(SimilarJob *job, Reply reply);
extern void job_enter_phase(SimilarJob *job, SimilarPhase phase, uint32_t rows);
extern void job_read_back(SimilarJob *job, void *to, const void *from, size_t size);
extern Queries job_all_rows(SimilarSide side, Neighbour *lists);
/* Runs a kernel over a number of its queries, rows or planes, and waits for it. */
extern void job_run(SimilarJob *job, SimilarLaunch launch, SimilarKernel kernel, uint32_t count);
/* Compares the queries with every row of the right batch. */
extern void job_compare(SimilarJob *job, SimilarPhase phase, Queries queries);

#endif
