#include "compat.h"

#include "plan/cost.h"

#include <math.h>

#include "access/sysattr.h"
#include "access/table.h"
#include "compile/chain.h"
#include "compile/expression.h"
#include "feed/visibility.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "plan/autoload.h"
#include "plan/serial_work.h"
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
/* As if one row in 150 came back unforeseen, and took an index lookup. */
#define UNDERESTIMATE_ROW_SHARE 0.3
/* PostgreSQL does not divide the cost of pages among workers, though reading them is shared. */
#define PAGE_SHARE 0.6
/* Each toasted value is found through an index, and decompressed. */
#define TOAST_PAGE_SHARE 10.0
/* Of copying toasted values back from the device, where PostgreSQL passes a pointer. */
#define TOAST_RETURN_SHARE 0.25
/* Each table or partition takes a round trip, and one that is read takes a chunk and a launch. */
#define TABLE_COST 5.0
#define STREAMED_TABLE_COST 15.0
/* Reading must win clearly: a statement that is repeated gets its columns loaded anyway. */
#define STREAMING_MARGIN 1.3
#define MANY_TABLES 32
#define MANY_CONDITIONS 32
/* Under a LIMIT: of the estimated work, and the least for each row that is wanted. */
#define LUCKY_SHARE 0.01
#define LUCKY_ROW_SHARE 5.0
#define STAGES_A_BUILD 6
#define STAGES_A_PACKING 64
#define STAGES_A_HALVING 2

Cost
cost_on_device(double rows)
{
	const DeviceReport *device = service_device();

	return rows * cpu_tuple_cost *
		   (device->is_cuda ? GPU_ROW_SHARE : CPU_ROW_SHARE / Max(device->threads, 1));
}

Cost
cost_to_build(double rows)
{
	return DEPTH_COST + cost_on_device(STAGES_A_BUILD * rows);
}

Cost
cost_to_pack(double rows)
{
	return DEPTH_COST + cost_on_device(STAGES_A_PACKING * rows);
}

Cost
cost_to_walk(double rows, double tree_rows)
{
	return cost_on_device(rows * STAGES_A_HALVING * log2(Max(tree_rows, 2)));
}

Cost
cost_to_transfer(double rows)
{
	return rows * cpu_tuple_cost;
}

Cost
cost_of_underestimate(double rows_read)
{
	return rows_read * cpu_tuple_cost * UNDERESTIMATE_ROW_SHARE;
}

Cost
cost_to_feed(double rows, int width)
{
	return cost_to_transfer(rows) * (1 + width * DECODE_BYTE_SHARE);
}

Cost
cost_to_spill(double rows, int width)
{
	return rows * cpu_tuple_cost * (SPILL_ROW_SHARE + width * SPILL_BYTE_SHARE);
}

Cost
cost_of_verdicts(PlannerInfo *root, Node *expression, double verdicts)
{
	QualCost evaluation;

	cost_qual_eval_node(&evaluation, expression, root);
	return evaluation.startup +
		   verdicts * (evaluation.per_tuple + VERDICT_ROW_SHARE * cpu_tuple_cost);
}

static Cost
cost_to_evaluate(PlannerInfo *root, Expr *expression, double rows, double verdicts)
{
	return verdicts == 0 ? cost_on_device(rows)
						 : cost_of_verdicts(root, (Node *) expression, verdicts) +
							   cost_of_serial_work(root, (Node *) expression, verdicts, rows);
}

Cost
cost_of_expression(PlannerInfo *root, Expr *expression, double rows)
{
	return cost_to_evaluate(root, expression, rows, runs_on_device_in(root, expression) ? 0 : rows);
}

/* Past the size of a program, the device does part of the work and the backend then all of it. */
static Cost
cost_of_overflow(PlannerInfo *root, List *restrictions, double rows)
{
	List *quals = extract_actual_clauses(restrictions, false);
	Program program;

	if (list_length(quals) <= MANY_CONDITIONS)
		return 0;
	program = trial_program(root);
	compile_quals(&program, quals);
	return program.op_count >= MAX_OPS ? 2 * cost_of_verdicts(root, (Node *) restrictions, rows)
									   : 0;
}

Cost
cost_of_conditions(PlannerInfo *root, List *restrictions, double rows)
{
	Cost cost = cost_of_overflow(root, restrictions, rows);
	ListCell *cell;

	foreach(cell, restrictions)
		if (!lfirst_node(RestrictInfo, cell)->pseudoconstant)
			cost += cost_of_expression(root, lfirst_node(RestrictInfo, cell)->clause, rows);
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

typedef struct Attributes
{
	AttrNumber *numbers;
	int count;
} Attributes;

/* The table's own columns that its parents or these restrictions read. */
static Attributes
attributes_in(const RelOptInfo *rel, List *restrictions)
{
	Bitmapset *read = NULL;
	Attributes attributes;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &read);
	foreach(cell, restrictions)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &read);
	attributes = (Attributes){palloc((bms_num_members(read) + 1) * sizeof(AttrNumber))};
	for (int at = -FirstLowInvalidHeapAttributeNumber; (at = bms_next_member(read, at)) >= 0;)
		attributes.numbers[attributes.count++] =
			(AttrNumber) (at + FirstLowInvalidHeapAttributeNumber);
	return attributes;
}

static double
resident_share(Relation table, const RelOptInfo *rel, Attributes attributes)
{
	if (attributes.count == 0)
		attributes.numbers[attributes.count++] = PRESENCE_ATTRIBUTE;
	return autoload_resident_share(table, attributes.numbers, attributes.count, rel->allvisfrac);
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

/* Returns 0 if none of the attributes can have a value there. */
static double
toast_pages(Relation table, Attributes attributes)
{
	bool may_be_toasted = false;
	Relation toast;
	BlockNumber pages;

	for (int at = 0; at < attributes.count; at++)
	{
		char storage =
			TupleDescAttr(RelationGetDescr(table), attributes.numbers[at] - 1)->attstorage;

		may_be_toasted |= storage == TYPSTORAGE_EXTENDED || storage == TYPSTORAGE_EXTERNAL;
	}
	if (!may_be_toasted || !OidIsValid(table->rd_rel->reltoastrelid))
		return 0;
	toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);
	pages = RelationGetNumberOfBlocks(toast);
	table_close(toast, AccessShareLock);
	return pages;
}

/* PostgreSQL fetches a toasted value only for a row that needs it, but the feed fetches all. */
static Cost
cost_to_stream(Relation table, const RelOptInfo *rel, Attributes attributes, double share)
{
	double readers =
		Min(1 + settings_feed_workers(), Max(segments_in((BlockNumber) (share * rel->pages)), 1));
	double decoding = DECODE_ROW_SHARE;

	for (int at = 0; at < attributes.count; at++)
		decoding +=
			decoding_share(RelationGetRelid(table),
						   TupleDescAttr(RelationGetDescr(table), attributes.numbers[at] - 1));
	return STREAMED_TABLE_COST +
		   share * ((rel->pages * PAGE_SHARE + toast_pages(table, attributes) * TOAST_PAGE_SHARE) *
						seq_page_cost +
					rel->tuples * cpu_tuple_cost * decoding / readers);
}

Cost
cost_of_table(PlannerInfo *root, RelOptInfo *rel, Cost *detoasting)
{
	Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
	Attributes attributes = attributes_in(rel, rel->baserestrictinfo);
	double streamed = 1 - resident_share(table, rel, attributes);
	Cost toast_output = toast_pages(table, attributes_in(rel, NIL)) * seq_page_cost *
						Min(rel->rows / Max(rel->tuples, 1), 1);
	Cost cost =
		TABLE_COST + toast_output * TOAST_RETURN_SHARE +
		(streamed > 0 ? STREAMING_MARGIN * cost_to_stream(table, rel, attributes, streamed) : 0);
	double rows = rel->tuples;
	ListCell *cell;

	*detoasting += toast_output * (TOAST_PAGE_SHARE + TOAST_RETURN_SHARE);
	table_close(table, NoLock);
	cost += cost_of_overflow(root, rel->baserestrictinfo, rows);
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst(cell);

		if (!restriction->pseudoconstant)
			cost += cost_to_evaluate(root, restriction->clause, rows,
									 filter_verdicts(root, rel, restriction->clause, rows));
		rows *= clause_selectivity(root, (Node *) restriction, 0, JOIN_INNER, NULL);
	}
	return cost;
}

Cost
cost_of_tiny_partitions(const Path *path)
{
	int count = IsA(path, AppendPath) ? list_length(((const AppendPath *) path)->subpaths) : 0;

	return count > MANY_TABLES && count * TABLE_COST > path->total_cost
			   ? count * (TABLE_COST + STREAMED_TABLE_COST)
			   : 0;
}

/* Estimates of how rare the matches are err by orders of magnitude, so this takes a lucky case. */
bool
stock_may_stop_sooner(const PlannerInfo *root, const RelOptInfo *rel, Cost task)
{
	double wanted = root->tuple_fraction;
	ListCell *cell;

	if (wanted < 1)
		return false;
	foreach(cell, rel->pathlist)
	{
		const Path *path = lfirst(cell);
		Cost run = (path->total_cost - path->startup_cost) * Min(wanted / Max(path->rows, 1), 1);

		if (path->param_info == NULL && !IsA(path, CustomPath) &&
			path->startup_cost + Max(run * LUCKY_SHARE, wanted * LUCKY_ROW_SHARE * cpu_tuple_cost) <
				task)
			return true;
	}
	return false;
}
