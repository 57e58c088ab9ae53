/*
 * Chains of joins over generated tables, each with a plan and a nested-loop reference.
 */
#ifndef GPUJOIN_UNIT_JOINS_H
#define GPUJOIN_UNIT_JOINS_H

#include "execute.h"

/* Every generated table has these columns. All the keys of a row stand for the same number. */
enum
{
	KEY_DENSE,
	KEY_SPARSE,
	KEY_TEXT,
	KEY_DECIMAL,
	KEY_FLOAT,
	KEY_QUOTIENT, /* with the next, a key of two columns */
	KEY_REMAINDER,
	COLUMN_WEIGHT, /* 0 to 9, or NULL */
	COLUMN_ID,
	KEY_NONE
};

#define FOR_JOINS(join) \
	for (JoinKind join = JOIN_KIND_INNER; (join) <= JOIN_KIND_RIGHT_ANTI; (join)++)

typedef enum Keys
{
	KEYS_UNIQUE,
	KEYS_REPEATED,
	KEYS_WITH_NULLS, /* and repeated */
	KEYS_ONE_HOT	 /* half of the rows have key 0, and the others are unique */
} Keys;

typedef enum Decider
{
	NOBODY,
	BY_DEVICE,
	BY_HOST,
	BY_BOTH /* the device gives up on some rows */
} Decider;

typedef struct Depth
{
	const Rows *inner;
	JoinKind join;
	int key;
	int outer;				/* the earlier relation that it joins */
	Decider condition;		/* of outer weight <= inner weight */
	bool host_computes_key; /* for KEY_DENSE */
	bool hidden;			/* the result has none of its columns */
	bool filtered;			/* only inner rows with a weight below 4 take part */
	bool partitioned;		/* however small; this holds for the whole chain */
	uint32_t lookup_step;	/* set by chain_plan */
} Depth;

/* The result has the id of each relation that is not hidden, and then the source's text key. */
typedef struct Chain
{
	const Rows *source;
	int depth_count;
	Depth depths[MAX_DEPTHS];
} Chain;

/* Keys lie below `range`; unique ones need it to be at least `count`. */
extern Rows *generate_table(uint32_t count, uint32_t range, Keys keys);
/* Any joins, keys and conditions, on tables of about `range` rows. */
extern Chain random_chain(uint32_t range);
extern Plan *chain_plan(Chain *chain);
extern Rows *chain_reference(const Chain *chain);
/* Executes the chain's plan, which the caller may have adjusted, and checks the rows. */
extern Execution check_chain(const Chain *chain, const Plan *plan);
extern StepReport check_one_depth(const Rows *source, Depth depth);

#endif
