/*
 * Every choice here follows from the data, the seed and the memory bound, and none from the clock
 * or the device, so that both devices return the same rows.
 */
#include "service/similar_lsh.h"

#include <math.h>

#include "service/support.h"
#include "value.h"

#define SAMPLE_ROWS 512
/* Rows whose sketches are kept at a time. */
#define SLAB_ROWS 65536
#define MOST_TABLES 4096
/* The key lengths that a trial compares. */
#define TRIAL_LENGTHS LEAST_ROUND_TABLES
/* This trial wins unless another finds a few more neighbours. */
#define USUAL_TRIAL 2
#define USUAL_TRIAL_LEAD 3
/* If a trial finds this share, longer keys will do, and bring fewer false candidates. */
#define AMPLE_TRIAL_RECALL 0.8
/* A trial that finds this many also serves the later right batches. */
#define TELLING_TRIAL_FINDS 100
/* The rounds, with the trial, that a search is expected to take. */
#define USUAL_SET_ROUNDS 6
#define USUAL_VECTOR_ROUNDS 16
#define STANDARD_ERRORS 2
#define LEAST_CANDIDATES 128
#define CANDIDATES_A_NEIGHBOUR 16
#define SET_PROBES 2

typedef struct Search
{
	SimilarJob *job;
	Owner memory;
	SimilarLaunch launch;
	double words_read; /* in comparing a pair; all, until the sample shows better */
	uint32_t rounds;
} Search;

typedef struct Estimate
{
	double found;
	double recall;
	double error;
	uint32_t rows; /* of the sample, that have a true neighbour */
} Estimate;

static bool
has_vectors(const SimilarJob *job)
{
	return job->spec.kind == SIMILAR_VECTORS;
}

static uint32_t
candidates_scored(const SimilarJob *job)
{
	return LESSER(LEAST_CANDIDATES + CANDIDATES_A_NEIGHBOUR * job->spec.k, MOST_CANDIDATES);
}

static double
mean_words(const SimilarJob *job)
{
	return (double) job->right_words / job->launch.right.count;
}

/* Costs are roughly nanoseconds of one core. */
static double
comparison_cost(const Search *search, uint32_t queries)
{
	const SimilarJob *job = search->job;

	return (double) queries * job->launch.right.count *
		   (has_vectors(job) ? 2 + search->words_read / 32 : 2 + search->words_read * 1.25);
}

static double
round_cost(const SimilarJob *job)
{
	double words = mean_words(job);
	double sketch = has_vectors(job) ? PLANES * words / 32 : 100 + 8 * words;
	double score = has_vectors(job) ? 10 + words / 4 : 5 + words / 2;

	return job->launch.right.count * (sketch + 1000) +
		   job->launch.queries.count * (sketch + 6000 + candidates_scored(job) * score);
}

static bool
search_is_worthwhile(const Search *search)
{
	const SimilarJob *job = search->job;
	uint32_t queries = job->launch.queries.count;
	uint32_t rounds = has_vectors(job) ? USUAL_VECTOR_ROUNDS : USUAL_SET_ROUNDS;

	if (job->spec.method == SIMILAR_LSH)
		return true;
	return similar_may_hash(&job->spec) &&
		   comparison_cost(search, SAMPLE_ROWS) + rounds * round_cost(job) <
			   comparison_cost(search, queries);
}

static void
compare_sample(SimilarJob *job)
{
	Queries *sample = &job->sample;

	if (sample->lists == NULL)
	{
		*sample = job->launch.queries;
		sample->stride = GREATER(sample->count / SAMPLE_ROWS, 1);
		sample->count /= sample->stride;
		sample->lists = memory_allocate_zeros(
			&job->memory, sample->count * similar_left_overhead(&job->spec), PASSING);
	}
	job_compare(job, SIMILAR_SAMPLING, *sample);
}

/* The marks of small sets with close neighbours rule out most pairs, and those of others none. */
static void
weigh_comparisons(Search *search)
{
	SimilarJob *job = search->job;
	SimilarLaunch launch = search->launch;
	uint64_t elements = 0;

	launch.queries = job->sample;
	launch.elements_read = memory_allocate_zeros(&search->memory, sizeof(elements), PASSING);
	job_run(job, launch, SIMILAR_WEIGH, job->sample.count);
	if (job_is_sound(job))
		job_read_back(job, &elements, launch.elements_read, sizeof(elements));
	search->words_read = (double) elements / job->sample.count / WEIGHED_ROWS;
}

static void
find_twins(SimilarJob *job)
{
	Owner memory = {.budget = &job->budget};
	SimilarLaunch launch = job->launch;
	uint32_t rows = launch.right.count;
	uint64_t *keys = memory_allocate(&memory, rows * sizeof(uint64_t) * 2, CHARGED);
	uint32_t *numbers = memory_allocate(&memory, rows * sizeof(uint32_t) * 2, CHARGED);

	launch.hashes = keys;
	launch.hashed_rows = numbers;
	job_run(job, launch, SIMILAR_LIST_HASHES, rows);
	if (job_is_sound(job))
	{
		RowSort sorting = {keys, keys + rows, numbers, numbers + rows, rows, 64};

		if (!device.sort(job->budget.stream, &sorting))
			budget_fail(&job->budget, FAILURE_DEVICE_MEMORY);
		launch.hashes = sorting.keys;
		launch.hashed_rows = sorting.rows;
		job_run(job, launch, SIMILAR_FIND_TWINS, launch.queries.count);
	}
	memory_release_all(&memory);
}

static uint64_t
table_size(const LshRound *round)
{
	return (uint64_t) round->reservoirs * RESERVOIR_SLOTS * sizeof(uint32_t);
}

static void
prepare_rounds(Search *search)
{
	SimilarJob *job = search->job;
	SimilarLaunch *launch = &search->launch;
	LshRound *round = &launch->round;
	uint32_t rows = launch->right.count;
	uint64_t vector_size = launch->dimensions * sizeof(float);
	uint64_t fitting;

	round->reservoirs = rows / ROWS_A_RESERVOIR + 1;
	round->code_bits = 64 - __builtin_clzll(rows / RESERVOIR_SLOTS | 1);
	round->probes = has_vectors(job) ? MOST_PROBES : SET_PROBES;
	round->candidates = candidates_scored(job);
	fitting = (job->budget.limit - job->budget.used) / table_size(round);
	round->tables = LESSER(GREATER(fitting, LEAST_ROUND_TABLES), MOST_ROUND_TABLES);
	round->slots = memory_allocate(&search->memory, round->tables * table_size(round), CHARGED);
	round->sketches = memory_allocate(
		&search->memory, LESSER(GREATER(rows, launch->queries.count), SLAB_ROWS) * sizeof(Sketch),
		PASSING);
	round->counts = memory_allocate(&search->memory, sizeof(RoundCounts), PASSING);
	launch->hits = memory_allocate(&search->memory, job->sample.count * sizeof(Hits), PASSING);
	launch->truth = job->sample.lists;
	if (!has_vectors(job))
		return;
	round->planes = memory_allocate(&search->memory, PLANES * vector_size, PASSING);
	round->plane_offsets = memory_allocate(&search->memory, PLANES * sizeof(float), PASSING);
	round->centre = memory_allocate(&search->memory, vector_size, PASSING);
	job_run(job, *launch, SIMILAR_FIND_CENTRE, launch->dimensions);
}

static void
sketch_queries(SimilarJob *job, SimilarLaunch launch)
{
	job_run(job, launch, has_vectors(job) ? SIMILAR_PROJECT : SIMILAR_MINHASH,
			launch.queries.count);
}

static void
run_on_sketches(Search *search, SimilarPhase phase, Queries all, SimilarKernel kernel)
{
	SimilarJob *job = search->job;
	SimilarLaunch launch = search->launch;

	job_enter_phase(job, phase, all.count);
	launch.queries = all;
	for (; launch.queries.first < all.count && job_is_sound(job); launch.queries.first += SLAB_ROWS)
	{
		launch.queries.count = LESSER(SLAB_ROWS, all.count - launch.queries.first);
		sketch_queries(job, launch);
		job_run(job, launch, kernel, launch.queries.count);
		job->progress.rows_done += launch.queries.count;
	}
}

static void
build_tables(Search *search)
{
	SimilarJob *job = search->job;
	LshRound *round = &search->launch.round;

	round->seed = hash_mix(hash_mix(HASH_SEED, job->spec.seed), search->rounds++);
	device.zero(job->budget.stream, round->slots, round->tables * table_size(round));
	device.zero(job->budget.stream, round->counts, sizeof(RoundCounts));
	if (has_vectors(job))
		job_run(job, search->launch, SIMILAR_DRAW_PLANES, PLANES);
	run_on_sketches(search, SIMILAR_BUILDING, job_all_rows(search->launch.right, NULL),
					SIMILAR_INSERT);
}

/* `lists` has a list for each `stride` left rows. */
static Estimate
estimate_recall(Search *search, Neighbour *lists, uint32_t stride)
{
	SimilarJob *job = search->job;
	SimilarLaunch launch = search->launch;
	uint32_t count = job->sample.count;
	Hits *hits = host_allocate(count, sizeof(Hits));
	Estimate estimate = {0};
	double wanted = 0;
	double squares = 0;

	launch.queries = job->sample;
	launch.queries.stride = stride;
	launch.queries.lists = lists;
	job_run(job, launch, SIMILAR_JUDGE, count);
	if (job_is_sound(job))
		job_read_back(job, hits, launch.hits, count * sizeof(Hits));
	for (uint32_t at = 0; at < count; at++)
	{
		estimate.found += hits[at].found;
		estimate.rows += hits[at].wanted > 0;
		wanted += hits[at].wanted;
	}
	estimate.recall = wanted > 0 ? estimate.found / wanted : 1;
	/* The error of a ratio whose pairs are sampled a left row at a time. */
	for (uint32_t at = 0; at < count; at++)
	{
		double residue = hits[at].found - estimate.recall * hits[at].wanted;

		squares += residue * residue;
	}
	if (wanted > 0 && count < job->launch.queries.count)
		estimate.error = sqrt(squares) / wanted;
	free(hits);
	return estimate;
}

static uint32_t
trial_length(const Search *search, uint32_t trial)
{
	return has_vectors(search->job) ? search->launch.round.code_bits + 1 + 3 * trial : trial + 1;
}

/* Builds a few tables of each key length, and counts the sample's neighbours that they find. */
static void
run_trials(Search *search, Estimate *trials)
{
	SimilarJob *job = search->job;
	LshRound *round = &search->launch.round;
	uint32_t each = round->tables / TRIAL_LENGTHS;
	uint64_t lists_size = job->sample.count * similar_left_overhead(&job->spec);
	Neighbour *lists = memory_allocate(&search->memory, lists_size, PASSING);
	SimilarLaunch launch;

	if (!job_is_sound(job))
		return;
	for (uint32_t table = 0; table < round->tables; table++)
		round->key_lengths[table] = trial_length(search, table / each % TRIAL_LENGTHS);
	build_tables(search);
	launch = search->launch;
	launch.queries = job->sample;
	launch.queries.lists = lists;
	launch.round.tables = each;
	sketch_queries(job, launch);
	for (uint32_t trial = 0; trial < TRIAL_LENGTHS; trial++)
	{
		launch.round.first_table = trial * each;
		device.zero(job->budget.stream, lists, lists_size);
		job_run(job, launch, SIMILAR_SEARCH, launch.queries.count);
		trials[trial] = estimate_recall(search, lists, 1);
	}
}

/*
 * Short keys crowd the reservoirs, and long ones part true neighbours. Rows differ in which suits
 * them, so the tables take turns between the best two lengths that are next to each other.
 */
static void
choose_key_lengths(Search *search)
{
	SimilarJob *job = search->job;
	Estimate trials[TRIAL_LENGTHS] = {0};
	uint32_t best = USUAL_TRIAL;

	run_trials(search, trials);
	trials[USUAL_TRIAL].found += USUAL_TRIAL_LEAD;
	for (uint32_t at = 0; at + 1 < TRIAL_LENGTHS; at++)
		if (trials[at].found + trials[at + 1].found > trials[best].found + trials[best + 1].found)
			best = at;
	job->trial_is_settled = trials[best].found >= TELLING_TRIAL_FINDS;
	job->best_trial = best + (best < USUAL_TRIAL && trials[best + 1].recall >= AMPLE_TRIAL_RECALL);
}

/*
 * Where few sampled rows have a neighbour, the sample proves little. The last round must then also
 * have improved so few of all rows that little can be left to find.
 */
static bool
recall_holds(Search *search, Estimate estimate)
{
	SimilarJob *job = search->job;
	double misses = 1 - job->spec.recall;
	RoundCounts counts;

	job_read_back(job, &counts, search->launch.round.counts, sizeof(counts));
	if (estimate.recall - STANDARD_ERRORS * estimate.error < job->spec.recall)
		return false;
	/* With no miss among n rows, their share is below 3 / n at 95% confidence. */
	return job->sample.stride == 1 || estimate.rows * misses >= 3 ||
		   counts.improved <= counts.matched * misses / 2;
}

/* The least that is to be expected: each round misses the same share, by a hopeful estimate. */
static double
rounds_to_go(const SimilarJob *job, Estimate estimate, uint32_t rounds)
{
	double hope = estimate.recall + STANDARD_ERRORS * estimate.error + 3.0 / (estimate.rows + 1);

	return hope < job->spec.recall ? rounds * (log1p(-job->spec.recall) / log1p(-hope) - 1) : 0;
}

static bool
run_rounds(Search *search)
{
	SimilarJob *job = search->job;
	LshRound *round = &search->launch.round;
	double affordable = job->spec.method == SIMILAR_LSH
							? INFINITY
							: comparison_cost(search, job->launch.queries.count) / round_cost(job);

	if (!job->trial_is_settled)
		choose_key_lengths(search);
	for (uint32_t table = 0; table < MOST_ROUND_TABLES; table++)
		round->key_lengths[table] = trial_length(search, job->best_trial + table % 2);
	for (uint32_t rounds = 1; job_is_sound(job); rounds++)
	{
		Estimate estimate;

		build_tables(search);
		run_on_sketches(search, SIMILAR_SEARCHING, job->launch.queries, SIMILAR_SEARCH);
		estimate = estimate_recall(search, job->launch.queries.lists, job->sample.stride);
		job->progress.tables += round->tables;
		job->progress.recall = estimate.rows > 0 ? estimate.recall : -1;
		if (job_is_sound(job) && recall_holds(search, estimate))
			return true;
		if (rounds * round->tables >= MOST_TABLES || rounds >= affordable ||
			rounds_to_go(job, estimate, rounds) > affordable)
			break;
	}
	job->progress.fell_short |= job->spec.method == SIMILAR_LSH;
	return job->spec.method == SIMILAR_LSH;
}

bool
similar_search(SimilarJob *job)
{
	Search search = {.job = job,
					 .memory = {.budget = &job->budget},
					 .launch = job->launch,
					 .words_read = mean_words(job)};
	bool is_done = false;

	/* The sample's neighbours cover all batches so far, so the first decides if there is one. */
	if (job->launch.right.first == 0 ? !search_is_worthwhile(&search) : job->sample.count == 0)
		return false;
	compare_sample(job);
	if (!has_vectors(job))
		weigh_comparisons(&search);
	if (search_is_worthwhile(&search))
	{
		job->progress.method = SIMILAR_LSH;
		find_twins(job);
		prepare_rounds(&search);
		is_done = run_rounds(&search);
	}
	memory_release_all(&search.memory);
	return is_done;
}
