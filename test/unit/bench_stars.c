/*
 * Times the pipeline kernel on star joins of several depths, and checks each answer.
 *
 * The time is that of the launches, with the source already on the device. The work is the number
 * of rows that leave all the depths, so a steady last column means time in proportion to work.
 */
#include <inttypes.h>
#include <stdio.h>

#include "bench_suites.h"
#include "bench_timer.h"
#include "execute.h"

#define MOST_SOURCE_ROWS ((uint64_t) 1 << 25)
/* About a cached segment. The source is copies of one such chunk, each at its own address. */
#define CHUNK_ROWS ((uint64_t) 1 << 18)
#define MOST_STAR_DEPTHS 12
/* All the dimensions fit in the L2 cache, or its misses would grow with the depth. */
#define DIMENSION_KEYS (device.report.is_cuda ? 50000 : 2000)
#define KEYS_A_DUPLICATE 8
#define REPETITIONS 3

typedef struct Star
{
	const Rows *facts;
	Message chunk;
	uint64_t copies;
	int depths;
	bool duplicates;
} Star;

typedef struct Totals
{
	uint64_t rows;
	uint64_t sum;
	uint64_t work;
} Totals;

static uint64_t
rows_with_key(const Star *star, uint64_t key)
{
	return star->duplicates && key % KEYS_A_DUPLICATE == 0 ? 2 : 1;
}

static uint64_t
payload(uint64_t key, int depth)
{
	return (key * 31 + depth) % 1000;
}

static Rows *
new_facts(uint32_t count)
{
	Rows *facts = rows_new("wwwwwwwwwwww");
	Cell keys[MOST_STAR_DEPTHS];

	while (facts->count < count)
	{
		for (int depth = 0; depth < MOST_STAR_DEPTHS; depth++)
			keys[depth] = NUMBER(random_below(DIMENSION_KEYS));
		rows_add(facts, keys);
	}
	return facts;
}

static void
plan_dimension(Plan *plan, const Star *star, int depth)
{
	Rows *rows = rows_new("ww");

	for (uint64_t key = 0; key < DIMENSION_KEYS; key++)
		for (uint64_t copy = 0; copy < rows_with_key(star, key); copy++)
			ADD_ROW(rows, NUMBER(key), NUMBER(payload(key, depth)));
	plan_load(plan, 0, column_of(rows, 0, 0));
	plan_output(plan, in_register(0, VALUE_WORD));
	plan_output(plan, column_of(rows, 0, 1));
	plan_inner_side(plan, rows, 1);
}

/* Counts the joined rows and sums a column of every dimension, so that no depth can be skipped. */
static Plan *
star_plan(const Star *star)
{
	Plan *plan = bench_plan_new();

	for (int depth = 0; depth < star->depths; depth++)
		plan_dimension(plan, star, depth);
	for (int depth = 0; depth < star->depths; depth++)
	{
		ColumnId key = column_of(star->facts, 0, depth);

		plan_load(plan, 0, key);
		plan_step(plan, (StepSpec){.kind = STAGE_LOOKUP,
								   .relation = depth + 1,
								   .result_count = 1,
								   .on_column = true,
								   .column = key,
								   .inner = depth});
		plan_step(plan, (StepSpec){.kind = STAGE_MATCH, .relation = depth + 1});
	}
	for (int depth = 0; depth < star->depths; depth++)
	{
		plan_load(plan, depth > 0, (ColumnId){1, depth + 1, VALUE_WORD});
		if (depth > 0)
			plan_op(plan, OP_ADD, VALUE_WORD, 0, 1);
	}
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	plan_accumulator(plan, ACCUMULATE_SUM, VALUE_WORD, 0);
	plan_groups(plan, star->facts, 0, 1);
	return plan;
}

static Totals
star_reference(const Star *star)
{
	Totals totals = {0};

	for (uint32_t row = 0; row < star->facts->count; row++)
	{
		uint64_t rows = star->copies;
		uint64_t sum = 0;

		for (int depth = 0; depth < star->depths; depth++)
		{
			uint64_t key = row_at(star->facts, row)[depth].number;

			rows *= rows_with_key(star, key);
			sum += payload(key, depth);
			totals.work += rows;
		}
		totals.rows += rows;
		totals.sum += rows * sum;
	}
	return totals;
}

/* Returns the time of the join alone. */
static KernelTime
run_star(const Star *star, const Plan *plan, Totals wanted)
{
	Execution execution = execution_begin(plan);
	KernelTimes times;
	uint64_t work = 0;

	for (int depth = 0; depth < star->depths; depth++)
		execution_feed_and_run(&execution, depth);
	/* Feeding leaves the chunk in the shared buffer. */
	execution_feed(&execution, star->depths, star->chunk);
	for (uint64_t copy = 1; copy < star->copies; copy++)
		CHECK_EQUAL(client_request((Request){.kind = REQUEST_FEED,
											 .pipeline = star->depths,
											 .task = execution.task,
											 .size = star->chunk.size},
								   NO_PAYLOAD)
						.kind,
					REPLY_DONE);
	timer_start();
	execution_run(&execution, star->depths, RUN_LAST);
	times = timer_stop();
	execution_run(&execution, star->depths + 1, RUN_LAST);
	execution_report(&execution);

	for (uint32_t step = 0; step < plan->step_count; step++)
		work += plan_steps(plan)[step].kind == STAGE_LOOKUP ? execution.steps[step].rows_out : 0;
	CHECK_EQUAL(execution.failure, FAILURE_NONE);
	CHECK_EQUAL(row_at(execution.rows, 0)[0].number, wanted.rows);
	CHECK_EQUAL(row_at(execution.rows, 0)[1].number, wanted.sum);
	CHECK_EQUAL(work, wanted.work);
	return times.of[TIMED_PIPELINE];
}

static void
measure(const Star *star, const char *name)
{
	const Plan *plan = star_plan(star);
	Totals wanted = star_reference(star);
	KernelTime best = {.nanoseconds = UINT64_MAX};
	double time;

	for (int repetition = 0; repetition < REPETITIONS; repetition++)
	{
		KernelTime one = run_star(star, plan, wanted);

		best = one.nanoseconds < best.nanoseconds ? one : best;
	}
	time = (double) best.nanoseconds;
	printf("%-20s %10.3f %8" PRIu64 " %16.1f %12.1f %16.1f\n", name, time / 1e6, best.launches,
		   (double) (star->copies * star->facts->count) * 1e3 / time, (double) wanted.work / 1e6,
		   (double) wanted.work * 1e3 / time);
}

static void
prepare_source(Star *star)
{
	uint64_t rows = LESSER(bench_options.most_rows, MOST_SOURCE_ROWS);

	star->copies = (rows - 1) / CHUNK_ROWS + 1;
	star->facts = new_facts(rows / star->copies);
	star->chunk = pack_rows(star->facts, 0, star->facts->count);
	printf("\nStars: %" PRIu64 " source rows, best of %d\n", star->copies * star->facts->count,
		   REPETITIONS);
	printf(
		"keys/depths           kernel ms launches  source M rows/s  work M rows    work M rows/s\n");
}

void
bench_stars(void)
{
	const int depths[] = {2, 4, MOST_STAR_DEPTHS};
	Star star = {0};

	for (int duplicates = 0; duplicates <= 1; duplicates++)
		for (uint32_t at = 0; at < LENGTH(depths); at++)
		{
			const char *name =
				scratch_format("stars/%s/%d", duplicates ? "duplicate" : "unique", depths[at]);

			if (!bench_begin_case(name))
				continue;
			if (star.facts == NULL)
				prepare_source(&star);
			star.duplicates = duplicates;
			star.depths = depths[at];
			measure(&star, name);
		}
	client_end();
}
