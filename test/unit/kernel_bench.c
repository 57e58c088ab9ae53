/*
 * Times the pipeline kernel on star joins of several depths, and checks each answer.
 *
 *   kernel_bench cpu|cuda [SOURCE_ROWS]
 *
 * The time is that of the launches, with the source already on the device. The work is the number
 * of rows that leave all the depths, so a steady last column means time in proportion to work.
 */
#include <inttypes.h>
#include <stdio.h>

#include "execute.h"
#include "protocol/channel.h"
#include "service/support.h"

#define DEFAULT_ROWS ((uint64_t) 1 << 25)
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

static void (*run_untimed)(Stream *stream, const Pipeline *pipeline, uint32_t warps);
static TaskReport join_time;

static void
run_timed(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	uint64_t started;

	device.wait(stream);
	started = clock_nanoseconds();
	run_untimed(stream, pipeline, warps);
	device.wait(stream);
	join_time.kernel_nanoseconds += clock_nanoseconds() - started;
	join_time.launches++;
}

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
	Plan *plan = plan_new();

	plan->work_mem = (uint64_t) 8 << 30;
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

/* Returns the nanoseconds and launches of the join alone. */
static TaskReport
run_star(const Star *star, const Plan *plan, Totals wanted)
{
	Execution execution = execution_begin(plan);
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
	join_time = (TaskReport){0};
	device.run_pipeline = run_timed;
	execution_run(&execution, star->depths, RUN_LAST);
	device.run_pipeline = run_untimed;
	execution_run(&execution, star->depths + 1, RUN_LAST);
	execution_report(&execution);

	for (uint32_t step = 0; step < plan->step_count; step++)
		work += plan_steps(plan)[step].kind == STAGE_LOOKUP ? execution.steps[step].rows_out : 0;
	CHECK_EQUAL(execution.failure, FAILURE_NONE);
	CHECK_EQUAL(row_at(execution.rows, 0)[0].number, wanted.rows);
	CHECK_EQUAL(row_at(execution.rows, 0)[1].number, wanted.sum);
	CHECK_EQUAL(work, wanted.work);
	return join_time;
}

static void
measure(const Star *star)
{
	const Plan *plan = star_plan(star);
	Totals wanted = star_reference(star);
	TaskReport best = {.kernel_nanoseconds = UINT64_MAX};
	double time;

	for (int repetition = 0; repetition < REPETITIONS; repetition++)
	{
		TaskReport report = run_star(star, plan, wanted);

		best = report.kernel_nanoseconds < best.kernel_nanoseconds ? report : best;
	}
	time = (double) best.kernel_nanoseconds;
	printf("%-9s %6d %10.3f %8" PRIu64 " %16.1f %12.1f %16.1f\n",
		   star->duplicates ? "duplicate" : "unique", star->depths, time / 1e6, best.launches,
		   (double) (star->copies * star->facts->count) * 1e3 / time, (double) wanted.work / 1e6,
		   (double) wanted.work * 1e3 / time);
}

int
main(int count, char **arguments)
{
	const int depths[] = {2, 4, MOST_STAR_DEPTHS};
	uint64_t rows = count > 2 ? strtoull(arguments[2], NULL, 10) : DEFAULT_ROWS;
	Star star = {0};

	if (count < 2 || count > 3 || rows == 0)
		service_fail("usage: %s cpu|cuda [SOURCE_ROWS]", arguments[0]);
	open_named_device(arguments[1], 0);
	run_untimed = device.run_pipeline;
	client_connect();
	star.copies = (rows - 1) / CHUNK_ROWS + 1;
	star.facts = new_facts(rows / star.copies);
	star.chunk = pack_rows(star.facts, 0, star.facts->count);

	printf("%s, %" PRIu64 " source rows, best of %d\n", device.report.name,
		   star.copies * star.facts->count, REPETITIONS);
	printf("keys      depths  kernel ms launches  source M rows/s  work M rows    work M rows/s\n");
	for (int duplicates = 0; duplicates <= 1; duplicates++)
		for (uint32_t at = 0; at < LENGTH(depths); at++)
		{
			star.duplicates = duplicates;
			star.depths = depths[at];
			measure(&star);
		}
	client_disconnect();
	return EXIT_SUCCESS;
}
