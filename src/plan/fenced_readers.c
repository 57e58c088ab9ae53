#include "postgres.h"

#include "plan/fenced_readers.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "plan/harmless.h"
#include "rewrite/rewriteManip.h"
#include "settings.h"
#include "utils/selfuncs.h"

typedef struct Reader
{
	Query *query;
	int entry;
	List *filters;
} Reader;

static get_relation_stats_hook_type previous_statistics_hook;

static bool
reads_only(const QueryLevel *level, Node *condition, int entry)
{
	return !reads_levels_above(level, condition, 1) && !checkExprHasSubLink(condition) &&
		   bms_equal(pull_varnos(NULL, condition), bms_make_singleton(entry));
}

static List *
harmless_filters(const QueryLevel *level, int entry)
{
	const Query *query = level->query;
	List *filters = NIL;
	ListCell *cell;

	if (query->commandType != CMD_SELECT || query->rowMarks != NIL ||
		!bms_is_member(entry, guarantees_of(query).entries))
		return NIL;
	foreach(cell, conjuncts_of(query->jointree->quals))
		if (reads_only(level, lfirst(cell), entry) && expression_is_harmless(level, lfirst(cell)))
			filters = lappend(filters, lfirst(cell));
	return filters;
}

static List *
readers_in(const QueryLevel *level, const CommonTableExpr *cte)
{
	List *readers = NIL;
	ListCell *cell;

	foreach(cell, level->query->rtable)
	{
		int entry = foreach_current_index(cell) + 1;
		Reader *reader;

		if (lfirst_node(RangeTblEntry, cell)->rtekind != RTE_CTE ||
			(Node *) level_read_by(level, lfirst(cell)).query != cte->ctequery)
			continue;
		reader = palloc(sizeof(Reader));
		*reader = (Reader){level->query, entry, harmless_filters(level, entry)};
		readers = lappend(readers, reader);
	}
	return readers;
}

/* SELECT * FROM the CTE, as a subquery in the entry's place. */
static Query *
query_reading(const RangeTblEntry *entry)
{
	Query *query = makeNode(Query);
	RangeTblEntry *cte = copyObject((RangeTblEntry *) entry);
	ListCell *cell;

	cte->ctelevelsup++;
	query->commandType = CMD_SELECT;
	query->rtable = list_make1(cte);
	query->jointree = makeFromExpr(list_make1(reference_to(1)), NULL);
	foreach(cell, cte->coltypes)
	{
		int at = foreach_current_index(cell);

		add_output(query, (Expr *) makeVar(1, (AttrNumber) (at + 1), lfirst_oid(cell),
										   list_nth_int(cte->coltypmods, at),
										   list_nth_oid(cte->colcollations, at), 0))
			->resname = strVal(list_nth(cte->eref->colnames, at));
	}
	return query;
}

static void
fence_reader(const Reader *reader)
{
	RangeTblEntry *entry = rt_fetch(reader->entry, reader->query->rtable);
	Node *filter = copyObject(conjunction_of(reader->filters));
	FromExpr *from = reader->query->jointree;
	Query *fence = query_reading(entry);

	ChangeVarNodes(filter, reader->entry, 1, 0);
	fence->jointree->quals = filter;
	fence->limitOffset = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
											Int64GetDatum(0), false, FLOAT8PASSBYVAL);
	fence->limitOption = LIMIT_OPTION_COUNT;
	*entry = (RangeTblEntry){T_RangeTblEntry,	  .rtekind = RTE_SUBQUERY,
							 .subquery = fence,	  .alias = entry->alias,
							 .eref = entry->eref, .inFromCl = entry->inFromCl};
	from->quals = conjunction_of(list_difference_ptr(conjuncts_of(from->quals), reader->filters));
}

bool
fence_readers(const QueryLevel *owner, const CommonTableExpr *cte)
{
	List *readers;
	ListCell *cell;

	if (!level_is_harmless(&(QueryLevel){castNode(Query, cte->ctequery), owner}))
		return false;
	readers = readers_in(owner, cte);
	foreach(cell, levels_under(owner))
		readers = list_concat(readers, readers_in(lfirst(cell), cte));
	foreach(cell, readers)
		if (((Reader *) lfirst(cell))->filters == NIL)
			return false;
	foreach(cell, readers)
		fence_reader(lfirst(cell));
	return true;
}

/* The parser gives its constants a location. */
static bool
fences_groups(const RangeTblEntry *entry)
{
	const Query *fence = entry->rtekind == RTE_SUBQUERY ? entry->subquery : NULL;
	const Query *cte;

	if (fence == NULL || fence->limitOffset == NULL || !IsA(fence->limitOffset, Const) ||
		((Const *) fence->limitOffset)->location >= 0 || fence->rtable == NIL)
		return false;
	cte = linitial_node(RangeTblEntry, fence->rtable)->subquery;
	return cte != NULL && (cte->groupClause != NIL || cte->setOperations != NULL);
}

/*
 * Groups have no statistics, so the planner gives each column 200 values, and a join of several
 * readers billions of rows. It is nearer the truth that each row has one partner.
 */
static bool
guess_statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber column, VariableStatData *data)
{
	data->isunique |= gpujoin_settings.mode != MODE_OFF && fences_groups(entry);
	return previous_statistics_hook != NULL && previous_statistics_hook(root, entry, column, data);
}

void
fence_hook_install(void)
{
	previous_statistics_hook = get_relation_stats_hook;
	get_relation_stats_hook = guess_statistics;
}
