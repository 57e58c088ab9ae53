#include "compat.h"

#include "plan/hazards.h"

#include "access/table.h"
#include "access/toast_compression.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "compile/expression.h"
#include "compile/postgis.h"
#include "connection.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parsetree.h"
#include "shared_state.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

typedef struct Search
{
	PlannerGlobal *global;
	check_function_callback test;
} Search;

static bool
function_is_volatile(Oid function, void *unused)
{
	return func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* A value comes back from the device plain, however the table stored it. */
static bool
function_sees_storage(Oid function, void *unused)
{
#ifdef F_PG_COLUMN_TOAST_CHUNK_ID
	if (function == F_PG_COLUMN_TOAST_CHUNK_ID)
		return true;
#endif
	return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION;
}

static bool
calls(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, calls, search, 0);
	if (IsA(node, SubPlan) && calls((Node *) list_nth_node(PlannerInfo, search->global->subroots,
														   ((SubPlan *) node)->plan_id - 1)
										->parse,
									search))
		return true;
	return check_functions_in_node(node, search->test, NULL) ||
		   expression_tree_walker(node, calls, search);
}

bool
is_volatile(PlannerInfo *root, Node *expression)
{
	return calls(expression, &(Search){root->glob, function_is_volatile});
}

/* The extension's own view is in the caches, where pg_extension is not. */
static bool
extension_exists(void)
{
	Oid schema = get_namespace_oid("gpujoin", true);

	return OidIsValid(schema) && OidIsValid(get_relname_relid("devices", schema));
}

static bool
chooses_compression(Oid relation)
{
	Relation table = table_open(relation, NoLock);
	bool chooses = false;

	for (int at = 0; at < RelationGetNumberOfAttributes(table); at++)
		chooses |=
			CompressionMethodIsValid(TupleDescAttr(RelationGetDescr(table), at)->attcompression);
	table_close(table, NoLock);
	return chooses;
}

/* PostgreSQL stores a compressed value as it is, where the target would compress a plain one its
 * own way. */
static bool
stores_compressed_values(const PlannerInfo *root)
{
	const PlannerInfo *top = root;

	while (top->parent_root != NULL && top->parse->commandType == CMD_SELECT)
		top = top->parent_root;
	if (top->parse->commandType == CMD_SELECT || top->parse->commandType == CMD_DELETE)
		return false;
	for (int at = 1; at < root->simple_rel_array_size; at++)
		if (root->simple_rel_array[at] != NULL &&
			root->simple_rte_array[at]->rtekind == RTE_RELATION &&
			at != root->parse->resultRelation &&
			chooses_compression(root->simple_rte_array[at]->relid))
			return true;
	return false;
}

const char *
why_unavailable(void)
{
	if (!extension_exists())
		return "the extension has not been created in this database";
	return service_state().pid == 0 ? failure_reason(FAILURE_NO_SERVICE) : NULL;
}

static const char *
find_obstacle(PlannerInfo *root)
{
	Query *query = root->parse;
	Search volatility = {root->glob, function_is_volatile};
	const char *unavailable = why_unavailable();

	if (unavailable != NULL)
		return unavailable;
	if (query->commandType != CMD_INSERT && query->resultRelation > 0 &&
		rt_fetch(query->resultRelation, query->rtable)->inh)
		return "it changes a partitioned or inherited table";
	if (stores_compressed_values(root))
		return "it stores values from a table that sets its own compression";
	/* A fallback would run the function twice. */
	if (calls((Node *) query->jointree, &volatility) ||
		range_table_walker(query->rtable, calls, &volatility, 0))
		return "it calls a volatile function";
	for (PlannerInfo *level = root; level != NULL; level = level->parent_root)
		if (calls((Node *) level->parse, &(Search){root->glob, function_sees_storage}))
			return "the query asks how values are stored";
	return NULL;
}

/* Whether the query reads all its input before it returns a row. */
static bool
blocks(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		   query->sortClause != NIL;
}

/* A window that sorts nothing passes each row on, and its reader's filter may end it. */
static bool
has_streaming_window(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->windowClause)
		if (lfirst_node(WindowClause, cell)->partitionClause != NIL ||
			lfirst_node(WindowClause, cell)->orderClause != NIL)
			return false;
	return query->hasWindowFuncs;
}

static bool
may_leave_rows_unread(const Query *query, bool is_subquery)
{
	return !blocks(query) &&
		   (query->limitCount != NULL || (is_subquery && has_streaming_window(query)));
}

static bool
has_impatient_reader(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return may_leave_rows_unread((Query *) node, true) ||
			   query_tree_walker((Query *) node, has_impatient_reader, NULL, 0);
	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXISTS_SUBLINK)
		return true;
	return expression_tree_walker(node, has_impatient_reader, NULL);
}

/* CTEs are planned first, when their query has yet to look at its own rows or FROM. */
static bool
is_cte(const PlannerInfo *root)
{
	return root->parent_root != NULL && list_length(root->parent_root->cte_plan_ids) <
											list_length(root->parent_root->parse->cteList);
}

static bool
may_stop_early(const PlannerInfo *root)
{
	for (; root != NULL && !blocks(root->parse); root = root->parent_root)
		if (root->tuple_fraction > 0 ||
			may_leave_rows_unread(root->parse, root->parent_root != NULL) ||
			(is_cte(root) &&
			 query_tree_walker(root->parent_root->parse, has_impatient_reader, NULL, 0)))
			return true;
	return false;
}

const Notes *
examine_query(PlannerInfo *root)
{
	Notes *notes = notes_on(root);

	if (!notes->examined)
	{
		notes->obstacle = find_obstacle(root);
		notes->may_stop_early = may_stop_early(root);
		notes->examined = true;
	}
	return notes;
}

bool
conditions_are_hazardous(List *restrictions)
{
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);
		Node *clause = (Node *) restriction->clause;

		if (!restriction->pseudoconstant && contain_leaked_vars(clause) &&
			!host_can_catch(clause, NULL) &&
			(!runs_on_device(restriction->clause) || postgis_may_raise(clause)))
			return true;
	}
	return false;
}

bool
input_is_hazardous(PlannerInfo *root, const RelOptInfo *rel)
{
	RangeTblEntry *entry;
	ListCell *cell;

	if (!IS_SIMPLE_REL(rel))
		return true;
	foreach(cell, rel->baserestrictinfo)
		if (contain_leaked_vars((Node *) lfirst_node(RestrictInfo, cell)->clause))
			return true;
	entry = planner_rt_fetch(rel->relid, root);
	return entry->rtekind == RTE_CTE ||
		   (entry->rtekind == RTE_SUBQUERY && !blocks(entry->subquery));
}

bool
input_may_be_endless(PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->rtekind != RTE_CTE || planner_rt_fetch(rel->relid, root)->self_reference ||
		blocks(root->parse))
		return false;
	for (; root != NULL; root = root->parent_root)
		if (root->parse->hasRecursive)
			return true;
	return false;
}
