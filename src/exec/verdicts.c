#include "compat.h"

#include "exec/verdicts.h"

#include "compile/decimal.h"
#include "compile/provisional.h"
#include "compile/reaches.h"
#include "executor/executor.h"
#include "feed/builder.h"
#include "interval.h"
#include "miscadmin.h"
#include "numeric.h"
#include "shared_state.h"
#include "subtransaction.h"

typedef struct Answering
{
	GpuJoinState *state;
	const TaskStep *step;
	Rows questions;
	Builder *answers;
	ExprState *expressions[MAX_REGISTERS];
	List *unknown; /* parameters whose subqueries had yet to run when those were chosen */
	int result;	   /* that is being evaluated */
	Datum datums[MAX_REGISTERS + 1]; /* the last holds the display scales of the others */
	bool nulls[MAX_REGISTERS + 1];
	int32 scales[INTALIGN(VARHDRSZ + MAX_REGISTERS) / sizeof(int32)];
} Answering;

/* A decimal that is more than a key must fit, and show its register's scale if that is fixed. */
static bool
decimal_travels(const Shape *shape, Datum datum, uint8 *scale)
{
	int shown = numeric_display_scale(PG_DETOAST_DATUM_PACKED(datum));
	Wide decimal;

	*scale = (uint8) shown;
	return encode_decimal(shape->encoding, datum, &decimal) &&
		   (!decimal_is_finite(decimal_value(decimal)) || shape->scale_varies ||
			shown == shape_scale(shape));
}

static void
add_answer(Answering *answering, bool raised)
{
	const TaskStep *step = answering->step;
	int results = step->spec.result_count;
	int32 *scales = memset(answering->scales, 0, sizeof(answering->scales));

	SET_VARSIZE(scales, VARHDRSZ + results);
	for (int result = 0; result < results; result++)
	{
		const Shape *shape = &step->shapes[result];
		Datum *datum = &answering->datums[result];
		uint8 *scale = (uint8 *) VARDATA(scales) + result;

		answering->nulls[result] |= raised;
		if (answering->nulls[result] || shape->encoding.form != FORM_DECIMAL)
			continue;
		if (shape->is_span)
			*datum = decimal_to_numeric(interval_span(DatumGetPointer(*datum)), 0);
		else if (!shape->encoding.is_key && !decimal_travels(shape, *datum, scale))
		{
			answering->nulls[result] = true;
			connection_fail(answering->state->connection, FAILURE_EXPRESSION);
		}
	}
	answering->datums[results] = PointerGetDatum(scales);
	answering->nulls[results] = raised;
	for (int column = 0; column <= results; column++)
		builder_append(answering->answers, column, &answering->datums[column],
					   &answering->nulls[column], 1);
	builder_advance(answering->answers, 1);
}

/* One value often gives several reaches in a row. */
static void
evaluate(Answering *answering, int result)
{
	if (result > 0 && answering->expressions[result] == answering->expressions[result - 1])
	{
		answering->datums[result] = answering->datums[result - 1];
		answering->nulls[result] = answering->nulls[result - 1];
	}
	else
		answering->datums[result] =
			ExecEvalExpr(answering->expressions[result], answering->state->host.context,
						 &answering->nulls[result]);
}

/* With a subquery's value, the device could decide what it is asking. */
static bool
can_do_better(const GpuJoinState *state)
{
	return state->rows_returned == 0 && provisional_value_arrived(state->task);
}

/* It also stops once a subquery has run, since errors can then be caught. */
static void
answer_remaining(void *argument)
{
	Answering *answering = argument;
	int results = answering->step->spec.result_count;
	ExprContext *context = answering->state->host.context;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	while (answering->questions.next < answering->questions.count &&
		   !host_knows_any(answering->unknown, context))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		rows_read(&answering->questions, answering->state->columns);
		for (answering->result = 0; answering->result < results; answering->result++)
			evaluate(answering, answering->result);
		if (can_do_better(answering->state))
			break;
		reaches_from_values(answering->step->shapes, results, answering->datums, answering->nulls,
							false);
		add_answer(answering, false);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * The device runs ahead of the query. Where rows stream out, the error waits until the query has
 * read all the others. Anywhere else the chain runs, and raises it if it gets that far. A
 * user's function needs a subtransaction for that, so its error waits only if the query may stop
 * early. A value that only chooses candidates never raises: its row meets them all.
 */
static void
answer_catching(Answering *answering, const TaskPipeline *pipeline)
{
	GpuJoinState *state = answering->state;
	MemoryContext caller = MemoryContextSwitchTo(state->task_memory);
	const TaskStep *step = answering->step;
	Node *all = (Node *) step->expressions;
	bool holds_back = state->may_stop_early && pipeline->spec.sink == SINK_RESULT;
	bool shields = (holds_back || step->shapes[step->spec.result_count - 1].reach != NULL) &&
				   !host_can_catch(all, state->host.context) &&
				   host_can_shield(all, state->host.context);
	ErrorData *error;

	list_free(answering->unknown);
	answering->unknown = host_unknown_parameters(all, state->host.context);
	for (int result = 0; result < step->spec.result_count; result++)
		answering->expressions[result] = (shields ? host_prepare_shielded : host_prepare)(
			&state->host, list_nth(step->expressions, result));
	while ((error = (shields ? subtransaction_catch : host_catch)(answer_remaining, answering)) !=
		   NULL)
	{
		bool is_reach;

		if (answering->result == step->spec.result_count)
			ReThrowError(error);
		is_reach = step->shapes[answering->result].reach != NULL;
		if (!(shields && (holds_back || is_reach)) &&
			!host_can_catch(list_nth(step->expressions, answering->result), state->host.context))
			ReThrowError(error);
		if (is_reach)
		{
			FreeErrorData(error);
			reaches_from_values(step->shapes, step->spec.result_count, answering->datums,
								answering->nulls, true);
			add_answer(answering, false);
			continue;
		}
		if (pipeline->spec.sink != SINK_RESULT)
		{
			connection_fail(state->connection, FAILURE_EXPRESSION);
			break;
		}
		if (state->deferred_error == NULL)
			state->deferred_error = error;
		else
			FreeErrorData(error);
		add_answer(answering, true);
	}
	MemoryContextSwitchTo(caller);
}

static void
send_answers(const Answering *answering, const TaskPipeline *pipeline)
{
	GpuJoinState *state = answering->state;
	const TaskStep *step = answering->step;
	uint64 size = builder_pack(answering->answers, state->connection, 0);

	state->totals.verdicts += answering->questions.count;
	if (step->spec.kind == STAGE_MATCH)
		state->totals.depths[step->node->number - 1].rechecks += answering->questions.count;
	counter_add(COUNTER_HOST_VERDICTS, answering->questions.count);
	connection_request(state->connection, (Request){.kind = REQUEST_ANSWER,
													.pipeline = pipeline->index,
													.size = size,
													.flags = step->index});
}

static void
answer_questions(GpuJoinState *state, const TaskPipeline *pipeline, const TaskStep *step)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin answers", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Connection *connection = state->connection;
	Answering answering = {state, step, rows_of_columns(state->chain, step->questions)};
	Encoding encodings[MAX_REGISTERS + 1];
	int results = step->spec.result_count;

	for (int result = 0; result < results; result++)
		encodings[result] = step->shapes[result].encoding;
	encodings[results] = (Encoding){FORM_TEXT};
	answering.answers = builder_create(encodings, results + 1);
	rows_open(&answering.questions, connection->line.buffer);
	builder_reserve(answering.answers, answering.questions.count);

	do
		answer_catching(&answering, pipeline);
	while (answering.questions.next < answering.questions.count && !can_do_better(state) &&
		   connection_is_sound(connection));
	if (!can_do_better(state))
		send_answers(&answering, pipeline);
	list_free(answering.unknown);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

bool
verdicts_answer(GpuJoinState *state, const TaskPipeline *pipeline, const TaskStep *step)
{
	if (provisional_row_arrived(pipeline, step))
		return false;
	answer_questions(state, pipeline, step);
	return !can_do_better(state);
}
