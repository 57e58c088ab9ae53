#include "postgres.h"

#include "plan/shared_ctes.h"

#include "plan/fenced_readers.h"
#include "plan/harmless.h"

static bool
is_shared(const CommonTableExpr *cte)
{
	return cte->cterefcount > 1 && cte->ctematerialized == CTEMaterializeDefault &&
		   !cte->cterecursive;
}

static bool
declares_shared_cte(const QueryLevel *level, void *unused)
{
	ListCell *cell;

	foreach(cell, level->query->cteList)
		if (is_shared(lfirst(cell)))
			return true;
	return false;
}

bool
has_shared_cte(Query *statement)
{
	return visit_levels(statement, declares_shared_cte, NULL);
}

/*
 * A reader's conditions can sink into an inlined CTE, below the CTE's own. Any level under the
 * declaring one can be a reader, even one in LIMIT or in another CTE.
 */
static bool
ctes_and_readers_are_harmless(const QueryLevel *level)
{
	ListCell *cell;

	foreach(cell, levels_under(level))
		if (!level_is_harmless(lfirst(cell)))
			return false;
	return row_sources_are_harmless(level);
}

static bool
inline_declared_ctes(const QueryLevel *level, void *has_free_order)
{
	bool merges;
	bool changed = false;
	ListCell *cell;

	if (!declares_shared_cte(level, NULL))
		return false;
	merges = *(bool *) has_free_order && ctes_and_readers_are_harmless(level);
	foreach(cell, level->query->cteList)
		if (is_shared(lfirst(cell)) && (merges || fence_readers(level, lfirst(cell))))
		{
			lfirst_node(CommonTableExpr, cell)->ctematerialized = CTEMaterializeNever;
			changed = true;
		}
	return changed;
}

bool
inline_shared_ctes(Query *statement)
{
	bool has_free_order = order_dependent_queries(statement) == NIL;

	return visit_levels(statement, inline_declared_ctes, &has_free_order);
}
