#include "compat.h"

#include "plan/recipe.h"

#include "compile/chain.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/tlist.h"

static Path *
join_path(PlannerInfo *root, Recipe *recipe, Path *outer, Path *inner)
{
	JoinPathExtraData *extra = &recipe->extra;
	JoinCostWorkspace workspace;

	if (recipe->hash_clauses != NIL)
	{
		initial_cost_hashjoin(root, &workspace, recipe->type, recipe->hash_clauses, outer, inner,
							  extra, false);
		return (Path *) create_hashjoin_path(root, recipe->rel, recipe->type, &workspace, extra,
											 outer, inner, false, extra->restrictlist, NULL,
											 recipe->hash_clauses);
	}
	inner = (Path *) create_material_path(recipe->inner->rel, inner);
	initial_cost_nestloop(root, &workspace, recipe->type, outer, inner, extra);
	return (Path *) create_nestloop_path(root, recipe->rel, recipe->type, &workspace, extra, outer,
										 inner, extra->restrictlist, NIL, NULL);
}

bool
recipe_returns_subquery(const Recipe *recipe)
{
	return contain_subplans((Node *) recipe->target->exprs);
}

/*
 * The planner takes several keys as independent, and knows nothing of a subquery's. So it expects
 * hardly a row, where the keys more often identify a partner together.
 */
double
recipe_prudent_rows(const Recipe *recipe)
{
	if (recipe->type != JOIN_INNER || list_length(recipe->hash_clauses) < 2 ||
		list_length(recipe->hash_clauses) < list_length(recipe->extra.restrictlist) ||
		!(rel_is_subquery(recipe->outer->rel) || rel_is_subquery(recipe->inner->rel)))
		return recipe->rel->rows;
	return Max(recipe->rel->rows, Min(recipe->outer->rel->rows, recipe->inner->rel->rows));
}

Path *
recipe_chain(PlannerInfo *root, Recipe *recipe)
{
	if (recipe->path == NULL)
	{
		Path *outer = recipe_chain(root, recipe->outer);
		Path *inner = recipe_chain(root, recipe->inner);
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(recipe->rel));

		recipe->path = join_path(root, recipe, outer, inner);
		recipe->path->pathtarget = recipe->target;
		MemoryContextSwitchTo(caller);
	}
	return recipe->path;
}

/* The planner gives a last step's outputs to the scans below it, in place of their columns. */
static Path *
scan_with(PlannerInfo *root, Path *path, PathTarget *target)
{
	AppendPath *append;
	Size size;
	ListCell *cell;

	if (!IsA(path, Path) && !IsA(path, SubqueryScanPath) && !IsA(path, AppendPath))
		return (Path *) create_projection_path(root, path->parent, path, target);
	size = IsA(path, Path)		   ? sizeof(Path)
		   : IsA(path, AppendPath) ? sizeof(AppendPath)
								   : sizeof(SubqueryScanPath);
	path = memcpy(palloc(size), path, size);
	path->pathtarget = target;
	if (!IsA(path, AppendPath))
		return path;
	append = (AppendPath *) path;
	append->subpaths = list_copy(append->subpaths);
	foreach(cell, append->subpaths)
	{
		Path *member = lfirst(cell);
		PathTarget *own = copy_pathtarget(target);

		own->exprs =
			(List *) as_member_has_it(root, (Node *) target->exprs, member->parent, path->parent);
		lfirst(cell) = scan_with(root, member, own);
	}
	return path;
}

Path *
recipe_chain_with(PlannerInfo *root, Recipe *recipe, PathTarget *target)
{
	Path *chain = recipe_chain(root, recipe);

	if (recipe->reads_tables && target != recipe->rel->reltarget)
		chain = scan_with(root, chain, target);
	return (Path *) create_projection_path(root, recipe->rel, chain, target);
}

List *
recipe_links(const Recipe *recipe, List *links)
{
	if (OidIsValid(recipe->index))
		return lappend_int(lappend_int(links, LINK_INDEXED_LEAF), (int) recipe->index);
	if (recipe->outer == NULL)
		return lappend_int(links, LINK_LEAF);
	if (recipe->stock_has_index)
		links = lappend_int(links, LINK_STOCK_INDEX);
	links = lappend_int(links, recipe->turned ? LINK_TURNED_JOIN : LINK_JOIN);
	return recipe_links(recipe->inner, recipe_links(recipe->outer, links));
}
