#include "postgres.h"

#include "plan/shared_ctes.h"

#include "plan/harmless.h"
#include "rewrite/rewriteManip.h"

static bool
is_shared(const CommonTableExpr *cte)
{
	return cte->cterefcount > 1 && cte->ctematerialized == CTEMaterializeDefault &&
		   !cte->cterecursive;
}

bool
has_shared_cte(const Level *level)
{
	ListCell *cell;

	foreach(cell, level->query->cteList)
		if (is_shared(lfirst(cell)))
			return true;
	return false;
}

/* A reader's conditions can sink into an inlined CTE, below the CTE's own. */
static bool
readers_are_harmless(const Level *level)
{
	Node *outputs = (Node *) level->query->targetList;

	return row_sources_are_harmless(level) && outer_levels_allow_reordering(level) &&
		   (!checkExprHasSubLink(outputs) || expression_is_harmless(level, outputs));
}

bool
inline_shared_ctes(const Level *level)
{
	bool changed = false;
	ListCell *cell;

	if (!has_shared_cte(level) || !readers_are_harmless(level))
		return false;
	foreach(cell, level->query->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		if (is_shared(cte) && level_is_harmless(&(Level){castNode(Query, cte->ctequery), level}))
		{
			cte->ctematerialized = CTEMaterializeNever;
			changed = true;
		}
	}
	return changed;
}
