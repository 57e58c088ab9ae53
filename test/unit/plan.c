#include "plan.h"

Plan *
plan_new(void)
{
	Plan *plan = scratch_allocate(1, sizeof(Plan));

	plan->work_mem = (uint64_t) 1 << 30;
	plan->result_buffer = 1 << 20;
	plan->chunk_rows = 1 << 20;
	plan->chunks_a_run = UINT32_MAX;
	return plan;
}

Message
plan_serialize(const Plan *plan)
{
	TaskSpec spec = {.work_mem = plan->work_mem,
					 .spill_memory = plan->spill_memory,
					 .result_buffer = plan->result_buffer,
					 .radix_rows = plan->radix_rows};
	Message whole = {0};

	for (int array = 0; array < TASK_ARRAYS; array++)
		spec.sizes[array] = plan->arrays[array].size;
	message_append(&whole, &spec, sizeof(spec));
	message_align(&whole);
	for (int array = 0; array < TASK_ARRAYS; array++)
	{
		message_append(&whole, plan->arrays[array].data, plan->arrays[array].size);
		message_align(&whole);
	}
	return whole;
}

ColumnId
column_of(const Rows *rows, int relation, int column)
{
	return (ColumnId){column, relation, rows->kinds[column]};
}

ColumnId
in_register(int number, int kind)
{
	return (ColumnId){number, IN_REGISTER, kind};
}

/* Adds an element to an array, and to the span that ends there. */
static void *
extend(Plan *plan, TaskArray array, Span *span, const void *element, size_t size)
{
	uint64_t offset = message_append(&plan->arrays[array], element, size);

	if (span->count++ == 0)
		span->first = offset / size;
	return plan->arrays[array].data + offset;
}

Op *
plan_op(Plan *plan, int code, int kind, int a, int b)
{
	Op op = {.code = code,
			 .kind = kind,
			 .result = a,
			 .a = a,
			 .b = b,
			 .c = a,
			 .constant = {INT64_MIN, INT64_MAX}};

	return extend(plan, ARRAY_OPS, &plan->next_step.ops, &op, sizeof(op));
}

void
plan_load(Plan *plan, int target, ColumnId column)
{
	plan_op(plan, OP_COLUMN, column.kind, target, target)->column = column;
}

Op *
plan_constant(Plan *plan, int target, int kind, Cell value)
{
	Op *op = plan_op(plan, OP_CONSTANT, kind, target, target);

	if (value.text != NULL)
		value.number = message_append_text(&plan->arrays[ARRAY_CONSTANTS], value.text);
	op->constant = decimal_value(value.number);
	op->flag = value.is_null ? STATE_NULL : 0;
	return op;
}

void
plan_undecided(Plan *plan, int target)
{
	plan_constant(plan, target, VALUE_DECIMAL, NUMBER(0))->flag = STATE_UNDECIDED;
}

static Output
output_of(ColumnId column)
{
	return (Output){.from = column,
					.width = column.kind == VALUE_DECIMAL ? sizeof(Value) : sizeof(int64_t)};
}

void
plan_question(Plan *plan, ColumnId column)
{
	Output output = output_of(column);

	extend(plan, ARRAY_OUTPUTS, &plan->next_step.questions, &output, sizeof(output));
}

void
plan_answerer(Plan *plan, Answerer answerer, const char *kinds)
{
	plan->answerers[plan->step_count] = answerer;
	plan->answer_kinds[plan->step_count] = kinds;
}

uint32_t
plan_step(Plan *plan, StepSpec step)
{
	CHECK(plan->step_count + 1 < MOST_STEPS);
	step.ops = plan->next_step.ops;
	step.questions = plan->next_step.questions;
	step.may_ask = plan->answerers[plan->step_count] != NULL;
	plan->next_step = (StepSpec){0};
	extend(plan, ARRAY_STEPS, &plan->next_pipeline.steps, &step, sizeof(step));
	return plan->step_count++;
}

void
plan_output(Plan *plan, ColumnId column)
{
	Output output = output_of(column);

	message_append(&plan->next_outputs, &output, sizeof(output));
}

void
plan_accumulator(Plan *plan, AccumulatorKind kind, int value_kind, int input)
{
	Accumulator one = {kind, value_kind, input, .word = plan->next_pipeline.total_words};

	extend(plan, ARRAY_ACCUMULATORS, &plan->next_pipeline.accumulators, &one, sizeof(one));
	plan->next_pipeline.total_words += kind == ACCUMULATE_SUM_WIDE ? 2 : 1;
}

static uint32_t
end_pipeline(Plan *plan, const Rows *source, SinkKind sink, int key_count, int result_count)
{
	PipelineSpec *pipeline = &plan->next_pipeline;

	CHECK(plan->pipeline_count < MOST_PIPELINES);
	plan_step(plan, (StepSpec){.kind = sink == SINK_GROUPS ? STAGE_AGGREGATE : STAGE_STORE,
							   .result_count = result_count});
	for (uint64_t at = 0; at < plan->next_outputs.size; at += sizeof(Output))
		extend(plan, ARRAY_OUTPUTS, &pipeline->outputs, plan->next_outputs.data + at,
			   sizeof(Output));
	pipeline->sink = sink;
	pipeline->key_count = key_count;
	pipeline->source_column_count = source != NULL ? source->width : pipeline->outputs.count;
	message_append(&plan->arrays[ARRAY_PIPELINES], pipeline, sizeof(*pipeline));
	*pipeline = (PipelineSpec){0};
	plan->next_outputs = (Message){0};
	plan->sources[plan->pipeline_count] = source;
	return plan->pipeline_count++;
}

uint32_t
plan_result(Plan *plan, const Rows *source, int result_count)
{
	return end_pipeline(plan, source, SINK_RESULT, 0, result_count);
}

uint32_t
plan_inner_side(Plan *plan, const Rows *source, int key_count)
{
	return end_pipeline(plan, source, SINK_INNER_SIDE, key_count, key_count);
}

uint32_t
plan_groups(Plan *plan, const Rows *source, int key_count, int result_count)
{
	const Output *fields = (const Output *) plan->next_outputs.data;
	uint32_t field_count = plan->next_outputs.size / sizeof(Output);
	uint32_t columns = field_count + plan->next_pipeline.total_words;
	uint32_t pipeline = end_pipeline(plan, source, SINK_GROUPS, key_count, result_count);

	for (uint32_t column = 0; column < columns; column++)
		plan_output(plan, (ColumnId){column, SOURCE_RELATION,
									 column < field_count ? fields[column].from.kind : VALUE_WORD});
	plan->next_pipeline.reads_groups = true;
	plan->next_pipeline.grouping = pipeline;
	plan_result(plan, NULL, 0);
	return pipeline;
}
