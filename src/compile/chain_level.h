/*
 * What the two readers of a chain share: that of joins and leaves, and that of aggregations.
 */
#ifndef GPUJOIN_CHAIN_LEVEL_H
#define GPUJOIN_CHAIN_LEVEL_H

#include "compile/chain.h"

/* A node of the stock plan, with what is needed to resolve references to its outputs. */
typedef struct Level
{
	Chain *chain;
	Plan *plan;
	struct Level *outer;
	struct Level *inner;
	ChainNode *node;  /* whose rows it returns */
	bool nulled;	  /* an outer join above can replace them with NULLs */
	bool is_eager;	  /* all its outputs are needed for every row */
	bool scans_outer; /* its Vars, of whatever kind, are outputs of the level below */
	List *outputs;	  /* of an aggregation or of tables, as TargetEntries */
} Level;

extern Var *chain_add_column(Chain *chain, ChainNode *leaf, AttrNumber attribute, Node *model);
extern Expr *level_output(Level *level, AttrNumber position);
/* A mutator, whose context is a Level. */
extern Node *flatten(Node *node, void *context);
/* These take the links that they use. `like` gives the chain, `nulled` and `is_eager`. */
extern Level *read_level(const Level *like, PlanState *state, List **links);
extern Level *read_aggregation(const Level *like, PlanState *state, List **links);

/* Whether a plan is another GpuJoin with an aggregation, which can be part of this one's task. */
extern bool is_absorbable(const PlanState *state, bool is_eager);
extern Level *read_absorbed(const Level *like, PlanState *state);
/* A model of a plan's output, with the scale that a GpuJoin in it has proved a numeric to have. */
extern Node *proven_output(const PlanState *state, AttrNumber position);

#endif
