#include "compat.h"

#include "exec/report.h"

#include "executor/instrument.h"

static void
add_step(GpuJoinState *state, const TaskStep *step, const StepReport *report)
{
	uint64 removed = report->rows_in - report->rows_out;
	Instrumentation *leaf = step->node->state->instrument;
	DepthTotals *depth;

	if (step->node->outer == NULL)
	{
		if (leaf != NULL && leaf->running)
		{
			leaf->tuplecount -= (double) removed;
			leaf->nfiltered1 += (double) removed;
		}
		return;
	}
	depth = &state->totals.depths[step->node->number - 1];
	if (step->spec.kind == STAGE_FILTER)
		depth->steps.rows_out -= removed;
	else if (step->spec.kind == STAGE_KEY_FILTER)
		depth->rows_pruned += removed;
	else if (step->spec.kind == STAGE_LOOKUP)
	{
		depth->steps.rows_in += report->rows_in;
		depth->steps.rows_out += report->rows_out;
		depth->steps.inner_rows = report->inner_rows;
		depth->steps.table = report->table;
		depth->steps.candidates += report->candidates;
		depth->steps.has_tree |= report->has_tree;
		depth->steps.tree_was_resident = report->tree_was_resident;
		depth->steps.grid_cells = report->grid_cells;
		depth->steps.partitions = report->partitions;
		depth->steps.has_bloom = report->has_bloom;
		depth->steps.deletes |= report->deletes;
		depth->steps.offered |= report->offered;
		depth->steps.filtered_early = report->filtered_early;
		for (int way = 0; way < PROBE_WAYS; way++)
			depth->steps.rows_by_way[way] += report->rows_by_way[way];
		depth->steps.bitmap_only = report->bitmap_only;
		depth->reported = true;
	}
}

/* The tables' own instruments have counted the rows that were read. */
static void
end_scans(const ChainNode *leaf)
{
	Instrumentation *whole = leaf->state->instrument;
	ListCell *cell;

	foreach(cell, leaf->members)
	{
		Instrumentation *scan = ((Member *) lfirst(cell))->scan->ps.instrument;

		if (scan == whole || !scan->running)
			continue;
		InstrStartNode(whole);
		InstrStopNode(whole, scan->tuplecount);
		INSTR_TIME_ADD(whole->counter, scan->counter);
		InstrEndLoop(scan);
	}
}

void
report_collect(GpuJoinState *state)
{
	const TaskReport *report;
	TaskReport *total = &state->totals.device;
	ListCell *cell;

	if (connection_request(state->connection, (Request){.kind = REQUEST_REPORT}).kind != REPLY_DONE)
		return;
	report = (const TaskReport *) state->connection->line.buffer;
	total->build_nanoseconds += report->build_nanoseconds;
	total->kernel_nanoseconds += report->kernel_nanoseconds;
	total->devices = report->devices;
	total->launches += report->launches;
	total->peak_memory = Max(total->peak_memory, report->peak_memory);
	total->batches += report->batches;
	total->spill_memory = Max(total->spill_memory, report->spill_memory);
	total->spill_disk = Max(total->spill_disk, report->spill_disk);

	foreach(cell, state->chain->leaves)
		end_scans(lfirst(cell));
	foreach(cell, state->task->pipelines)
	{
		const TaskPipeline *pipeline = lfirst(cell);
		ListCell *each;

		if (pipeline->spec.kept || (state->restarts && !pipeline->built))
			continue;
		foreach(each, pipeline->steps)
		{
			const TaskStep *step = lfirst(each);
			const StepReport *counts = (const StepReport *) (report + 1) + step->index;

			if (step == pipeline->tripwire)
				continue;
			if (step->node != NULL)
				add_step(state, step, counts);
			else if (pipeline->spec.expects_bound && state->result.wants_input)
				state->totals.rows_beyond_bound += counts->rows_in - counts->rows_out;
		}
		if (pipeline->source->members != NIL)
			InstrEndLoop(pipeline->source->state->instrument);
	}
}

void
report_forget(GpuJoinState *state, const Progress *progress)
{
	ListCell *cell;

	state->totals.feed->pages_resident = progress->fed_before.pages_resident;
	state->totals.feed->pages_streamed = progress->fed_before.pages_streamed;
	state->totals.feed->pages_cached = progress->fed_before.pages_cached;
	foreach(cell, progress->pipeline->source->members)
		if (((Member *) lfirst(cell))->scan->ps.instrument != NULL)
			((Member *) lfirst(cell))->scan->ps.instrument->tuplecount = 0;
}

static char *
step_name(const TaskStep *step)
{
	if (step->node == NULL)
		return pstrdup(step->spec.kind == STAGE_AGGREGATE ? "an aggregate's argument"
														  : "a key of an inner side");
	if (step->node->groups != NULL)
		return pstrdup("a filter on groups");
	if (step->node->outer != NULL)
		return psprintf("%s of depth %d", step->spec.kind == STAGE_LOOKUP ? "a key" : "a condition",
						step->node->number);
	return psprintf("a filter on \"%s\"",
					RelationGetRelationName(member_table(linitial(step->node->members))));
}

void
report_host_steps(const Task *task)
{
	ListCell *pipeline;
	ListCell *step;

	foreach(pipeline, task->pipelines)
		foreach(step, ((TaskPipeline *) lfirst(pipeline))->steps)
			if (((TaskStep *) lfirst(step))->program.uses_host)
				ereport(NOTICE, errmsg("gpujoin leaves %s to PostgreSQL", step_name(lfirst(step))),
						errdetail("The device lacks one of its functions, types or collations."));
}
