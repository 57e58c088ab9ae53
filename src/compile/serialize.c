/*
 * Lays a compiled task out as the service reads it.
 */
#include "compat.h"

#include "compile/task.h"
#include "settings.h"
#include "utils/fmgrprotos.h"

static Span
append(StringInfo array, const void *elements, int count, size_t size)
{
	Span span = {array->len / size, count};

	if (count > 0)
		appendBinaryStringInfo(array, elements, (int) (count * size));
	return span;
}

/* For a pipeline that reads one leaf. Its spans must not have been laid out yet. */
static void
take_fingerprint(const Task *task, TaskPipeline *pipeline)
{
	PipelineSpec *spec = &pipeline->spec;
	StringInfo work = makeStringInfo();
	ListCell *cell;

	appendStringInfoSpaces(work, VARHDRSZ);
	appendStringInfo(work, "%u %u %u %u %d %u %u %d;", pipeline->source->index, spec->key_count,
					 spec->tree.reaches, spec->tree.space, spec->tree.wants_grid,
					 spec->outputs.count,
					 pipeline->constants.count > 0 ? pipeline->constants.first : 0,
					 list_length(pipeline->steps));
	append(work, pipeline->outputs, (int) spec->outputs.count, sizeof(Output));
	foreach(cell, pipeline->steps)
	{
		const TaskStep *step = lfirst(cell);

		append(work, &step->spec, 1, sizeof(StepSpec));
		append(work, &step->program.op_count, 1, sizeof(int));
		append(work, step->program.ops, step->program.op_count, sizeof(Op));
	}
	append(work, task->constants->data + pipeline->constants.first, (int) pipeline->constants.count,
		   1);
	SET_VARSIZE(work->data, work->len);
	memcpy(spec->fingerprint,
		   VARDATA(DatumGetPointer(DirectFunctionCall1(sha256_bytea, PointerGetDatum(work->data)))),
		   FINGERPRINT_SIZE);
}

static void
append_pipeline(Task *task, TaskPipeline *pipeline, StringInfoData *arrays)
{
	PipelineSpec *spec = &pipeline->spec;
	ListCell *cell;

	spec->tree_may_stay = spec->tree.reaches > 0 && pipeline->top->members != NIL &&
						  pipeline->sample_rows == 0 && gpujoin_settings.device_count == 1;
	if (spec->tree_may_stay)
		take_fingerprint(task, pipeline);
	spec->steps = (Span){list_length(task->steps), list_length(pipeline->steps)};
	foreach(cell, pipeline->steps)
	{
		TaskStep *step = lfirst(cell);

		step->index = list_length(task->steps);
		task->steps = lappend(task->steps, step);
		step->spec.ops =
			append(&arrays[ARRAY_OPS], step->program.ops, step->program.op_count, sizeof(Op));
		step->spec.questions = append(&arrays[ARRAY_OUTPUTS], step->question_outputs,
									  list_length(step->questions), sizeof(Output));
		append(&arrays[ARRAY_STEPS], &step->spec, 1, sizeof(StepSpec));
	}
	spec->outputs = append(&arrays[ARRAY_OUTPUTS], pipeline->outputs, (int) spec->outputs.count,
						   sizeof(Output));
	if (spec->sink == SINK_GROUPS)
		spec->accumulators = append(&arrays[ARRAY_ACCUMULATORS], pipeline->grouping->accumulators,
									pipeline->grouping->accumulator_count, sizeof(Accumulator));
	spec->results =
		(Span){arrays[ARRAY_RESULTS].len / sizeof(GroupResult), list_length(pipeline->results)};
	foreach(cell, pipeline->results)
	{
		GroupResult result = task_group_result(pipeline, lfirst_int(cell));

		append(&arrays[ARRAY_RESULTS], &result, 1, sizeof(result));
	}
	spec->source_column_count = task_source_column_count(pipeline);
	append(&arrays[ARRAY_PIPELINES], spec, 1, sizeof(PipelineSpec));
}

StringInfo
task_serialize(Task *task)
{
	TaskSpec spec = {.work_mem = (uint64) gpujoin_settings.work_mem * 1024,
					 .spill_memory = (uint64) gpujoin_settings.spill_memory * 1024,
					 .result_buffer = (uint64) gpujoin_settings.result_buffer * 1024,
					 .radix_rows = gpujoin_settings.radix_rows};
	StringInfoData arrays[TASK_ARRAYS];
	StringInfo whole = makeStringInfo();
	ListCell *cell;

	for (int array = 0; array < ARRAY_CONSTANTS; array++)
		initStringInfo(&arrays[array]);
	arrays[ARRAY_CONSTANTS] = *task->constants;
	foreach(cell, task->pipelines)
		append_pipeline(task, lfirst(cell), arrays);
	for (int array = 0; array < TASK_ARRAYS; array++)
		spec.sizes[array] = arrays[array].len;

	enlargeStringInfo(whole, (int) task_array_offset(&spec, TASK_ARRAYS));
	whole->len = (int) task_array_offset(&spec, TASK_ARRAYS);
	memset(whole->data, 0, whole->len);
	memcpy(whole->data, &spec, sizeof(spec));
	for (int array = 0; array < TASK_ARRAYS; array++)
		memcpy(whole->data + task_array_offset(&spec, array), arrays[array].data,
			   arrays[array].len);
	return whole;
}
