#include "compat.h"

#include "compile/samples.h"

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compile/encoding.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "plan/simple_subquery.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

struct varlena *
sample_copy(Datum value, Oid type)
{
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		value = NumericGetDatum(
			int64_to_numeric(encode_word(encoding_of_operand(type, -1).form, value)));
	return PG_DETOAST_DATUM_COPY(value);
}

static List *
add_samples(List *samples, HeapTuple statistics, int kind)
{
	AttStatsSlot slot;
	Oid type;

	if (!get_attstatsslot(&slot, statistics, kind, InvalidOid, ATTSTATSSLOT_VALUES))
		return samples;
	type = getBaseType(slot.valuetype);
	for (int at = 0; at < slot.nvalues; at++)
		samples = lappend(samples, sample_copy(slot.values[at], type));
	free_attstatsslot(&slot);
	return samples;
}

List *
column_samples(Oid table, AttrNumber attribute, bool inherited)
{
	HeapTuple statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
										   Int16GetDatum(attribute), BoolGetDatum(inherited));
	List *samples;

	if (!HeapTupleIsValid(statistics))
		return NIL;
	samples = add_samples(NIL, statistics, STATISTIC_KIND_MCV);
	samples = add_samples(samples, statistics, STATISTIC_KIND_HISTOGRAM);
	ReleaseSysCache(statistics);
	return samples;
}

List *
variable_samples(PlannerInfo *root, const Var *variable)
{
	const RangeTblEntry *entry = planner_rt_fetch(variable->varno, root);

	return entry->rtekind == RTE_RELATION
			   ? column_samples(entry->relid, variable->varattno, entry->inh)
			   : NIL;
}

List *
column_definitions(PlannerInfo **root, const Var *variable)
{
	const PlannerInfo *level = *root;
	const RangeTblEntry *entry = planner_rt_fetch(variable->varno, level);
	const RelOptInfo *rel =
		level->simple_rel_array != NULL ? level->simple_rel_array[variable->varno] : NULL;
	List *definitions = NIL;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	if (entry->rtekind != RTE_SUBQUERY || rel == NULL)
		return NIL;
	if (!entry->inh)
	{
		if (subquery_only_relation(rel) == NULL)
			return NIL;
		*root = rel->subroot;
		return list_make1(
			get_tle_by_resno(rel->subroot->processed_tlist, variable->varattno)->expr);
	}
	foreach(cell, level->append_rel_list)
	{
		const AppendRelInfo *arm = lfirst(cell);

		if ((int) arm->parent_relid == variable->varno)
			definitions =
				lappend(definitions, list_nth(arm->translated_vars, variable->varattno - 1));
	}
	return definitions;
}
