#include "compat.h"

#include "plan/determinants.h"

#include "catalog/pg_type.h"
#include "compile/encoding.h"
#include "compile/new_nodes.h"
#include "compile/raising.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "plan/device_groups.h"
#include "plan/harmless.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/selfuncs.h"

/* The planner takes a day to have as many values as its timestamp. This is a few years of them. */
#define MOST_COMPUTED_VALUES 1000
#define LEAST_ROWS_TO_SPARE 100000
#define ROWS_A_SPARED_STRING 1000

/* Where a part stands within its expression. */
typedef enum Place
{
	PLACE_ALWAYS,  /* it is evaluated whenever the whole is */
	PLACE_GUARDED, /* it may be skipped */
	PLACE_BOUND	   /* it may read a value that only its parent can supply */
} Place;

typedef struct Search
{
	Determinants *found;
	Place place;
} Search;

static void
add(Determinants *found, List *keys, List *values)
{
	found->keys = list_concat_unique(found->keys, keys);
	found->values = list_concat_unique(found->values, values);
}

static List *
columns_in(Node *node)
{
	return pull_var_clause(node, PVC_INCLUDE_PLACEHOLDERS);
}

static bool
is_column(const Node *node)
{
	return IsA(node, Var) || IsA(node, PlaceHolderVar);
}

bool
string_is_better_left(PlannerInfo *root, Node *value, double rows)
{
	return rows >= LEAST_ROWS_TO_SPARE && exprType(value) == TEXTOID &&
		   IsA(strip_implicit_coercions(value), FuncExpr) &&
		   estimate_num_groups(root, columns_in(value), rows, NULL, NULL) * ROWS_A_SPARED_STRING <=
			   rows;
}

static bool
suits_device(const Determinants *found, Expr *key)
{
	return !string_is_better_left(found->root, (Node *) key, found->rows) &&
		   device_can_group_by(found->root, key);
}

/*
 * The device takes a numeric as a key only if its scale is fixed. A part is computed again from the
 * columns of one of the group's rows: as a column itself, it would escape a grouping set's NULLs.
 */
static bool
add_itself(const Search *search, Node *node)
{
	if (!(type_equality_is_identity(node) || exprType(node) == NUMERICOID) ||
		(!is_column(node) && (search->place == PLACE_BOUND || (search->place == PLACE_GUARDED &&
															   expression_may_raise(node, NIL)))) ||
		!suits_device(search->found, (Expr *) node))
		return false;
	add(search->found, list_make1(node), columns_in(node));
	return true;
}

/* Equal bytes are the same value, whatever the type's own equality is. */
static bool
add_image(Determinants *found, Var *column)
{
	if (!IsA(column, Var) || column->varattno <= 0 ||
		planner_rt_fetch(column->varno, found->root)->rtekind != RTE_RELATION ||
		!encoding_is_contents(encoding_of_column(column->vartype, column->vartypmod)))
		return false;
	add(found,
		list_make1(
			makeRelabelType((Expr *) column, BYTEAOID, -1, InvalidOid, COERCE_EXPLICIT_CAST)),
		list_make1(column));
	return true;
}

static bool
has_any(const char *text, const char *const *parts)
{
	for (; *parts != NULL; parts++)
		if (strstr(text, *parts) != NULL)
			return true;
	return false;
}

/* The parts of a timestamp that a format of to_char can show, or NIL if it may show all. */
static List *
parts_shown(Node *time, const char *format)
{
	static const char *const finest[] = {"ss", "ms", "us", "ff", "tz", "of", NULL};
	static const char *const hours[] = {"hh", "am", "pm", "a.m", "p.m", NULL};
	bool is_local = exprType(time) == TIMESTAMPOID;
	Oid extract = is_local ? F_EXTRACT_TEXT_TIMESTAMP : F_EXTRACT_TEXT_TIMESTAMPTZ;
	List *parts = list_make1(
		function_call(is_local ? F_DATE_TIMESTAMP : F_DATE_TIMESTAMPTZ, list_make1(time)));

	format = asc_tolower(format, strlen(format));
	if (has_any(format, hours))
		parts = lappend(parts, extraction(extract, "hour", (Expr *) time));
	if (strstr(format, "mi") != NULL)
		parts = lappend(parts, extraction(extract, "minute", (Expr *) time));
	return has_any(format, finest) ? NIL : parts;
}

/* Any one of a day's timestamps then stands for them all. */
static bool
add_formatted_time(Determinants *found, const FuncExpr *call)
{
	Node *time;
	const Const *format;
	List *parts;
	ListCell *cell;

	if (!IsA(call, FuncExpr) ||
		(call->funcid != F_TO_CHAR_TIMESTAMP_TEXT && call->funcid != F_TO_CHAR_TIMESTAMPTZ_TEXT))
		return false;
	time = linitial(call->args);
	format = lsecond(call->args);
	if (!is_column(time) || !IsA(format, Const) || format->constisnull ||
		(parts = parts_shown(time, TextDatumGetCString(format->constvalue))) == NIL)
		return false;
	foreach(cell, parts)
		if (!device_can_group_by(found->root, lfirst(cell)))
			return false;
	add(found, parts, list_make1(time));
	return true;
}

static Place
place_of_parts(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_TargetEntry:
		case T_FuncExpr:
		case T_OpExpr:
		case T_RelabelType:
		case T_CoerceViaIO:
			return PLACE_ALWAYS;
		case T_BoolExpr:
		case T_CoalesceExpr:
		case T_NullTest:
			return PLACE_GUARDED;
		case T_CaseExpr:
			return ((const CaseExpr *) node)->arg == NULL ? PLACE_GUARDED : PLACE_BOUND;
		default:
			return PLACE_BOUND;
	}
}

static bool
fails_to_determine(Node *node, void *context)
{
	const Search *search = context;
	Search below;
	bool is_value;

	check_stack_depth();
	if (node == NULL || columns_in(node) == NIL)
		return false;
	is_value = is_column(node) || (search->place != PLACE_BOUND && !IsA(node, List) &&
								   !IsA(node, TargetEntry) && !IsA(node, NamedArgExpr));
	if (is_value &&
		(add_itself(search, node) || add_formatted_time(search->found, (FuncExpr *) node)))
		return false;
	if (is_column(node))
		return !add_image(search->found, (Var *) node);
	below = (Search){search->found, Max(search->place, place_of_parts(node))};
	return expression_tree_walker(node, fails_to_determine, &below);
}

bool
determine_key(Determinants *found, Expr *key)
{
	if (columns_in((Node *) key) != NIL && suits_device(found, key))
	{
		add(found, list_make1(key), list_make1(key));
		return true;
	}
	/* Of equal keys that print differently, the order of the rows would pick one. */
	return type_equality_is_identity((Node *) key) &&
		   !fails_to_determine((Node *) key, &(Search){found, PLACE_ALWAYS});
}

bool
determine_guarded(Determinants *found, Node *expression)
{
	return !fails_to_determine(expression, &(Search){found, PLACE_GUARDED});
}

double
determinants_count_groups(const Determinants *found)
{
	double rows = found->rows;
	List *columns = NIL;
	double computed = 1;
	ListCell *cell;

	foreach(cell, found->keys)
	{
		Node *key = lfirst(cell);

		if (is_column(key) || IsA(key, RelabelType))
			columns = lappend(columns, key);
		else
			computed *= Min(estimate_num_groups(found->root, list_make1(key), rows, NULL, NULL),
							MOST_COMPUTED_VALUES);
	}
	return Min(estimate_num_groups(found->root, found->keys, rows, NULL, NULL),
			   computed * estimate_num_groups(found->root, columns, rows, NULL, NULL));
}
