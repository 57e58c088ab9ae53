#include "postgres.h"

#include "exec/cutoff.h"

#include "compile/raising.h"
#include "exec/node.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#define MOST_WANTED 100000
#define WORST_RANK DECIMAL_NAN

/* A lower rank sorts no later. Ranks are held as Values, since palloc does not align a Wide. */
struct Cutoff
{
	int column; /* of the chunk */
	ValueKind kind;
	bool has_new_bound;
	bool descending;
	bool nulls_first;
	int wanted;
	Value current;
	Value worst; /* `wanted` rows rank no worse */
	int count;
	Value ranks[]; /* room for twice as many */
};

static ExecutorStart_hook_type previous_start_hook;
static uint64 nodes_begun;

void
cutoff_expect_node(void)
{
	nodes_begun++;
}

static bool
introduce_sorts(PlanState *state, void *context)
{
	if (IsA(state, SortState) && node_chain(outerPlanState(state)) != NULL)
		((GpuJoinState *) outerPlanState(state))->sort = (SortState *) state;
	return planstate_tree_walker(state, introduce_sorts, context);
}

static void
start_executor(QueryDesc *query, int flags)
{
	uint64 before = nodes_begun;

	(previous_start_hook != NULL ? previous_start_hook : standard_ExecutorStart)(query, flags);
	if (nodes_begun != before)
		introduce_sorts(query->planstate, NULL);
}

void
cutoff_hooks_install(void)
{
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}

/* The chain's column that an output of the node is, or 0 if it is computed. */
static int
output_column(const GpuJoinState *state, AttrNumber position)
{
	Var *output = (Var *) get_tle_by_resno(state->base.ss.ps.plan->targetlist, position)->expr;

	if (IsA(output, Var))
		output = (Var *) get_tle_by_resno(state->chain->targets, output->varattno)->expr;
	return IsA(output, Var) ? output->varattno : 0;
}

static bool
find_key(Task *task, int column, Cutoff *cutoff)
{
	TaskPipeline *result = task_result_pipeline(task);

	if (column == 0 || (cutoff->column = task_output_of(task, column)) < 0)
		return false;
	cutoff->kind = result->outputs[cutoff->column].from.kind;
	return result->spec.expects_bound = cutoff->kind != VALUE_BYTES;
}

Cutoff *
cutoff_create(const GpuJoinState *state)
{
	Node *skipped;
	const Sort *sort;
	const DeviceFunction *order;
	Cutoff head = {.worst = decimal_value(WORST_RANK)};

	if (state->sort == NULL || !state->sort->bounded || state->sort->bound < 1 ||
		state->sort->bound > MOST_WANTED)
		return NULL;
	sort = (const Sort *) state->sort->ss.ps.plan;
	order = device_function(get_opcode(sort->sortOperators[0]), sort->collations[0]);
	skipped =
		(Node *) list_make3(state->base.ss.ps.plan->targetlist, state->chain->targets,
							state->chain->aggregation != NULL ? state->chain->root->filters : NIL);
	if (!function_compares_operands(order) || expression_may_raise(skipped, NIL) ||
		contain_volatile_functions(skipped) ||
		!find_key(state->task, output_column(state, sort->sortColIdx[0]), &head))
		return NULL;
	head.descending = order->flag == ORDER_GREATER;
	head.nulls_first = sort->nullsFirst[0];
	head.wanted = (int) state->sort->bound;
	return memcpy(palloc(sizeof(Cutoff) + 2 * head.wanted * sizeof(Value)), &head, sizeof(head));
}

static Wide
rank_of_next(const Cutoff *cutoff, const Rows *rows)
{
	const KdsColumn *column = &rows->columns[cutoff->column].data;
	Value value = kds_value(column, rows->next);
	Wide rank = cutoff->kind == VALUE_FLOAT ? float_key(value.low) : value_decimal(value);

	if (kds_is_null(column, rows->next))
		return cutoff->nulls_first ? ~WORST_RANK : WORST_RANK;
	return cutoff->descending ? ~rank : rank;
}

bool
cutoff_skip(Cutoff *cutoff, Rows *rows)
{
	for (; rows->next < rows->count; rows->next++)
	{
		Wide rank = rank_of_next(cutoff, rows);

		if (rank <= value_decimal(cutoff->worst))
		{
			cutoff->current = decimal_value(rank);
			return true;
		}
	}
	return false;
}

static int
compare_ranks(const void *a, const void *b)
{
	return value_compare(VALUE_DECIMAL, *(const Value *) a, *(const Value *) b);
}

void
cutoff_admit(Cutoff *cutoff)
{
	/* A tie with the worst cannot lower it. */
	if (compare_ranks(&cutoff->current, &cutoff->worst) < 0)
		cutoff->ranks[cutoff->count++] = cutoff->current;
	if (cutoff->count < 2 * cutoff->wanted)
		return;
	qsort(cutoff->ranks, cutoff->count, sizeof(Value), compare_ranks);
	cutoff->count = cutoff->wanted;
	cutoff->worst = cutoff->ranks[cutoff->count - 1];
	cutoff->has_new_bound = true;
}

void
cutoff_send_bound(Cutoff *cutoff, Connection *connection)
{
	Wide worst = value_decimal(cutoff->worst);
	Bound bound = {decimal_value(cutoff->descending ? ~worst : worst), cutoff->column,
				   ORDER_EQUAL | (cutoff->descending ? ORDER_GREATER : ORDER_LESS)};

	/* The first rank is a NULL's, or a NaN's in descending order. */
	if (!cutoff->has_new_bound || worst == ~WORST_RANK)
		return;
	if (cutoff->kind == VALUE_FLOAT)
		bound.value = word_value(float_rank(bound.value.low));
	cutoff->has_new_bound = false;
	connection_send(connection, (Request){.kind = REQUEST_BOUND, .size = sizeof(bound)}, &bound);
}
