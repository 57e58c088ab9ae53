/*
 * Reads and builds the levels of a query that has yet to be planned.
 */
#ifndef GPUJOIN_LEVELS_H
#define GPUJOIN_LEVELS_H

#include "nodes/parsenodes.h"

typedef struct QueryLevel
{
	Query *query;
	const struct QueryLevel *outer;
} QueryLevel;

typedef bool (*LevelVisitor)(const QueryLevel *level, void *context);

/*
 * Visits each SELECT of a statement, the inner ones first, and returns whether any visit returned
 * true. It leaves out whatever lies under a row lock, since a recheck reads a join's other side
 * from the row that it matched before.
 */
extern bool visit_levels(Query *statement, LevelVisitor visitor, void *context);
/* Every level inside this one, whatever its command and wherever it stands. */
extern List *levels_under(const QueryLevel *level);
/* NULL past the outermost. */
extern const QueryLevel *level_above(const QueryLevel *level, Index steps);
/* Whether a part of the level reads a column from `first` or more levels above it. */
extern bool reads_levels_above(const QueryLevel *level, Node *node, int first);
/* The query that a subquery's or CTE's entry reads; else the result's query is NULL. */
extern QueryLevel level_read_by(const QueryLevel *level, const RangeTblEntry *entry);

/* The arms of nested ANDs. */
extern List *conjuncts_of(Node *condition);
/* NULL for none. */
extern Node *conjunction_of(List *conditions);

/* What holds for every row of a FROM and WHERE. */
typedef struct Guarantees
{
	List *conditions;
	Bitmapset *entries; /* those that no outer join extends with NULLs */
	Bitmapset *tables;	/* and of those, the tables */
} Guarantees;

extern Guarantees guarantees_of(const Query *query);
/* The one guaranteed table that the condition reads, if it has no subquery; or else 0. */
extern int filtered_table(Node *condition, const Guarantees *guarantees);

extern bool outputs_have_types(const Query *query, List *types);
extern TargetEntry *add_output(Query *query, Expr *expression);
extern RangeTblEntry *entry_of_subquery(Query *groups);
extern RangeTblRef *reference_to(int entry);

#endif
