/*
 * Finds the parts of a query that may run for other rows than PostgreSQL would run them for, or
 * more often. A harmless part cannot raise an error, has no side effect, and gives the same result
 * in any order of the rows.
 */
#ifndef GPUJOIN_HARMLESS_H
#define GPUJOIN_HARMLESS_H

#include "plan/levels.h"

/* Unlike 1.0 and 1.00, or 0 and -0, of which the order of the rows picks one. */
extern bool type_equality_is_identity(Node *value);

/* These fold constants, as the planner does, and so can raise its errors. */
extern bool expression_is_harmless(const QueryLevel *level, Node *expression);
extern bool level_is_harmless(const QueryLevel *level);
/* FROM, WHERE and HAVING. */
extern bool row_sources_are_harmless(const QueryLevel *level);

/*
 * The parts of a level that are not harmless, and that the planner may compute before the level's
 * last join. Each may rely on a condition to run first.
 */
extern List *order_dependent_parts(const QueryLevel *level);
/*
 * The queries in a statement that have such parts. The planner merges a level with those above and
 * below it, and a CTE with its readers, so the condition relied on may be in any other.
 */
extern List *order_dependent_queries(Query *statement);

#endif
