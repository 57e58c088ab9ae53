#include "postgres.h"

#include "compile/tree_terms.h"

#include "compile/constant.h"
#include "compile/extents.h"
#include "compile/raising.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

bool
tree_term_compile(Program *program, const TreeTerm *term, int side, int target, Shape *shape)
{
	Expr *value = term->values[side];

	switch (term->call.function->code)
	{
		case OP_COMPARE:
			return compile_argument(program, &term->call, value != linitial(term->call.arguments),
									target, shape);
		case OP_RANGE_BOUND:
			return compile_range_bound(program, value, term->is_upper[side], target);
		default:
			return compile_extent(program, value, target);
	}
}

bool
tree_term_runs_on_device(const TreeTerm *term, int side)
{
	Program program = trial_program(NULL);
	Shape shape;

	return tree_term_compile(&program, term, side, 0, &shape) && !program.uses_host;
}

static bool
takes_argument(const Node *condition, const Expr *value)
{
	return (IsA(condition, OpExpr) && list_member(((const OpExpr *) condition)->args, value)) ||
		   (IsA(condition, FuncExpr) && list_member(((const FuncExpr *) condition)->args, value));
}

/*
 * A value is computed for every row of its side, as a key is. Where an error from it could not be
 * caught, no key or condition without it may have been there to guard it.
 */
static bool
is_safe_for_every_row(Expr *value, const Expr *own, List *conditions, const JoinSides *sides)
{
	ListCell *cell;

	if (IsA(value, Var) || host_can_catch((Node *) value, NULL))
		return true;
	foreach(cell, conditions)
		if (lfirst(cell) != own && !takes_argument(lfirst(cell), value))
			return false;
	return !sides->has_keys && !contain_subplans((Node *) value);
}

static bool
values_are_usable(const TreeTerm *term, List *conditions, const JoinSides *sides)
{
	const DeviceFunction *function = term->call.function;

	for (int side = 0; side < 2; side++)
		if (extent_may_be_off_earth(term->values[side]) ||
			(!is_safe_for_every_row(term->values[side], term->condition, conditions, sides) &&
			 !tree_term_runs_on_device(term, side)))
			return false;
	/* The host cannot convert a value as the device would have. */
	return function->code != OP_COMPARE || function_compares_operands(function) ||
		   (tree_term_runs_on_device(term, 0) && tree_term_runs_on_device(term, 1));
}

static bool
is_inequality(const DeviceFunction *function)
{
	return function->code == OP_COMPARE &&
		   ((function->flag & ORDER_LESS) != 0) != ((function->flag & ORDER_GREATER) != 0);
}

/* The term in which the condition's first value is the lesser, or that of an inequality. */
static TreeTerm *
read_condition(Expr *condition, List *conditions, const JoinSides *sides)
{
	TreeTerm term = {condition};
	const DeviceFunction *function;
	int outer;

	if (!IsA(condition, OpExpr) && !IsA(condition, FuncExpr))
		return NULL;
	term.call = call_of(condition);
	if ((function = term.call.function) == NULL ||
		!(is_inequality(function) || function->code == OP_NETWORKS_NEST ||
		  function->code == OP_FIGURES_RELATE ||
		  (function->code == OP_RANGE_BOUND &&
		   range_element_size(extent_argument(&term.call, 0)) != NOT_A_RANGE)))
		return NULL;
	outer = sides->reads_side((Node *) extent_argument(&term.call, 0), true, sides->join);
	for (int side = 0; side < 2; side++)
	{
		term.values[side] = extent_argument(&term.call, side ^ outer);
		if (!sides->reads_side((Node *) term.values[side], side, sides->join))
			return NULL;
	}
	term.outer_is_greater = outer ^ (is_inequality(function) && (function->flag & ORDER_GREATER));
	term.is_upper[!outer] = function->flag != RELATION_HOLDS;
	return values_are_usable(&term, conditions, sides)
			   ? memcpy(palloc(sizeof(term)), &term, sizeof(term))
			   : NULL;
}

static void
add_pair(TreeTerms *tree, const TreeTerm *first, const TreeTerm *second)
{
	if (tree->count == MOST_REACHES)
		return;
	tree->terms[tree->count++] = *first;
	tree->terms[tree->count++] = *second;
}

/* Both ends of a range, a network, or one axis of a figure. */
static void
add_both_ends(TreeTerms *tree, const TreeTerm *term)
{
	TreeTerm other = *term;

	other.outer_is_greater = !term->outer_is_greater;
	other.is_upper[0] = !term->is_upper[0];
	other.is_upper[1] = !term->is_upper[1];
	add_pair(tree, term, &other);
}

static bool
take_figures(TreeTerms *tree, TreeTerm *term, List *conditions, const JoinSides *sides)
{
	Expr *margin = list_length(term->call.arguments) > 2 ? lthird(term->call.arguments) : NULL;
	bool varies = varies_by_row((Node *) margin);
	bool is_inner = varies && sides->reads_side((Node *) margin, true, sides->join);

	if (varies && !(sides->reads_side((Node *) margin, is_inner, sides->join) &&
					is_safe_for_every_row(margin, term->condition, conditions, sides)))
		return false;
	*tree = (TreeTerms){.margin = margin, .margin_is_inner = is_inner};
	add_both_ends(tree, term);
	term->is_second_axis = true;
	add_both_ends(tree, term);
	return true;
}

/* How much two inequalities look like the ends of an interval. */
static int
likeness(const TreeTerm *a, const TreeTerm *b)
{
	if (a->outer_is_greater == b->outer_is_greater)
		return 0;
	return equal(a->values[0], b->values[0]) || equal(a->values[1], b->values[1]) ? 2 : 1;
}

/* Removes the best two from the list. Only as the whole tree can any two serve. */
static List *
pair_inequalities(TreeTerms *tree, List *terms)
{
	int best = tree->count > 0 ? 0 : -1;
	TreeTerm *pair[2] = {NULL};
	ListCell *first;
	ListCell *second;

	foreach(first, terms)
		for_each_from(second, terms, foreach_current_index(first) + 1)
			if (likeness(lfirst(first), lfirst(second)) > best)
				best = likeness(pair[0] = lfirst(first), pair[1] = lfirst(second));
	if (pair[0] == NULL)
		return NIL;
	add_pair(tree, pair[0], pair[1]);
	return list_delete_ptr(list_delete_ptr(terms, pair[0]), pair[1]);
}

TreeTerms *
tree_terms_find(List *conditions, const JoinSides *sides)
{
	TreeTerms tree = {0};
	List *inequalities = NIL;
	ListCell *cell;

	foreach(cell, conditions)
	{
		TreeTerm *term = read_condition(lfirst(cell), conditions, sides);

		if (term == NULL)
			continue;
		if (term->call.function->code == OP_COMPARE)
			inequalities = lappend(inequalities, term);
		else if (term->call.function->code != OP_FIGURES_RELATE)
			add_both_ends(&tree, term);
		else if (take_figures(&tree, term, conditions, sides))
			break;
	}
	while (tree.count < MOST_REACHES && inequalities != NIL)
		inequalities = pair_inequalities(&tree, inequalities);
	return tree.count > 0 ? memcpy(palloc(sizeof(tree)), &tree, sizeof(tree)) : NULL;
}
