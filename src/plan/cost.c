#include "compat.h"

#include "plan/cost.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "compile/chain.h"
#include "compile/expression.h"
#include "feed/visibility.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "settings.h"
#include "shared_state.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

/* Shares of what PostgreSQL charges for a tuple. */
#define GPU_ROW_SHARE 0.0005
#define CPU_ROW_SHARE 0.04
#define DECODE_ROW_SHARE 0.15
#define DECODE_WORD_SHARE 0.05
#define DECODE_DECIMAL_SHARE 0.25
#define DECODE_STRING_SHARE 0.6
#define DECODE_BYTE_SHARE 0.03
#define SPILL_ROW_SHARE 0.1
#define SPILL_BYTE_SHARE 0.005
#define VERDICT_ROW_SHARE 2.0
/* PostgreSQL does not divide the cost of pages among workers, though reading them is shared. */
#define PAGE_SHARE 0.6
/* Each toasted value is found through an index, and decompressed. */
#define TOAST_PAGE_SHARE 10.0
#define STAGES_A_BUILD 6

Cost
cost_on_device(double rows)
{
	DeviceReport device = service_state().device;

	return rows * cpu_tuple_cost *
		   (device.is_cuda ? GPU_ROW_SHARE : CPU_ROW_SHARE / Max(device.threads, 1));
}

Cost
cost_to_build(double rows)
{
	return DEPTH_COST + cost_on_device(STAGES_A_BUILD * rows);
}

Cost
cost_to_transfer(double rows)
{
	return rows * cpu_tuple_cost;
}

Cost
cost_to_spill(double rows, int width)
{
	return rows * cpu_tuple_cost * (SPILL_ROW_SHARE + width * SPILL_BYTE_SHARE);
}

static Cost
cost_of_condition(PlannerInfo *root, RestrictInfo *restriction, double rows, double verdicts)
{
	QualCost evaluation;

	if (restriction->pseudoconstant)
		return 0;
	if (verdicts == 0)
		return cost_on_device(rows);
	cost_qual_eval_node(&evaluation, (Node *) restriction, root);
	return evaluation.startup +
		   verdicts * (evaluation.per_tuple + VERDICT_ROW_SHARE * cpu_tuple_cost);
}

Cost
cost_of_conditions(PlannerInfo *root, List *restrictions, double rows)
{
	Cost cost = 0;
	ListCell *cell;

	foreach(cell, restrictions)
		cost += cost_of_condition(
			root, lfirst(cell), rows,
			runs_on_device_in(root, lfirst_node(RestrictInfo, cell)->clause) ? 0 : rows);
	return cost;
}

/* A filter on one string column is asked once for each entry of each segment's dictionary. */
static double
filter_verdicts(PlannerInfo *root, const RelOptInfo *rel, Expr *clause, double rows)
{
	List *variables;
	Var *only;

	if (runs_on_device_in(root, clause))
		return 0;
	variables = list_union(NIL, pull_var_clause((Node *) clause, PVC_RECURSE_PLACEHOLDERS));
	if (list_length(variables) != 1)
		return rows;
	only = linitial(variables);
	if (encoding_kind(encoding_of_column(only->vartype, only->vartypmod)) != VALUE_BYTES)
		return rows;
	return Min(rows, estimate_num_groups(root, variables, rel->tuples, NULL, NULL) *
						 Max(segments_in(rel->pages), 1));
}

/* Offset by FirstLowInvalidHeapAttributeNumber. */
static Bitmapset *
used_attributes(const RelOptInfo *rel)
{
	Bitmapset *attributes = NULL;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &attributes);
	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &attributes);
	return attributes;
}

static double
resident_share(Oid table, const Bitmapset *attributes)
{
	uint64 columns = bms_is_empty(attributes) ? residency_column_bit(PRESENCE_ATTRIBUTE) : 0;

	for (int at = -1; (at = bms_next_member(attributes, at)) >= 0;)
		columns |= residency_column_bit(at + FirstLowInvalidHeapAttributeNumber);
	return gpujoin_settings.use_cache ? residency_hint(table, columns) : 0;
}

/* As a share of what PostgreSQL charges for a tuple. */
static double
decoding_share(Oid table, const FormData_pg_attribute *attribute)
{
	ValueKind kind = encoding_kind(encoding_of_column(attribute->atttypid, attribute->atttypmod));
	int width;

	if (kind != VALUE_BYTES)
		return kind == VALUE_DECIMAL ? DECODE_DECIMAL_SHARE : DECODE_WORD_SHARE;
	if ((width = get_attavgwidth(table, attribute->attnum)) <= 0)
		width = get_typavgwidth(attribute->atttypid, attribute->atttypmod);
	return DECODE_STRING_SHARE + width * DECODE_BYTE_SHARE;
}

/* PostgreSQL fetches a toasted value only for a row that needs it, but the feed fetches all. */
static Cost
cost_to_detoast(Oid toast)
{
	Relation table = table_open(toast, AccessShareLock);
	Cost cost = RelationGetNumberOfBlocks(table) * TOAST_PAGE_SHARE * seq_page_cost;

	table_close(table, AccessShareLock);
	return cost;
}

static Cost
cost_to_stream(Oid relation, const RelOptInfo *rel, const Bitmapset *attributes, double share)
{
	Relation table = table_open(relation, NoLock);
	Oid toast = table->rd_rel->reltoastrelid;
	double readers =
		Min(1 + settings_feed_workers(), Max(segments_in((BlockNumber) (share * rel->pages)), 1));
	double decoding = DECODE_ROW_SHARE;
	bool may_be_toasted = false;

	for (int at = -1; (at = bms_next_member(attributes, at)) >= 0;)
	{
		Form_pg_attribute attribute =
			TupleDescAttr(RelationGetDescr(table), at + FirstLowInvalidHeapAttributeNumber - 1);

		decoding += decoding_share(relation, attribute);
		may_be_toasted |= attribute->attstorage == TYPSTORAGE_EXTENDED ||
						  attribute->attstorage == TYPSTORAGE_EXTERNAL;
	}
	table_close(table, NoLock);
	return share * (rel->pages * seq_page_cost * PAGE_SHARE +
					rel->tuples * cpu_tuple_cost * decoding / readers +
					(may_be_toasted && OidIsValid(toast) ? cost_to_detoast(toast) : 0));
}

Cost
cost_of_table(PlannerInfo *root, RelOptInfo *rel, Cost *caching)
{
	Oid table = planner_rt_fetch(rel->relid, root)->relid;
	Bitmapset *attributes = used_attributes(rel);
	double streamed = 1 - resident_share(table, attributes);
	Cost cost = streamed > 0 ? cost_to_stream(table, rel, attributes, streamed) : 0;
	double rows = rel->tuples;
	ListCell *cell;

	if (streamed > 0 && gpujoin_settings.use_cache &&
		get_rel_persistence(table) == RELPERSISTENCE_PERMANENT)
		*caching += cost * Max(rel->allvisfrac - (1 - streamed), 0) / streamed;
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst(cell);

		cost += cost_of_condition(root, restriction, rows,
								  filter_verdicts(root, rel, restriction->clause, rows));
		rows *= clause_selectivity(root, (Node *) restriction, 0, JOIN_INNER, NULL);
	}
	return cost;
}
