#include "service/similar_join.h"

#include "service/similar_lsh.h"
#include "service/spec_check.h"

static bool
spec_is_sound(const SimilarSpec *spec)
{
	return spec->kind <= SIMILAR_VECTORS && spec->method <= SIMILAR_LSH && spec->k >= 1 &&
		   spec->k <= MOST_NEIGHBOURS && spec->right_rows <= MOST_SIMILAR_ROWS &&
		   spec->dimensions <= MOST_DIMENSIONS && spec->dimensions % VECTOR_STEP == 0 &&
		   (spec->dimensions > 0) == (spec->kind == SIMILAR_VECTORS) &&
		   flag_is_whole(&spec->is_self_join) && flag_is_whole(&spec->is_one_batch) &&
		   spec->min_similarity >= -1 && spec->min_similarity <= 1 && spec->recall > 0 &&
		   spec->recall <= 1;
}

/* Whether the piece goes on from this row and word of a batch, and stays within it. */
static bool
piece_is_sound(const SimilarSpec *spec, const SimilarPiece *piece, const SimilarPiece *batch,
			   uint32_t row, uint64_t word)
{
	const SimilarRow *rows = (const SimilarRow *) (piece + 1);
	uint64_t end = word + piece->words;

	if (batch->batch_rows > MOST_SIMILAR_ROWS || piece->rows == 0 ||
		piece->rows > batch->batch_rows - row || piece->words > batch->batch_words - word ||
		sizeof(*piece) + piece->rows * sizeof(SimilarRow) + piece->words * sizeof(uint32_t) >
			SIMILAR_BUFFER_SIZE)
		return false;
	for (uint32_t at = 0; at < piece->rows; at++)
	{
		if (rows[at].start != word || rows[at].size == 0 ||
			(spec->kind == SIMILAR_VECTORS && rows[at].size != spec->dimensions))
			return false;
		word += (uint64_t) rows[at].size * (spec->kind == SIMILAR_WIDE_SETS ? 2 : 1);
	}
	return word == end;
}

static SimilarSide
load_batch(SimilarJob *job, uint64_t *words)
{
	SimilarLaunch launch = job->launch;
	Stream *stream = job->budget.stream;
	SimilarSide side = {0};
	SimilarPiece batch = {.batch_rows = 1};

	*words = 0;
	while (side.count < batch.batch_rows && job_exchange(job, (Reply){.kind = REPLY_HUNGRY}))
	{
		const SimilarPiece *piece = (const SimilarPiece *) job->peer->buffer->data;
		const SimilarRow *rows = (const SimilarRow *) (piece + 1);

		if (side.count == 0)
			batch = *piece;
		if (!piece_is_sound(&job->spec, piece, &batch, side.count, *words))
			budget_fail(&job->budget, FAILURE_PROTOCOL);
		else if (side.count == 0)
		{
			side.first = batch.batch_first;
			side.rows =
				memory_allocate(&job->memory, batch.batch_rows * sizeof(SimilarRow), CHARGED);
			side.words =
				memory_allocate(&job->memory, batch.batch_words * sizeof(uint32_t), CHARGED);
		}
		if (!job_is_sound(job))
			break;
		device.copy(stream, side.rows + side.count, rows, piece->rows * sizeof(SimilarRow));
		device.copy(stream, side.words + *words, rows + piece->rows,
					piece->words * sizeof(uint32_t));
		device.wait(stream);
		side.count += piece->rows;
		*words += piece->words;
	}
	job_enter_phase(job, SIMILAR_LOADING, side.count);
	launch.queries = job_all_rows(side, NULL);
	job_run(job, launch, SIMILAR_DESCRIBE, side.count);
	return side;
}

static void
join_right_batch(SimilarJob *job)
{
	if (!job_is_sound(job) || similar_search(job))
		return;
	job->progress.method = SIMILAR_EXACT;
	job_compare(job, SIMILAR_COMPARING, job->launch.queries);
}

static void
join_right_batches(SimilarJob *job)
{
	SimilarSide *right = &job->launch.right;

	for (uint32_t row = 0; row < job->spec.right_rows && job_is_sound(job); row += right->count)
	{
		*right = load_batch(job, &job->right_words);
		join_right_batch(job);
		memory_release(&job->memory, right->rows);
		memory_release(&job->memory, right->words);
	}
}

static void
return_lists(SimilarJob *job)
{
	const Queries *left = &job->launch.queries;
	uint64_t list_size = job->spec.k * sizeof(Neighbour);
	uint32_t most = SIMILAR_BUFFER_SIZE / list_size;

	for (uint32_t first = 0; first < left->count && job_is_sound(job); first += most)
	{
		uint64_t size = LESSER(most, left->count - first) * list_size;

		job_read_back(job, job->peer->buffer->data, left->lists + (size_t) first * job->spec.k,
					  size);
		job_exchange(job, (Reply){.kind = REPLY_ROWS, .size = size});
	}
}

static void
run_job(SimilarJob *job)
{
	const SimilarSpec *spec = &job->spec;
	/* Sets with nothing in common do not match. */
	float least = spec->kind == SIMILAR_VECTORS
					  ? spec->min_similarity
					  : GREATER(spec->min_similarity, 0.25f / MOST_SET_SIZE);
	SimilarSide left;

	job->launch = (SimilarLaunch){.kind = spec->kind,
								  .dimensions = spec->dimensions,
								  .k = spec->k,
								  .least = neighbour_of(least, UINT32_MAX),
								  .is_self_join = spec->is_self_join,
								  .seed = spec->seed};
	left = load_batch(job, &job->left_words);
	if (!job_is_sound(job))
		return;
	job->launch.queries = job_all_rows(
		left,
		memory_allocate_zeros(&job->memory, left.count * similar_left_overhead(spec), CHARGED));
	if (spec->is_one_batch)
	{
		job->launch.right = left;
		job->right_words = job->left_words;
		join_right_batch(job);
	}
	else
		join_right_batches(job);
	return_lists(job);
}

Reply
similar_join(Peer *peer, Stream *stream, uint64_t size)
{
	SimilarJob job = {.spec = *(const SimilarSpec *) peer->buffer->data,
					  .peer = peer,
					  .memory = {.budget = &job.budget}};

	if (size != sizeof(SimilarSpec) || peer->buffer->size < SIMILAR_BUFFER_SIZE ||
		!spec_is_sound(&job.spec))
		return (Reply){.kind = REPLY_FAILED, .value = FAILURE_PROTOCOL};
	job.budget = (Budget){.stream = stream, .limit = job.spec.memory};
	job.progress = (SimilarProgress){.method = job.spec.method, .recall = -1};
	run_job(&job);
	device.wait(stream);
	memory_release_all(&job.memory);
	if (!job_is_sound(&job))
		return (Reply){.kind = REPLY_FAILED, .value = job.budget.failure};
	memcpy(peer->buffer->data, &job.progress, sizeof(job.progress));
	return (Reply){.kind = REPLY_DONE, .size = sizeof(job.progress)};
}
