#include "service/similar_job.h"

#include "protocol/channel.h"

#define LAUNCH_NANOSECONDS 10000000
#define REPORT_NANOSECONDS 20000000
/* The right rows that one launch compares stay in a processor's cache. */
#define STRIPE_BYTES (512 << 10)

bool
job_exchange(SimilarJob *job, Reply reply)
{
	return job_is_sound(job) &&
		   (job->peer->exchange(job->peer, reply) || budget_fail(&job->budget, FAILURE_PROTOCOL));
}

/* This is also how a cancelled query is noticed. */
static void
report_if_due(SimilarJob *job)
{
	if (clock_nanoseconds() - job->reported_at < REPORT_NANOSECONDS)
		return;
	memcpy(job->peer->buffer->data, &job->progress, sizeof(job->progress));
	job_exchange(job, (Reply){.kind = REPLY_PROGRESS, .size = sizeof(job->progress)});
	job->reported_at = clock_nanoseconds();
}

void
job_enter_phase(SimilarJob *job, SimilarPhase phase, uint32_t rows)
{
	job->progress.phase = phase;
	job->progress.rows_done = 0;
	job->progress.rows_total = rows;
}

void
job_read_back(SimilarJob *job, void *to, const void *from, size_t size)
{
	device.copy(job->budget.stream, to, from, size);
	device.wait(job->budget.stream);
}

Queries
job_all_rows(SimilarSide side, Neighbour *lists)
{
	return (Queries){.side = side, .count = side.count, .stride = 1, .lists = lists};
}

static uint32_t
item_size(SimilarKernel kernel)
{
	switch (kernel)
	{
		case SIMILAR_DESCRIBE:
		case SIMILAR_LIST_HASHES:
		case SIMILAR_FIND_CENTRE:
		case SIMILAR_MINHASH:
			return ROWS_AN_ITEM;
		case SIMILAR_COMPARE_VECTORS:
		case SIMILAR_PROJECT:
			return VECTOR_GROUP;
		default:
			return 1;
	}
}

void
job_run(SimilarJob *job, SimilarLaunch launch, SimilarKernel kernel, uint32_t count)
{
	uint32_t items = (count + item_size(kernel) - 1) / item_size(kernel);
	uint32_t *pace = &job->items_a_launch[kernel];

	launch.kernel = kernel;
	for (launch.first = 0; launch.first < items && job_is_sound(job); launch.first = launch.end)
	{
		uint64_t started;
		uint64_t spent;

		queue_yield(job->budget.stream->ticket);
		started = clock_nanoseconds();
		/* Fewer items than the device runs at once would take as long. */
		*pace = GREATER(*pace, device.max_warps);
		launch.end = launch.first + LESSER(*pace, items - launch.first);
		device.run_similar(job->budget.stream, &launch);
		device.wait(job->budget.stream);
		spent = clock_nanoseconds() - started;
		if (spent > LAUNCH_NANOSECONDS)
			*pace = (uint64_t) (launch.end - launch.first) * LAUNCH_NANOSECONDS / spent;
		else if (spent < LAUNCH_NANOSECONDS / 2 && launch.end - launch.first == *pace)
			*pace *= 2;
		report_if_due(job);
	}
}

void
job_compare(SimilarJob *job, SimilarPhase phase, Queries queries)
{
	SimilarLaunch launch = job->launch;
	uint32_t rows = launch.right.count;
	uint64_t row_bytes = sizeof(SimilarRow) + job->right_words * sizeof(uint32_t) / rows;
	uint32_t stripe = ROUND_UP(STRIPE_BYTES / row_bytes + 1, ROWS_AN_ITEM);

	job_enter_phase(job, phase, rows);
	launch.queries = queries;
	for (; launch.stripe_first < rows && job_is_sound(job); launch.stripe_first += stripe)
	{
		launch.stripe_end = LESSER(launch.stripe_first + stripe, rows);
		job_run(job, launch,
				launch.kind == SIMILAR_VECTORS ? SIMILAR_COMPARE_VECTORS : SIMILAR_COMPARE_SETS,
				queries.count);
		job->progress.rows_done = launch.stripe_end;
	}
}
