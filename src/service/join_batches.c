#include "service/join_batches.h"

#include "service/inner_side.h"
#include "service/marks.h"
#include "service/pipeline_run.h"
#include "service/relay.h"
#include "service/run.h"
#include "service/stages.h"
#include "service/support.h"
#include "service/team.h"

#define MOST_LEVELS 4
#define FIRST_MARKING_ROWS 256
#define MOST_BATCH_ROWS ((uint64_t) 1 << 30)

typedef struct Leg
{
	PipelineRun *run;
	Task *task;
	StepSpec *lookup; /* the first step */
	JoinKind join;
	bool in_pieces;
	uint64_t row_size;
	Op *ops; /* the task's as they were, since planning the stages rewrites them */
	Owner memory;
	uint32_t *matched[MAX_DEPTHS + 1]; /* of the deeper depths, whose marks outlast a batch */
} Leg;

static bool join_spills(Leg *leg, const Spill *inner, const Spill *outer);

/* Half, because the sink and the stages take memory too. */
static uint64_t
batch_room(const Leg *leg)
{
	const PipelineRun *run = leg->run;
	uint64_t room = budget_room(&leg->task->budget);
	uint64_t promised = run->spec->sink == SINK_GROUPS ? groups_finished_size(&run->groups) : 0;

	return LESSER((room - LESSER(promised, room)) / 2, MOST_BATCH_ROWS * leg->row_size);
}

static bool
load_batch(Leg *leg, const Slices *rows)
{
	Task *task = leg->task;

	task->report.batches += rows->count > 0;
	return (task->runs[task->pipeline_count] = inner_side_load(task, rows)) != NULL;
}

static void
drop_batch(Leg *leg)
{
	PipelineRun **batch = &leg->task->runs[leg->task->pipeline_count];

	if (*batch != NULL)
		relay_end(*batch);
	*batch = NULL;
}

static bool
plan_as(Leg *leg, PipelineRun *run, JoinKind join)
{
	memcpy(leg->task->ops, leg->ops, leg->task->op_count * sizeof(Op));
	leg->lookup[0].join = leg->lookup[1].join = join;
	return stages_plan(run);
}

/* The first batch's marks serve all the later ones. */
static void
restore_marks(Leg *leg)
{
	PipelineRun *run = leg->run;

	for (Stage *stage = run->stages; stage < run->stages + run->stage_count; stage++)
	{
		uint32_t **matched = &leg->matched[stage->relation];

		if (stage->table.matched == NULL || stage->relation == leg->lookup->relation)
			continue;
		if (*matched == NULL)
			memory_hand_over(&run->memory, &leg->memory, *matched = stage->table.matched);
		memory_release(&run->memory, stage->table.matched);
		stage->table.matched = *matched;
	}
}

/* Those of the deeper depths wait for the last batch, which has no inner rows. */
static bool
release_unmatched(Leg *leg, bool is_last)
{
	PipelineRun *run = leg->run;

	for (uint32_t at = 0; at < run->stage_count; at++)
	{
		bool is_deeper = run->stages[at].relation != leg->lookup->relation;

		if (stage_releases_unmatched(&run->stages[at]) && (is_last || !is_deeper) &&
			!(marks_release(run, at, is_deeper) && run_drain(run)))
			return false;
	}
	return true;
}

/* Where outer rows only mark inner ones, the rest are not needed once all are marked. */
static bool
feed_until_marked(Leg *leg, const Slices *outer)
{
	Slices rest = slices_copy(outer);
	bool going = true;

	for (uint64_t rows = 1;
		 going && rest.count > 0 && !marks_are_full(leg->run, leg->lookup->relation); rows *= 16)
	{
		Slices part = slices_take(&rest, 1, rows * FIRST_MARKING_ROWS);

		going = relay_feed(leg->run, &part);
		slices_free(&part);
	}
	slices_free(&rest);
	return going;
}

/* Sends rows through the leg, with the batch that is loaded. */
static bool
probe(Leg *leg, JoinKind join, const Slices *outer, bool is_last)
{
	PipelineRun *run = leg->run;
	bool done = plan_as(leg, run, join);

	restore_marks(leg);
	done = done &&
		   (leg->in_pieces && join_returns_only_inner(join) ? feed_until_marked(leg, outer)
															: relay_feed(run, outer)) &&
		   release_unmatched(leg, is_last);
	pipeline_run_retire_stages(run);
	return done;
}

static bool
join_batch(Leg *leg, const Slices *inner, const Slices *outer, bool is_last)
{
	bool done = load_batch(leg, inner) && probe(leg, leg->join, outer, is_last);

	drop_batch(leg);
	return done;
}

/* Replaces *rows by those that match nothing in the loaded batch, which *holder then holds. */
static bool
keep_unmatched(Leg *leg, Slices *rows, Spill **holder)
{
	Task *task = leg->task;
	StepSpec after_depth = leg->lookup[2];
	Spill *unmatched = spill_create_like(rows->spill, (SpillKeys){0});
	PipelineRun *run = relay_create(task, unmatched, (Span){leg->run->spec->steps.first, 3});
	bool done;

	task->asking_run = run;
	done = plan_as(leg, run, JOIN_KIND_ANTI) && relay_open_sink(run, unmatched) &&
		   relay_feed(run, rows) && relay_close_sink(run);
	task->asking_run = NULL;
	relay_end(run);
	leg->lookup[2] = after_depth;

	slices_free(rows);
	spill_free(*holder);
	*holder = unmatched;
	*rows = (Slices){.spill = unmatched};
	if (done)
		*rows = slices_of_spill(unmatched);
	return done;
}

/* The rows that one piece returns, whatever the other pieces hold. */
static bool
probe_piece(Leg *leg, const Slices *outer, const Slices *unmatched)
{
	switch (leg->join)
	{
		case JOIN_KIND_ANTI:
			return true;
		case JOIN_KIND_SEMI:
			return probe(leg, JOIN_KIND_SEMI, unmatched, false);
		case JOIN_KIND_LEFT:
			return probe(leg, JOIN_KIND_INNER, outer, false);
		case JOIN_KIND_FULL:
			return probe(leg, JOIN_KIND_RIGHT, outer, false);
		default:
			return probe(leg, leg->join, outer, false);
	}
}

/* For inner rows that no hash can part: every outer row meets each piece of them. */
static bool
join_in_pieces(Leg *leg, Slices *inner, const Slices *outer)
{
	StepReport *report = &leg->task->retired_steps[leg->run->spec->steps.first];
	uint64_t rows_in = report->rows_in + outer->total.rows;
	bool keeps_unmatched = join_keeps_unmatched_outer(leg->join);
	bool follows_unmatched = keeps_unmatched || leg->join == JOIN_KIND_SEMI;
	Slices unmatched = slices_copy(outer);
	Spill *holder = NULL;
	bool going = true;

	leg->in_pieces = true;
	while (going && inner->count > 0)
	{
		Slices piece = slices_take(inner, leg->row_size, batch_room(leg));

		going = load_batch(leg, &piece) && probe_piece(leg, outer, &unmatched) &&
				(!follows_unmatched || keep_unmatched(leg, &unmatched, &holder));
		drop_batch(leg);
		slices_free(&piece);
	}
	leg->in_pieces = false;
	going = going && (!keeps_unmatched || join_batch(leg, inner, &unmatched, false));
	report->rows_in = rows_in;
	slices_free(&unmatched);
	spill_free(holder);
	return going;
}

/* A bucket with most of its spill's rows has a hot key, which another hash would not part. */
static bool
is_worth_splitting(const Spill *inner, uint32_t bucket)
{
	return inner->keys.level + 1 < MOST_LEVELS &&
		   inner->buckets[bucket].rows < inner->total.rows - inner->total.rows / 8;
}

static bool
split_bucket(Leg *leg, const Spill *inner, const Spill *outer, uint32_t bucket)
{
	Spill *finer_inner = slices_split_bucket(inner, bucket);
	Spill *finer_outer = finer_inner != NULL ? slices_split_bucket(outer, bucket) : NULL;
	bool done = finer_outer != NULL && join_spills(leg, finer_inner, finer_outer);

	spill_free(finer_outer);
	spill_free(finer_inner);
	return done;
}

static bool
join_spills(Leg *leg, const Spill *inner, const Spill *outer)
{
	Span own = team_buckets(leg->task, inner);
	uint32_t last = own.first + own.count;
	bool going = true;

	for (uint32_t first = own.first, end = 0; going && first < last; first = end)
	{
		uint32_t fitting =
			spill_fitting_buckets(inner, first, last, leg->row_size, batch_room(leg));
		Slices inner_rows = slices_of_buckets(inner, first, end = GREATER(fitting, first + 1));
		Slices outer_rows = slices_of_buckets(outer, first, end);

		if (outer_rows.count == 0 && (inner_rows.count == 0 || !join_marks_inner(leg->join)))
			going = true;
		else if (fitting > first)
			going = join_batch(leg, &inner_rows, &outer_rows, false);
		else if (is_worth_splitting(inner, first))
			going = split_bucket(leg, inner, outer, first);
		else
			going = join_in_pieces(leg, &inner_rows, &outer_rows);
		slices_free(&inner_rows);
		slices_free(&outer_rows);
	}
	return going;
}

bool
join_batches_run(PipelineRun *run, const Spill *inner, const Spill *outer)
{
	Task *task = run->task;
	uint32_t step = run->spec->steps.first;
	Leg leg = {.run = run,
			   .task = task,
			   .lookup = &task->steps[step],
			   .join = task->steps[step].join,
			   .row_size = inner_side_row_size(inner),
			   .ops = host_duplicate(task->ops, task->op_count * sizeof(Op)),
			   .memory = {.budget = &task->budget}};
	bool done = join_spills(&leg, inner, outer) &&
				join_batch(&leg, &(Slices){.spill = inner}, &(Slices){.spill = outer}, true);

	task->retired_steps[step].inner_rows = inner->total.rows;
	memory_release_all(&leg.memory);
	free(leg.ops);
	return done;
}
