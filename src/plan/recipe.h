/*
 * A recipe is the best known way for the device to produce a relation. It is cheap to compare; the
 * stock paths of its chain are made only when it might win.
 */
#ifndef GPUJOIN_RECIPE_H
#define GPUJOIN_RECIPE_H

#include "nodes/pathnodes.h"

typedef struct Recipe
{
	RelOptInfo *rel;
	PathTarget *target; /* the relation's own, which the planner replaces at the top of a query */
	Path *path;			/* a leaf's input; a join's chain, once it is made */
	Cost build_cost;
	Cost run_cost;
	double build_bytes;
	double rows_read; /* by all its leaves */
	int depths;		  /* of its own pipeline */
	int stock_joins;  /* leaves that are joins */
	/* Reading ahead of the query could raise an error, or never end. */
	bool hazard_if_source;
	bool hazard_if_built;
	bool reads_tables; /* a leaf whose rows need not pass through the executor */
	Oid index;		   /* that a table is read through */

	/* A join. */
	struct Recipe *outer;
	struct Recipe *inner;
	JoinType type;
	bool turned; /* the device builds the outer side, and the inner side is its source */
	JoinPathExtraData extra;
	List *hash_clauses;
	bool stock_has_index;
} Recipe;

static inline Cost
recipe_cost(const Recipe *recipe)
{
	return recipe->build_cost + recipe->run_cost;
}

/* Its rows are only guessed at. */
static inline bool
rel_is_subquery(const RelOptInfo *rel)
{
	return rel->rtekind == RTE_CTE || rel->rtekind == RTE_SUBQUERY;
}

/* What reads such a join must stay outside its task: copies of a hashed SubPlan go stale. */
extern bool recipe_returns_subquery(const Recipe *recipe);
/* The least rows that it is prudent to expect. */
extern double recipe_prudent_rows(const Recipe *recipe);
/* Returns the top of the chain. */
extern Path *recipe_chain(PlannerInfo *root, Recipe *recipe);
/* The same with other outputs, of columns that the relation had before its query's last step. */
extern Path *recipe_chain_with(PlannerInfo *root, Recipe *recipe, PathTarget *target);
/* Appends the chain's Links. */
extern List *recipe_links(const Recipe *recipe, List *links);

#endif
