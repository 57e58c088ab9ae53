#include "compat.h"

#include "plan/autoload.h"

#include "feed/loader.h"
#include "feed/residency.h"
#include "miscadmin.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "plan/plans.h"
#include "plan/repeats.h"
#include "settings.h"
#include "utils/memutils.h"

/* Of the present plan's cost. */
#define MOST_RESIDENT_COST 0.8

typedef struct Planning
{
	const char *text;
	int options;
	ParamListInfo parameters;
} Planning;

/* What a second planning has taken to be resident. */
typedef struct Supposition
{
	MemoryContext memory;
	List *loads;
} Supposition;

static planner_hook_type previous_planner_hook;
static Supposition *supposition;
static uint64 loadable_tables_met;

static void
suppose_loaded(Relation table, HintKey hint, const AttrNumber *attributes, int count, double share)
{
	MemoryContext caller = MemoryContextSwitchTo(supposition->memory);
	Load *load = palloc(sizeof(Load));

	*load = (Load){MyDatabaseId, RelationGetRelid(table), hint, share};
	for (int column = 0; column < count; column++)
		load_add_attribute(load, attributes[column]);
	supposition->loads = lappend(supposition->loads, load);
	MemoryContextSwitchTo(caller);
}

double
autoload_resident_share(Relation table, const AttrNumber *attributes, int count, double visible)
{
	HintKey hint = hint_key(table, attributes, count);
	double share;

	if (!cache_is_likely_to_serve(table))
		return 0;
	if ((share = hint_share(hint)) >= visible - LEAST_MISSING_SHARE || hint_is_unloadable(hint))
		return share;
	loadable_tables_met++;
	if (supposition == NULL)
		return share;
	suppose_loaded(table, hint, attributes, count, visible);
	return visible;
}

/* Appends the tables that a GpuJoin feeds to the device. */
static List *
fed_tables(const PlannedStmt *statement, List *plans, bool in_chain, List *tables)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, plans)
	{
		const Plan *plan = lfirst(cell);

		if (plan == NULL)
			continue;
		if (in_chain && IsA(plan, SeqScan))
			tables = lappend_oid(
				tables, rt_fetch(((const Scan *) plan)->scanrelid, statement->rtable)->relid);
		tables = fed_tables(statement, plan_inputs(plan),
							plan_is_gpujoin(plan) || (in_chain && !IsA(plan, Gather)), tables);
	}
	return tables;
}

/* Returns whether there were any. */
static bool
request_loads(const PlannedStmt *resident, List *loads)
{
	List *tables =
		fed_tables(resident, lcons(resident->planTree, list_copy(resident->subplans)), false, NIL);
	bool any = false;
	ListCell *cell;

	foreach(cell, loads)
		if (list_member_oid(tables, ((Load *) lfirst(cell))->relation))
		{
			loader_request(lfirst(cell));
			any = true;
		}
	return any;
}

static PlannedStmt *
plan(Query *query, const Planning *planning)
{
	return (previous_planner_hook != NULL ? previous_planner_hook : standard_planner)(
		query, planning->text, planning->options, planning->parameters);
}

static PlannedStmt *
plan_supposing(Query *query, const Planning *planning, Supposition *supposed)
{
	Supposition *outer = supposition;
	bool logs = gpujoin_settings.log_declined;
	PlannedStmt *statement;

	supposition = supposed;
	gpujoin_settings.log_declined = false;
	PG_TRY();
	{
		statement = plan(query, planning);
	}
	PG_FINALLY();
	{
		supposition = outer;
		gpujoin_settings.log_declined = logs;
	}
	PG_END_TRY();
	return statement;
}

static void
load_if_it_pays(Query *query, const Planning *planning, const PlannedStmt *present)
{
	Supposition supposed = {
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin second plan", ALLOCSET_DEFAULT_SIZES)};
	MemoryContext caller = MemoryContextSwitchTo(supposed.memory);
	const PlannedStmt *resident = plan_supposing(copyObject(query), planning, &supposed);

	if (resident->planTree->total_cost <= MOST_RESIDENT_COST * present->planTree->total_cost &&
		request_loads(resident, supposed.loads))
		repeats_restart(present);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(supposed.memory);
}

/* Spares the simplest statements a look at shared memory. */
static bool
may_have_task(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->distinctClause != NIL ||
		   query->hasSubLinks || query->cteList != NIL || list_length(query->rtable) > 1 ||
		   (query->rtable != NIL &&
			linitial_node(RangeTblEntry, query->rtable)->rtekind != RTE_RELATION);
}

static PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo parameters)
{
	Planning planning = {text, options, parameters};
	uint64 met_before = loadable_tables_met;
	PlannedStmt *statement;
	Query *original;

	/* A function that is evaluated for a second plan may run statements of its own. */
	if (supposition != NULL)
		return plan_supposing(query, &planning, NULL);
	if (!repeats_are_counted() || !may_have_task(query))
		return plan(query, &planning);
	original = repeats_may_be_due(query) ? copyObject(query) : NULL;
	statement = plan(query, &planning);
	if (repeats_take_due(statement, original != NULL) && loadable_tables_met != met_before)
		load_if_it_pays(original, &planning, statement);
	return statement;
}

void
autoload_install(void)
{
	loader_install();
	repeats_install();
	previous_planner_hook = planner_hook;
	planner_hook = plan_statement;
}
