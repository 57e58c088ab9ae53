/*
 * Reads the stock plan that a GpuJoin wraps.
 *
 * Every expression is flattened: it refers only to columns of the leaves, which are numbered across
 * the whole chain. Such a Var is the host's too, as an attribute of one wide scan slot.
 */
#ifndef GPUJOIN_CHAIN_H
#define GPUJOIN_CHAIN_H

#include "compile/encoding.h"
#include "compile/members.h"
#include "compile/statistics.h"
#include "nodes/execnodes.h"
#include "program.h"

/* The planner lists the chain's nodes in preorder, since a leaf may itself be a join. */
typedef enum Link
{
	LINK_LEAF,
	LINK_INDEXED_LEAF, /* a table that is read in the order of a GiST index, whose OID follows */
	LINK_JOIN,
	LINK_TURNED_JOIN, /* a left, semi or anti join whose outer side the device builds */
	LINK_STOCK_INDEX, /* before a join in which PostgreSQL could use a GiST index */
	LINK_AGGREGATE,
	LINK_SORT /* below an aggregate with DISTINCT, which the device does without */
} Link;

typedef struct ChainNode
{
	PlanState *state;
	PlanState *top;			 /* the highest of the nodes that only pass its rows on */
	struct ChainNode *outer; /* NULL for a leaf */
	struct ChainNode *inner;
	List *gates;   /* one-time quals; if one fails, no row comes from here */
	List *filters; /* a table's quals, or those that follow a join */

	/* A leaf. If it is heap tables, columns are its Members' attributes; otherwise its outputs. */
	List *members;
	Oid index;
	Var *rank; /* if it has that index */
	bool was_run;
	struct Replay *replay;		/* its rows so far, while the scan may start again */
	struct ChainGroups *groups; /* if its rows are groups that the same task makes */

	/* A join. */
	JoinKind join;
	int number;
	List *hash_clauses; /* with the outer side on the left */
	List *conditions;
	List *null_safe_keys;	/* equalities for those conditions that are IS NOT DISTINCT FROM */
	struct TreeTerms *tree; /* or NULL */
	bool stock_has_index;

	/* What provisional tasks have found out. */
	bool is_reached; /* a row has come to this join, or to these groups */
	uint64 sample_rows;
	bool sample_suffices;
} ChainNode;

typedef struct ChainColumn
{
	ChainNode *leaf;
	AttrNumber attribute;
	Var *var;
	Encoding encoding;
	bool is_surveyed;
	NumericSurvey survey;
} ChainColumn;

/* A group's value, or an aggregate, and the column that the host finds it in. */
typedef struct GroupField
{
	Expr *expression;
	Var *column;
	bool is_on_device; /* the device has it just as the column's type says */
} GroupField;

/* An aggregation. Its node's filters are the HAVING clause. */
typedef struct ChainGroups
{
	ChainNode *node;
	ChainNode *input;
	Agg *plan;
	bool removes_duplicates; /* for the aggregates with DISTINCT of that plan */
	int key_count;
	List *fields; /* GroupFields: the keys, then the values that depend on them */
	List *aggregates;
} ChainGroups;

typedef struct Chain
{
	PlanState *top;
	ChainNode *root;
	List *columns; /* ChainColumns; the first is attribute 1 */
	List *leaves;  /* those that are read, and so not groups */
	List *joins;   /* by number, each after those below it */
	List *targets; /* TargetEntries */

	List *links;
	List *all_groups;		  /* each after those below it */
	ChainGroups *aggregation; /* the root's, if it has one */
} Chain;

extern Chain *chain_read(PlanState *top, List *links);
extern Var *chain_presence(Chain *chain, ChainNode *leaf);
extern bool chain_holds_leaf(const ChainNode *node, const ChainNode *leaf);
/* Of a numeric column. It stays the same for every scan. */
extern NumericSurvey chain_survey(ChainColumn *column);

/* The place of a column among some GroupFields, or -1. */
extern int chain_field_index(List *fields, int column);
/* The field or aggregate that a column of groups is. */
extern GroupField *chain_group_field(const ChainGroups *groups, int column);

static inline bool
chain_join_is_hashed(const ChainNode *join)
{
	return join->hash_clauses != NIL || join->null_safe_keys != NIL;
}

static inline ChainColumn *
chain_column(const Chain *chain, int number)
{
	return list_nth(chain->columns, number - 1);
}

#endif
