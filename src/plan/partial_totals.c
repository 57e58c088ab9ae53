#include "compat.h"

#include "plan/partial_totals.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "compile/aggregates.h"
#include "compile/distinct.h"
#include "compile/new_nodes.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "plan/device_groups.h"
#include "plan/harmless.h"
#include "utils/fmgroids.h"

PartialTotals *
partial_totals_begin(PlannerInfo *root, double rows)
{
	PartialTotals *totals = palloc(sizeof(PartialTotals));

	*totals = (PartialTotals){{root, rows}, .lower = *root};
	totals->lower.agginfos = totals->lower.aggtransinfos = NIL;
	totals->lower.numOrderedAggs = 0;
	totals->upper = totals->lower;
	return totals;
}

static Aggref *
numbered(PlannerInfo *numbering, const Aggref *model)
{
	Aggref *aggregate = copyObject((Aggref *) model);

	mark_unsorted(aggregate);
	preprocess_aggrefs(numbering, (Node *) aggregate);
	return aggregate;
}

static Expr *
add_upper(Expr *aggregate, void *totals)
{
	return (Expr *) numbered(&((PartialTotals *) totals)->upper, (Aggref *) aggregate);
}

static Expr *
add_to_device(PartialTotals *totals, const Aggref *model)
{
	Aggref *aggregate = numbered(&totals->lower, model);

	totals->aggregates = list_append_unique(totals->aggregates, aggregate);
	return (Expr *) aggregate;
}

static Expr *
rows_of_group(PartialTotals *totals)
{
	return add_to_device(totals, &(Aggref){{T_Aggref},
										   F_COUNT_,
										   INT8OID,
										   .aggstar = true,
										   .aggkind = AGGKIND_NORMAL,
										   .location = -1});
}

/* Both are integers or numeric, and the type is the one that their sum has. */
static Expr *
product(Expr *value, Expr *count, Oid type)
{
	return function_call(type == INT8OID ? F_INT8MUL : F_NUMERIC_MUL,
						 list_make2(as_type(value, type), as_type(count, type)));
}

/* What the aggregate gives for a group in which its input is the same for every row. */
static Expr *
total_of_repeats(PartialTotals *totals, const Aggref *aggregate)
{
	Aggregation aggregation = device_aggregation(aggregate->aggfnoid);
	Expr *input = aggregate_input(aggregate, aggregation);

	totals->is_unfit |= !determine_guarded(&totals->found, (Node *) input);
	if (aggregation == AGGREGATION_COUNT)
		return only_if(is_present(input), rows_of_group(totals));
	if (aggregation == AGGREGATION_SUM &&
		(aggregate->aggtype == INT8OID || aggregate->aggtype == NUMERICOID))
		return product(input, rows_of_group(totals), aggregate->aggtype);
	totals->is_unfit |=
		!aggregation_picks_input(aggregation) || !type_equality_is_identity((Node *) input);
	return input;
}

static Expr *
add_lower(Expr *value, void *context)
{
	PartialTotals *totals = context;
	Aggref *aggregate = castNode(Aggref, value);

	return device_can_total(totals->found.root, aggregate) ? add_to_device(totals, aggregate)
														   : total_of_repeats(totals, aggregate);
}

/* With DISTINCT, no aggregate minds how often a value comes. */
static Expr *
over_determinants(PartialTotals *totals, Aggref *aggregate)
{
	ListCell *cell;

	foreach(cell, aggregate->args)
		totals->is_unfit |=
			aggregate->aggfnoid != F_COUNT_ANY &&
			!type_equality_is_identity((Node *) lfirst_node(TargetEntry, cell)->expr);
	totals->is_unfit |= !determine_guarded(
		&totals->found, (Node *) list_make2(aggregate->args, aggregate->aggfilter));
	return add_upper((Expr *) aggregate, totals);
}

static Node *
rewrite(Node *node, void *context)
{
	PartialTotals *totals = context;
	Aggref *aggregate = (Aggref *) node;
	Expr *total;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, rewrite, totals);
	total = aggregate->aggdistinct != NIL ? over_determinants(totals, aggregate)
										  : distinct_split(aggregate, add_lower, add_upper, totals);
	totals->is_unfit |= total == NULL;
	return total != NULL ? (Node *) total : node;
}

List *
partial_totals_rewrite(PartialTotals *totals, List *outputs)
{
	return (List *) rewrite((Node *) outputs, totals);
}
