/*
 * Times joins of two resident tables over size, key, match rate and skew, and checks each answer.
 *
 * A join's time runs from the task's beginning to its answer. The kernels' times come from a
 * further run, and their rates count the side that was being read.
 */
#include <inttypes.h>
#include <stdio.h>

#include "bench_sides.h"
#include "bench_suites.h"
#include "bench_timer.h"
#include "execute.h"
#include "protocol/channel.h"
#include "service/support.h"

#define USUAL_ROWS (10 * MILLION)
#define REPETITIONS 5
#define INNER_RELATION 1
#define RESULT_PIPELINE SIDES

/* What is left out is as usual: 64-bit keys, each of which matches once. */
typedef struct JoinCase
{
	const char *name;
	JoinShape shape;
} JoinCase;

typedef struct JoinRun
{
	Execution execution;
	uint64_t nanoseconds;
	KernelTimes kernels[SIDES];
} JoinRun;

static const JoinCase cases[] = {
	{"size/1M", {.rows = MILLION}},
	{"size/2M", {.rows = 2 * MILLION}},
	{"size/5M", {.rows = 5 * MILLION}},
	{"size/10M", {.rows = 10 * MILLION}},
	{"size/20M", {.rows = 20 * MILLION}},
	{"size/50M", {.rows = 50 * MILLION}},
	{"size/100M", {.rows = 100 * MILLION}},
	{"size/200M", {.rows = 200 * MILLION}},
	{"size/500M", {.rows = 500 * MILLION}},
	{"key/32-bit/128M", {.rows = 128 * MILLION, .key = {VALUE_WORD, 1, 4}}},
	{"key/32-bit", {.key = {VALUE_WORD, 1, 4}}},
	{"key/64-bit", {.key = {VALUE_WORD, 1, 8}}},
	{"key/128-bit", {.key = {VALUE_DECIMAL, 1, 16}}},
	{"key/two-columns", {.key = {VALUE_WORD, 2, 8}}},
	{"key/text-16", {.key = {VALUE_BYTES, 1, 16}}},
	{"key/text-32", {.key = {VALUE_BYTES, 1, 32}}},
	{"match/1%", {.match_percent = 1, .referring_side = PROBE_SIDE}},
	{"match/50%", {.match_percent = 50, .referring_side = PROBE_SIDE}},
	{"match/100%", {.match_percent = 100, .referring_side = PROBE_SIDE}},
	{"skew/uniform", {.skew = SKEW_NONE}},
	{"skew/zipf-probe", {.skew = SKEW_ZIPF, .referring_side = PROBE_SIDE}},
	{"skew/zipf-build", {.skew = SKEW_ZIPF, .referring_side = BUILD_SIDE}},
	{"skew/half-probe", {.skew = SKEW_HALF, .referring_side = PROBE_SIDE}},
	{"skew/half-build", {.skew = SKEW_HALF, .referring_side = BUILD_SIDE}},
	{"skew/duplicates", {.skew = SKEW_DUPLICATES, .referring_side = BUILD_SIDE}},
};

static const char *const table_names[] = {[TABLE_LOOP] = "list",
										  [TABLE_DIRECT] = "direct index",
										  [TABLE_LINEAR] = "linear probing",
										  [TABLE_BUCKETS] = "buckets",
										  [TABLE_RADIX] = "radix partitions"};

static JoinShape
complete_shape(JoinShape shape)
{
	if (shape.rows == 0)
		shape.rows = LESSER(USUAL_ROWS, bench_options.most_rows);
	if (shape.key.columns == 0)
		shape.key = (KeyShape){VALUE_WORD, 1, sizeof(int64_t)};
	if (shape.match_percent == 0)
		shape.match_percent = 100;
	return shape;
}

/* As the compiler does, keeps a 32-bit value in 4 bytes. */
static void
plan_sized_output(Plan *plan, ColumnId column, uint32_t size)
{
	plan_output(plan, column);
	if (column.kind == VALUE_WORD)
		((Output *) (plan->next_outputs.data + plan->next_outputs.size))[-1].width = size;
}

static void
plan_keys(Plan *plan, const Rows *side, KeyShape key)
{
	for (int column = 0; column < key.columns; column++)
		plan_load(plan, column, column_of(side, SOURCE_RELATION, column));
}

/* Counts the joined rows and sums each side's payload. */
static Plan *
join_plan(const JoinShape *shape)
{
	KeyShape key = shape->key;
	Plan *plan = bench_plan_new();
	char kinds[MOST_COLUMNS + 1] = {0};
	const Rows *side;

	memset(kinds, kind_letter(key.kind), key.columns);
	kinds[key.columns] = kind_letter(VALUE_WORD);
	side = rows_new(kinds);

	plan_keys(plan, side, key);
	for (int column = 0; column < key.columns; column++)
		plan_sized_output(plan, in_register(column, key.kind), key.size);
	plan_sized_output(plan, column_of(side, SOURCE_RELATION, key.columns), PAYLOAD_WIDTH);
	plan->next_pipeline.expected_rows = (double) shape->rows;
	plan_inner_side(plan, side, key.columns);

	plan_keys(plan, side, key);
	plan_step(plan, (StepSpec){.kind = STAGE_LOOKUP,
							   .relation = INNER_RELATION,
							   .result_count = key.columns,
							   .on_column = key.columns == 1,
							   .column = column_of(side, SOURCE_RELATION, 0),
							   .inner = BUILD_SIDE});
	plan_step(plan, (StepSpec){.kind = STAGE_MATCH, .relation = INNER_RELATION});
	plan_load(plan, BUILD_SIDE, column_of(side, INNER_RELATION, key.columns));
	plan_load(plan, PROBE_SIDE, column_of(side, SOURCE_RELATION, key.columns));
	plan_accumulator(plan, ACCUMULATE_ROWS, VALUE_WORD, 0);
	for (int summed = 0; summed < SIDES; summed++)
		plan_accumulator(plan, ACCUMULATE_SUM, VALUE_WORD, summed);
	plan_groups(plan, side, 0, SIDES);
	return plan;
}

static bool
answer_is_right(const Execution *execution, Answer wanted)
{
	const Cell *got = execution->rows->cells;

	if (execution->failure != FAILURE_NONE)
		printf("FAILED with Failure %d\n", execution->failure);
	else if (execution->rows->count != 1)
		printf("FAILED: %u rows of totals\n", execution->rows->count);
	else if (got[0].number != wanted.rows)
		printf("FAILED: joined %" PRIu64 " rows, not %" PRIu64 "\n", (uint64_t) got[0].number,
			   wanted.rows);
	else if (got[1 + BUILD_SIDE].number != wanted.sums[BUILD_SIDE] ||
			 got[1 + PROBE_SIDE].number != wanted.sums[PROBE_SIDE])
		printf("FAILED: a sum is wrong\n");
	else
		return true;
	return false;
}

static bool
run_join(const Plan *plan, Sides *sides, bool time_kernels, JoinRun *run)
{
	uint64_t started = clock_nanoseconds();

	run->execution = execution_begin(plan);
	for (int side = 0; side < SIDES; side++)
	{
		sides_feed(sides, side, run->execution.task);
		if (time_kernels)
			timer_start();
		execution_run(&run->execution, side, RUN_LAST);
		if (time_kernels)
			run->kernels[side] = timer_stop();
	}
	execution_run(&run->execution, RESULT_PIPELINE, RUN_LAST);
	run->nanoseconds = clock_nanoseconds() - started;
	execution_report(&run->execution);
	client_end();
	return answer_is_right(&run->execution, sides->answer);
}

static void
print_rates(uint64_t nanoseconds, uint64_t tuples, uint64_t bytes, uint64_t launches)
{
	double time = (double) nanoseconds;

	printf(" %10.3f %11.2f %9.1f %9" PRIu64, time / 1e6, (double) tuples / time,
		   (double) bytes / time, launches);
}

static const char *
table_name(const Execution *execution)
{
	uint32_t table =
		execution->steps[plan_pipelines(execution->plan)[PROBE_SIDE].steps.first].table;

	return table_names[table];
}

static void
print_join(const JoinRun *run, uint64_t nanoseconds, const Sides *sides, uint64_t rows)
{
	uint64_t launches = 0;

	for (int side = 0; side < SIDES; side++)
		for (uint32_t timed = 0; timed < MOST_TIMED; timed++)
			launches += run->kernels[side].of[timed].launches;
	print_rates(nanoseconds, SIDES * rows, sides->bytes[BUILD_SIDE] + sides->bytes[PROBE_SIDE],
				launches);
	printf(" %9" PRIu64 "  %s\n", run->execution.report.peak_memory >> 20,
		   table_name(&run->execution));
	for (int side = 0; side < SIDES; side++)
		for (uint32_t timed = 0; timed < MOST_TIMED; timed++)
		{
			KernelTime kernel = run->kernels[side].of[timed];

			if (kernel.launches == 0)
				continue;
			printf("    %s: %-19s", side == BUILD_SIDE ? "build" : "probe", timed_name(timed));
			print_rates(kernel.nanoseconds, rows, sides->bytes[side], kernel.launches);
			printf("\n");
		}
}

static int
compare_times(const void *a, const void *b)
{
	return word_compare(*(const int64_t *) a, *(const int64_t *) b);
}

static bool
measure(const JoinShape *shape, Sides *sides)
{
	const Plan *plan = join_plan(shape);
	uint64_t times[REPETITIONS];
	JoinRun run;

	for (int repetition = 0; repetition < REPETITIONS; repetition++)
	{
		if (!run_join(plan, sides, false, &run))
			return false;
		times[repetition] = run.nanoseconds;
	}
	if (!run_join(plan, sides, true, &run))
		return false;
	qsort(times, REPETITIONS, sizeof(times[0]), compare_times);
	print_join(&run, times[REPETITIONS / 2], sides, shape->rows);
	return true;
}

static bool
run_case(const char *name, const JoinShape *shape)
{
	Sides sides;
	bool right;

	printf("%-30s", name);
	(void) fflush(stdout);
	if (!(right = sides_generate(&sides, shape)))
		printf("FAILED: the device has no room for the inputs\n");
	right = right && measure(shape, &sides);
	sides_free(&sides);
	return right;
}

bool
bench_joins(void)
{
	bool right = true;
	uint32_t begun = 0;

	for (uint32_t at = 0; at < LENGTH(cases); at++)
	{
		const char *name = scratch_format("joins/%s", cases[at].name);
		JoinShape shape = complete_shape(cases[at].shape);

		if (shape.rows > bench_options.most_rows || !bench_begin_case(name))
			continue;
		if (begun++ == 0)
			printf("\nJoins: %" PRIu64 " rows a side unless named, median of %d\n"
				   "%-30s         ms  G tuples/s      GB/s  launches  peak MiB  table\n",
				   complete_shape((JoinShape){0}).rows, REPETITIONS, "case and kernel");
		right &= run_case(name, &shape);
	}
	return right;
}
