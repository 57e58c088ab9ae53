/*
 * Finds the conditions of a join that a tree can serve, for the planner and for the chain. Each
 * becomes terms: inequalities between a value of the outer row and one of the inner. They only
 * choose the candidates, so the conditions themselves stay.
 */
#ifndef GPUJOIN_TREE_TERMS_H
#define GPUJOIN_TREE_TERMS_H

#include "compile/calls.h"
#include "compile/null_safe.h"

/* Arrays have the outer side first. */
typedef struct TreeTerm
{
	Expr *condition;
	Call call;
	Expr *values[2];
	bool outer_is_greater;
	bool is_upper[2]; /* which bound, for a range */
	bool is_second_axis;
} TreeTerm;

typedef struct TreeTerms
{
	int count; /* 2 or 4; each pair is an interval where it can be */
	TreeTerm terms[MOST_REACHES];
	Expr *margin; /* the distance within which figures match, or NULL */
	bool margin_is_inner;
} TreeTerms;

typedef struct JoinSides
{
	ReadsSide reads_side;
	void *join;
	bool has_keys;
} JoinSides;

/* NULL if no tree would help. */
extern TreeTerms *tree_terms_find(List *conditions, const JoinSides *sides);
/* Whether the device can compute one side's value of a term. */
extern bool tree_term_runs_on_device(const TreeTerm *term, int side);
/* Compiles that value, or returns false. `shape` is set only for a comparison. */
extern bool tree_term_compile(Program *program, const TreeTerm *term, int side, int target,
							  Shape *shape);

#endif
