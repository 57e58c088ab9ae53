#include "service/spec_check.h"

#include "zone.h"

/* A pipeline, and the columns of each relation that its steps so far have joined. */
typedef struct Scope
{
	const Task *task;
	uint32_t index;
	uint32_t widths[MAX_DEPTHS + 1];
} Scope;

static bool
span_is_inside(const Task *task, Span span, TaskArray array, size_t element_size)
{
	return ((uint64_t) span.first + span.count) * element_size <= task->spec->sizes[array];
}

static bool
column_exists(const Scope *scope, ColumnId id)
{
	if (id.relation == IN_REGISTER)
		return id.column < MAX_REGISTERS && id.kind <= VALUE_BYTES;
	return id.relation <= MAX_DEPTHS && id.column < scope->widths[id.relation] &&
		   id.kind <= VALUE_BYTES;
}

static bool
string_is_constant(const Task *task, int64_t offset)
{
	uint64_t size = task->spec->sizes[ARRAY_CONSTANTS];

	return (uint64_t) offset < size && offset % sizeof(Bytes) == 0 &&
		   size - offset >= sizeof(Bytes) &&
		   size - offset - sizeof(Bytes) >= ((const Bytes *) (task->constants + offset))->size;
}

/* The constant has the array's offset and its number of elements. */
static bool
array_is_constant(const Task *task, Value constant, size_t element_size)
{
	return (uint64_t) constant.low <= UINT32_MAX && (uint64_t) constant.high <= UINT32_MAX &&
		   constant.low + constant.high * element_size <= task->spec->sizes[ARRAY_CONSTANTS];
}

static bool
constant_exists(const Task *task, const Op *op)
{
	switch (op->code)
	{
		case OP_CONSTANT:
			return op->kind != VALUE_BYTES || (op->flag & STATE_NO_VALUE) != 0 ||
				   string_is_constant(task, op->constant.low);
		case OP_LIKE:
		case OP_LIKE_ALTERED:
			return string_is_constant(task, op->constant.low);
		case OP_IN:
			return array_is_constant(task, op->constant, sizeof(SetMember));
		case OP_TO_LOCAL:
		case OP_FROM_LOCAL:
		case OP_TRUNCATE_LOCAL:
			return array_is_constant(task, op->constant, sizeof(Transition)) &&
				   op->constant.low % sizeof(Transition) == 0 && op->constant.high >= 2;
		case OP_DECIMAL_DIVIDE:
			return op->flag <= DECIMAL_DIGITS && (uint64_t) op->constant.low <= DECIMAL_DIGITS &&
				   (uint64_t) op->constant.high <= DECIMAL_DIGITS;
		case OP_DATE_BIN:
			return op->constant.low > 0;
		default:
			return (op->code != OP_MAKE_POINT &&
					(op->code < OP_SUBSTRING || op->code > OP_TRIM_SPACES)) ||
				   (uint64_t) op->constant.low < SHORT_STRINGS;
	}
}

static bool
ops_are_whole(const Scope *scope, Span ops)
{
	const Task *task = scope->task;
	bool whole = span_is_inside(task, ops, ARRAY_OPS, sizeof(Op));

	for (uint32_t at = 0; whole && at < ops.count; at++)
	{
		const Op *op = &task->ops[ops.first + at];

		whole = op->code <= LAST_OP && op->kind <= VALUE_BYTES &&
				GREATER(GREATER(op->a, op->b), GREATER(op->c, op->result)) < MAX_REGISTERS &&
				(op->code != OP_REACH || op->result + MOST_REACHES <= MAX_REGISTERS) &&
				(op->code != OP_COLUMN || column_exists(scope, op->column)) &&
				constant_exists(task, op);
	}
	return whole;
}

static bool
outputs_are_whole(const Scope *scope, Span outputs)
{
	bool whole = span_is_inside(scope->task, outputs, ARRAY_OUTPUTS, sizeof(Output));

	for (uint32_t at = 0; whole && at < outputs.count; at++)
	{
		Output output = scope->task->outputs[outputs.first + at];

		whole = column_exists(scope, output.from) && __builtin_popcount(output.width) == 1 &&
				output.width <= sizeof(Value);
	}
	return whole;
}

/* A match and the sink follow it, and an earlier pipeline builds its inner side. */
static bool
lookup_is_whole(const Scope *scope, const StepSpec *lookup, uint32_t steps_left)
{
	return steps_left >= 2 && lookup[1].kind == STAGE_MATCH &&
		   lookup[1].relation == lookup->relation && lookup->relation != SOURCE_RELATION &&
		   lookup->inner < scope->index &&
		   scope->task->pipelines[lookup->inner].sink == SINK_INNER_SIDE;
}

static bool
step_is_whole(Scope *scope, const StepSpec *step, uint32_t steps_left)
{
	const Task *task = scope->task;
	StageKind sink =
		task->pipelines[scope->index].sink == SINK_GROUPS ? STAGE_AGGREGATE : STAGE_STORE;

	if (!ops_are_whole(scope, step->ops) || !outputs_are_whole(scope, step->questions) ||
		!flag_is_whole(&step->may_ask) || !flag_is_whole(&step->on_column) ||
		step->kind > STAGE_AGGREGATE || step->join > JOIN_KIND_RIGHT_ANTI ||
		step->relation > MAX_DEPTHS || step->result_count > MAX_REGISTERS ||
		step->key_ops > step->ops.count || (step->kind == sink) != (steps_left == 0) ||
		((step->on_column || step->kind == STAGE_RANGE) && !column_exists(scope, step->column)))
		return false;
	if (step->kind != STAGE_LOOKUP)
		return step->kind != STAGE_KEY_FILTER || step->inner < task->pipeline_count;
	if (!lookup_is_whole(scope, step, steps_left))
		return false;
	scope->widths[step->relation] = task->pipelines[step->inner].outputs.count;
	return true;
}

static bool
totals_are_whole(const Task *task, const PipelineSpec *pipeline)
{
	bool whole =
		span_is_inside(task, pipeline->accumulators, ARRAY_ACCUMULATORS, sizeof(Accumulator)) &&
		span_is_inside(task, pipeline->results, ARRAY_RESULTS, sizeof(GroupResult));

	for (uint32_t at = 0; whole && at < pipeline->accumulators.count; at++)
	{
		Accumulator one = task->accumulators[pipeline->accumulators.first + at];
		bool has_two_words = one.kind == ACCUMULATE_SUM_WIDE || accumulator_has_residue(one.kind);

		whole = flag_is_whole(&one.marks_only_nan) && one.kind <= ACCUMULATE_RESIDUE &&
				one.input < MAX_REGISTERS && one.word + has_two_words < pipeline->total_words;
	}
	for (uint32_t at = 0; whole && at < pipeline->results.count; at++)
	{
		GroupResult one = task->results[pipeline->results.first + at];

		whole = GREATER(GREATER(one.rows, one.nulls), GREATER(one.value, one.mark)) <
					pipeline->total_words &&
				LESSER(LESSER(one.rows, one.nulls), LESSER(one.value, one.mark)) >= NO_WORD;
	}
	return whole;
}

static bool
keys_are_whole(const PipelineSpec *pipeline)
{
	TreeKeys tree = pipeline->tree;

	return (uint32_t) pipeline->key_count + tree.reaches <= pipeline->outputs.count &&
		   tree.reaches <= MOST_REACHES && tree.reaches % 2 == 0 &&
		   flag_is_whole(&pipeline->tree.wants_grid) &&
		   GREATER(tree.space, tree.rank) < GREATER(pipeline->outputs.count, 1) &&
		   (pipeline->sink != SINK_INNER_SIDE || pipeline->key_count <= MAX_JOIN_KEYS);
}

static bool
pipeline_is_whole(const Task *task, uint32_t index)
{
	const PipelineSpec *pipeline = &task->pipelines[index];
	Scope scope = {task, index, {[SOURCE_RELATION] = pipeline->source_column_count}};
	Span steps = pipeline->steps;

	if (!span_is_inside(task, steps, ARRAY_STEPS, sizeof(StepSpec)) || steps.count == 0 ||
		!flag_is_whole(&pipeline->kept) || !flag_is_whole(&pipeline->reads_groups) ||
		!flag_is_whole(&pipeline->expects_bound) || !flag_is_whole(&pipeline->tree_may_stay) ||
		steps.count > MAX_PIPELINE_STEPS || pipeline->sink > SINK_GROUPS ||
		(pipeline->reads_groups &&
		 (pipeline->grouping >= index || task->pipelines[pipeline->grouping].sink != SINK_GROUPS)))
		return false;
	for (uint32_t at = 0; at < steps.count; at++)
		if (!step_is_whole(&scope, &task->steps[steps.first + at], steps.count - 1 - at))
			return false;
	return outputs_are_whole(&scope, pipeline->outputs) && keys_are_whole(pipeline) &&
		   totals_are_whole(task, pipeline);
}

bool
task_is_whole(const Task *task)
{
	for (uint32_t pipeline = 0; pipeline < task->pipeline_count; pipeline++)
		if (!pipeline_is_whole(task, pipeline))
			return false;
	return true;
}
