#include "service/pipeline_run.h"

#include "service/batch.h"
#include "service/legs.h"
#include "service/stages.h"
#include "service/support.h"

PipelineRun *
pipeline_run_create(Task *task, PipelineSpec spec)
{
	PipelineRun *run = host_allocate(1, sizeof(PipelineRun));

	run->own_spec = spec;
	pipeline_run_attach(run, task, &run->own_spec);
	return run;
}

static void
charge_to(Owner *owner, Budget *budget)
{
	owner->budget = budget;
	for (uint32_t block = 0; block < owner->block_count; block++)
		if (owner->blocks[block].charge == CHARGED)
			budget->used += owner->blocks[block].size;
}

void
pipeline_run_attach(PipelineRun *run, Task *task, const PipelineSpec *spec)
{
	run->task = task;
	run->spec = spec;
	run->whole = NULL;
	charge_to(&run->memory, &task->budget);
	charge_to(&run->sink_memory, &task->budget);
}

static void
free_stages(PipelineRun *run)
{
	batch_close(run);
	for (uint32_t stage = 0; stage < run->stage_count; stage++)
	{
		row_store_free(&run->states[stage].questions);
		free(run->states[stage].loop_steps);
	}
	memory_release_all(&run->memory);
	free(run->stages);
	free(run->states);
}

void
pipeline_run_drop_sink(PipelineRun *run)
{
	row_store_free(&run->store);
	groups_free(&run->groups);
	memory_release_all(&run->sink_memory);
	run->store = (RowStore){0};
	run->groups = (Groups){0};
}

void
pipeline_run_free(PipelineRun *run)
{
	Stream *stream = run->task->budget.stream;

	free_stages(run);
	input_clear(stream, &run->waiting);
	for (uint32_t column = 0; column < run->pinned_count; column++)
		column_release(stream, run->pinned[column]);
	pipeline_run_drop_sink(run);
	spill_free(run->spill);
	derived_release(stream, run->resident);
	free(run->origins);
	free(run->layout.origins);
	free(run->pinned);
	free(run);
}

StepReport
report_sum(StepReport earlier, StepReport later)
{
	StepReport sum = later.inner_rows >= earlier.inner_rows ? later : earlier;

	sum.rows_in = earlier.rows_in + later.rows_in;
	sum.rows_out = earlier.rows_out + later.rows_out;
	sum.candidates = earlier.candidates + later.candidates;
	sum.has_tree = earlier.has_tree || later.has_tree;
	sum.offered = earlier.offered || later.offered;
	for (int way = 0; way < PROBE_WAYS; way++)
		sum.rows_by_way[way] = earlier.rows_by_way[way] + later.rows_by_way[way];
	return sum;
}

/* The depth at a cut is reported by the leg after it. */
void
pipeline_run_report(const PipelineRun *run, StepReport *totals)
{
	Span steps = run->spec->steps;
	StepReport *reports = host_allocate(run->task->step_count, sizeof(StepReport));

	stages_report(run, reports);
	for (uint32_t at = steps.first; at < steps.first + steps.count - leg_ends_at_cut(run); at++)
		totals[at] = report_sum(totals[at], reports[at]);
	free(reports);
}

void
pipeline_run_retire_stages(PipelineRun *run)
{
	pipeline_run_report(run, run->task->retired_steps);
	free_stages(run);
	run->stages = NULL;
	run->states = NULL;
	run->stage_count = 0;
	run->source_rows = 0;
	run->status = (PipelineStatus){0};
}
