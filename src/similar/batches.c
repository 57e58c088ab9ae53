#include "postgres.h"

#include "similar/batches.h"

#include "access/htup_details.h"
#include "connection.h"
#include "settings.h"
#include "shared_state.h"
#include "utils/tuplestore.h"

#define MEGABYTE ((uint64) 1 << 20)

const char *const similar_method_names[] = {"auto", "exact", "lsh"};

static const char *const phase_names[] = {"loading", "sampling", "building", "searching",
										  "comparing"};

/* Sends the rows of an input, a batch after another. */
typedef struct Feeder
{
	SimilarInput *input;
	uint64 memory;	 /* of a batch */
	uint64 overhead; /* of a row */
	uint32 batch_first;
	uint32 batch_end;
	uint32 next_row;
} Feeder;

/* The columns of the result as they lie in a tuple. */
typedef struct Match
{
	int64 left_id;
	int64 right_id;
	float4 similarity;
} Match;

typedef struct Run
{
	SimilarSpec spec;
	Connection *connection;
	Activity *activity;
	const ReturnSetInfo *result;
	Feeder left;
	Feeder right;
	uint32 rows_returned; /* of the left input */
} Run;

static uint64
work_memory(void)
{
	return (uint64) gpujoin_settings.work_mem * 1024;
}

static uint64
words_between(const SimilarInput *input, uint32 first, uint32 end)
{
	return input->starts[end] - input->starts[first];
}

static uint64
size_between(const SimilarInput *input, uint32 first, uint32 end, uint64 overhead)
{
	return (end - first) * (sizeof(SimilarRow) + overhead) +
		   words_between(input, first, end) * sizeof(uint32);
}

/* The end of the most rows from `first` that fit. */
static uint32
fitting_end(const SimilarInput *input, uint32 first, uint32 end, uint64 overhead, uint64 memory)
{
	uint32 fitting = first;

	while (fitting < end && size_between(input, first, fitting + 1, overhead) <= memory &&
		   words_between(input, first, fitting + 1) <= PG_UINT32_MAX)
		fitting++;
	if (fitting == first)
		failure_raise(FAILURE_WORK_MEM);
	return fitting;
}

static uint32
batch_end(const Feeder *feeder, uint32 first)
{
	return fitting_end(feeder->input, first, feeder->input->rows, feeder->overhead, feeder->memory);
}

static int64
count_batches(const Feeder *feeder)
{
	int64 count = 0;

	for (uint32 row = 0; row < feeder->input->rows; row = batch_end(feeder, row))
		count++;
	return count;
}

static void
begin_batch(Feeder *feeder, uint32 first)
{
	feeder->batch_first = feeder->next_row = first;
	feeder->batch_end = batch_end(feeder, first);
}

static uint64
whole_size(const Feeder *feeder)
{
	return size_between(feeder->input, 0, feeder->input->rows, feeder->overhead);
}

/* The one batch of a self-join serves as both sides. */
static uint64
memory_for_one_batch(const Run *run)
{
	const Feeder *right = &run->right;

	return SIMILAR_SPARE_MEMORY + whole_size(&run->left) +
		   (run->spec.is_self_join ? right->input->rows * right->overhead : whole_size(right));
}

/* A side that needs less than half of the memory leaves the rest to the other. */
static void
share_memory(Run *run)
{
	Feeder *left = &run->left;
	Feeder *right = &run->right;
	uint64 memory = run->spec.memory - SIMILAR_SPARE_MEMORY;

	run->spec.is_one_batch = run->spec.is_self_join &&
							 memory_for_one_batch(run) <= run->spec.memory &&
							 words_between(left->input, 0, left->input->rows) <= PG_UINT32_MAX;
	if (run->spec.is_one_batch)
		left->memory = right->memory = PG_UINT64_MAX;
	else
	{
		left->memory = Min(whole_size(left), memory - Min(whole_size(right), memory / 2));
		right->memory = memory - left->memory;
	}
}

static void
announce_batches(Run *run)
{
	int64 left = count_batches(&run->left);
	int64 right = count_batches(&run->right);

	run->activity->progress.batch = 0;
	run->activity->progress.batches = (int32) Min(left * right, PG_INT32_MAX);
	/* Comparing all pairs loses nothing by batches, and hashing little while one side is whole. */
	if (left > 1 && right > 1 && similar_may_hash(&run->spec))
		ereport(NOTICE,
				errmsg("the similarity join runs in " INT64_FORMAT " by " INT64_FORMAT " batches",
					   left, right),
				errdetail("Hashing is faster in one batch, which needs " UINT64_FORMAT " MB.",
						  memory_for_one_batch(run) / MEGABYTE + 1),
				run->spec.memory == work_memory() ? errhint("Raise gpujoin.work_mem.") : 0);
}

static void
write_piece(Run *run, Feeder *feeder)
{
	SimilarInput *input = feeder->input;
	uint32 first = feeder->next_row;
	uint32 end =
		fitting_end(input, first, feeder->batch_end, 0, SIMILAR_BUFFER_SIZE - sizeof(SimilarPiece));
	SimilarPiece *piece = (SimilarPiece *) run->connection->line.buffer;
	SimilarRow *rows = (SimilarRow *) (piece + 1);
	uint32 *words = (uint32 *) (rows + (end - first));
	int words_an_element = run->spec.kind == SIMILAR_WIDE_SETS ? 2 : 1;

	*piece = (SimilarPiece){feeder->batch_first, feeder->batch_end - feeder->batch_first,
							words_between(input, feeder->batch_first, feeder->batch_end),
							end - first, words_between(input, first, end)};
	for (uint32 row = first; row < end; row++)
	{
		rows[row - first] =
			(SimilarRow){.start = words_between(input, feeder->batch_first, row),
						 .size = words_between(input, row, row + 1) / words_an_element};
		input_copy_words(input, row, words + words_between(input, first, row));
	}
	feeder->next_row = end;
	activity_set_phase(run->activity, phase_names[SIMILAR_LOADING], end, input->rows);
}

static void
feed(Run *run)
{
	Feeder *feeder = run->left.next_row < run->left.batch_end ? &run->left : &run->right;

	if (feeder->next_row == feeder->batch_end)
	{
		begin_batch(feeder, feeder->batch_end);
		run->activity->progress.batch++;
	}
	write_piece(run, feeder);
}

/* One tuple is formed and then overwritten, which is much quicker than forming each. */
static void
take_lists(Run *run, uint64 size)
{
	const Neighbour *list = (const Neighbour *) run->connection->line.buffer;
	const Neighbour *end = list + size / sizeof(Neighbour);
	const int64 *right_ids = run->right.input->ids;
	HeapTuple tuple = heap_form_tuple(run->result->setDesc, (Datum[3]){0}, (bool[3]){false});
	Match *match = (Match *) GETSTRUCT(tuple);

	activity_set_phase(run->activity, "returning", run->rows_returned, run->left.input->rows);
	for (; list < end; list += run->spec.k)
	{
		match->left_id = run->left.input->ids[run->rows_returned++];
		for (uint32 at = 0; at < run->spec.k && list[at] != 0; at++)
			prefetch_line(&right_ids[neighbour_row(list[at])]);
		for (uint32 at = 0; at < run->spec.k && list[at] != 0; at++)
		{
			match->right_id = right_ids[neighbour_row(list[at])];
			match->similarity = neighbour_similarity(list[at]);
			tuplestore_puttuple(run->result->setResult, tuple);
		}
	}
	heap_freetuple(tuple);
}

static SimilarProgress
take_progress(const Run *run)
{
	SimilarProgress reported = *(const SimilarProgress *) run->connection->line.buffer;
	ActivityProgress *shown = &run->activity->progress;

	strlcpy(shown->method,
			reported.method == SIMILAR_AUTO ? "" : similar_method_names[reported.method],
			sizeof(shown->method));
	shown->tables = reported.method == SIMILAR_LSH ? (int32) reported.tables : -1;
	shown->recall = reported.method == SIMILAR_LSH ? (float4) reported.recall : -1;
	activity_set_phase(run->activity, phase_names[reported.phase], reported.rows_done,
					   reported.rows_total);
	return reported;
}

static SimilarProgress
join_left_batch(Run *run)
{
	Reply reply = connection_send(run->connection,
								  (Request){.kind = REQUEST_SIMILAR, .size = sizeof(SimilarSpec)},
								  &run->spec);

	begin_batch(&run->left, run->left.batch_end);
	begin_batch(&run->right, 0);
	run->activity->progress.batch++;
	for (; reply.kind != REPLY_DONE;
		 reply = connection_request(run->connection, (Request){.kind = REQUEST_RUN}))
		if (reply.kind == REPLY_HUNGRY)
			feed(run);
		else if (reply.kind == REPLY_ROWS)
			take_lists(run, reply.size);
		else if (reply.kind == REPLY_PROGRESS)
			take_progress(run);
		else
			failure_raise(run->connection->failure);
	return take_progress(run);
}

void
similar_run_batches(SimilarSpec spec, const SimilarInputs *inputs, Activity *activity,
					const ReturnSetInfo *result)
{
	Run run = {spec,
			   connection_create(),
			   activity,
			   result,
			   {.input = inputs->left, .overhead = similar_left_overhead(&spec)},
			   {.input = inputs->right, .overhead = similar_right_overhead(&spec)}};
	bool fell_short = false;

	if (inputs->left->rows == 0 || inputs->right->rows == 0)
		return;
	connection_open(run.connection);
	if (connection_reserve(run.connection, SIMILAR_BUFFER_SIZE) == NULL)
		failure_raise(run.connection->failure);
	run.spec.kind = inputs->kind;
	run.spec.dimensions = inputs->dimensions;
	run.spec.right_rows = inputs->right->rows;
	run.spec.is_self_join = inputs->left == inputs->right;
	/* The cache may have half of the device. */
	run.spec.memory = Min(work_memory(), service_device()->memory_total / 16 * 7);
	share_memory(&run);
	announce_batches(&run);
	while (run.left.batch_end < inputs->left->rows)
	{
		SimilarProgress outcome = join_left_batch(&run);

		fell_short |= outcome.fell_short;
		ereport(DEBUG1, errmsg_internal("similarity join: method %s, %u tables, batch %d of %d",
										similar_method_names[outcome.method], outcome.tables,
										activity->progress.batch, activity->progress.batches));
	}
	connection_close(run.connection);
	if (fell_short)
		ereport(WARNING, errmsg("the similarity join did not reach a recall of %g", spec.recall),
				errhint("Raise min_similarity, lower k, or use the method \"auto\"."));
}
