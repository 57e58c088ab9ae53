/*
 * Copies what the outer query requires of its keys into a decorrelated subquery, as semi joins, so
 * that groups which no row will ask for are not computed.
 */
#ifndef GPUJOIN_NEEDED_GROUPS_H
#define GPUJOIN_NEEDED_GROUPS_H

#include "plan/levels.h"

typedef struct GroupKey
{
	const OpExpr *equality; /* takes the inner side first */
	Expr *inner;			/* in the subquery */
	Expr *outer;			/* in the level that it is joined to */
	Oid inner_equality;		/* the same on two inner values, if the types differ */
} GroupKey;

/* The key's equality, on copies of other operands. */
extern Expr *key_equals(const GroupKey *key, const Expr *inner, const Expr *outer);
/* Whether the value is a column of a table that also has the key, or a column joined to it. */
extern bool shares_table_with_key(const QueryLevel *level, const Expr *value, const GroupKey *key);

/*
 * A row that the outer query drops later may meanwhile find its group missing. If `may_raise`, that
 * could cause an error, so only the filters that run before the join are copied. Returns whether
 * anything was.
 */
extern bool keep_needed_groups(const QueryLevel *level, Query *groups, List *keys, bool may_raise);

#endif
