#include "postgres.h"

#include "exec/regroup_node.h"

#include "executor/executor.h"

static void
begin_node(CustomScanState *node, EState *executor, int flags)
{
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;

	node->custom_ps = list_make1(ExecInitNode(linitial(plan->custom_plans), executor, flags));
}

/*
 * The row already has this node's columns, in a virtual slot. A projection would put back a
 * constant key that a grouping set has made NULL.
 */
static TupleTableSlot *
next_row(CustomScanState *node)
{
	return ExecProcNode(linitial(node->custom_ps));
}

static void
rescan_node(CustomScanState *node)
{
	PlanState *input = linitial(node->custom_ps);

	if (node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(input, node->ss.ps.chgParam);
	if (input->chgParam == NULL)
		ExecReScan(input);
}

static void
end_node(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = REGROUP_NAME,
											  .BeginCustomScan = begin_node,
											  .ExecCustomScan = next_row,
											  .EndCustomScan = end_node,
											  .ReScanCustomScan = rescan_node};
	CustomScanState *node = makeNode(CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

const CustomScanMethods regroup_plan_methods = {REGROUP_NAME, create_state};

void
regroup_node_register(void)
{
	RegisterCustomScanMethods(&regroup_plan_methods);
}
