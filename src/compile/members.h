/*
 * Reads a plan that only scans heap tables, and filters and projects their rows, as one table.
 *
 * Its members, such as partitions or the arms of a UNION ALL, share the first one's attribute
 * numbers. If they compute different things, a further attribute tells which kind a row is.
 */
#ifndef GPUJOIN_MEMBERS_H
#define GPUJOIN_MEMBERS_H

#include "nodes/execnodes.h"

/* In place of an attribute: a column that is true, until an outer join makes it NULL. */
#define PRESENCE_ATTRIBUTE 0
/* Another: a row's place in the index that it was read through. */
#define RANK_ATTRIBUTE (-1)
/* Another: the kind of the row's member. */
#define KIND_ATTRIBUTE (-2)
/* For a column that only other members have, and that nothing reads in this one's rows. */
#define NO_ATTRIBUTE (-3)

typedef struct Member
{
	ScanState *scan;
	int kind;
	List *attributes; /* the table's own for each shared one; NIL if they are the same */
	List *places;	  /* in the Appends above it that prune while the query runs */
} Member;

typedef struct Members
{
	List *all;
	List *outputs; /* TargetEntries; these two read the shared attributes */
	List *filters;
} Members;

/* NULL if the plan does anything else. With `is_eager`, every output is needed for every row. */
extern Members *members_read(PlanState *state, bool is_eager);
/* Those that are left after pruning partitions by the current parameters. */
extern List *members_needed(List *members);
/* By their statistics, before any filter. */
extern double members_rows(List *members);
extern AttrNumber member_attribute(const Member *member, AttrNumber shared);
/* A walker that finds a system column or a whole row, such as a row mark wants. */
extern bool reads_special_column(Node *node, void *unused);

static inline Relation
member_table(const Member *member)
{
	return member->scan->ss_currentRelation;
}

#endif
