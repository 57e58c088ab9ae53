#include "compat.h"

#include "compile/members.h"

#include "access/tableam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compile/expression.h"
#include "compile/new_nodes.h"
#include "compile/raising.h"
#include "executor/execPartition.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* Each kind adds a branch to every output that differs. */
#define MOST_KINDS 64

/* What a plan computes from one of its tables. */
typedef struct Branch
{
	ScanState *scan;
	List *outputs;
	List *filters;
	List *places;
	bool computes_twice;
} Branch;

typedef struct Place
{
	PartitionPruneState *pruning;
	int subplan;
} Place;

typedef struct Sharing
{
	List *columns;	 /* a Var for each shared attribute in use */
	TupleDesc first; /* the row type whose attribute numbers are shared */
	int count;		 /* of those and further ones */
	Member *member;
	bool is_first;
} Sharing;

static Node *
in_terms_of(Node *node, void *outputs)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, in_terms_of, outputs);
	return list_nth(outputs, ((Var *) node)->varattno - 1);
}

static bool
reads_computed(Node *node, void *outputs)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, reads_computed, outputs);
	node = in_terms_of(node, outputs);
	return !IsA(node, Var) && !IsA(node, Const);
}

bool
reads_special_column(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->varattno <= 0;
	return expression_tree_walker(node, reads_special_column, NULL);
}

/*
 * A GpuJoin computes an output only for the rows that need it, so one that could raise an error for
 * another row is also made a filter that always holds.
 */
static bool
add_step(Branch *branch, const Plan *plan, bool is_eager)
{
	List *below = branch->outputs;
	bool is_scan = IsA(plan, SeqScan);
	ListCell *cell;

	branch->filters = list_concat_copy(
		branch->filters, is_scan ? plan->qual : (List *) in_terms_of((Node *) plan->qual, below));
	branch->outputs = NIL;
	foreach(cell, plan->targetlist)
	{
		Expr *own = lfirst_node(TargetEntry, cell)->expr;
		Expr *output = is_scan ? own : (Expr *) in_terms_of((Node *) own, below);

		/* Level upon level, the expressions would grow exponentially. */
		if (!is_scan && !IsA(own, Var) && reads_computed((Node *) own, below))
			return false;
		branch->outputs = lappend(branch->outputs, output);
		if (is_eager || !expression_may_raise((Node *) own, NIL))
			continue;
		if (!runs_on_device(output))
			return false;
		branch->filters = lappend(branch->filters, is_present(is_present(output)));
		branch->computes_twice = true;
	}
	return true;
}

static List *branches_of(PlanState *state, bool is_eager);

static List *
branches_of_append(const AppendState *append, bool is_eager)
{
	PartitionPruneState *pruning = append->as_prune_state;
	List *branches = NIL;
	ListCell *cell;

	for (int at = 0; at < append->as_nplans; at++)
	{
		List *own = branches_of(append->appendplans[at], is_eager);

		if (own == NIL)
			return NIL;
		foreach(cell, pruning != NULL && pruning->do_exec_prune ? own : NIL)
		{
			Branch *branch = lfirst(cell);
			Place *place = palloc(sizeof(Place));

			*place = (Place){pruning, at};
			branch->places = lcons(place, branch->places);
		}
		branches = list_concat(branches, own);
	}
	return branches;
}

static List *
branches_of(PlanState *state, bool is_eager)
{
	const Plan *plan = state->plan;
	List *branches = NIL;
	ListCell *cell;

	check_stack_depth();
	if (plan->initPlan != NIL)
		return NIL;
	if (IsA(state, AppendState))
		return branches_of_append((AppendState *) state, is_eager);
	if (IsA(state, SubqueryScanState))
		branches = branches_of(((SubqueryScanState *) state)->subplan, false);
	else if (IsA(state, ResultState) && outerPlan(plan) != NULL &&
			 ((const Result *) plan)->resconstantqual == NULL)
		branches = branches_of(outerPlanState(state), false);
	else if (IsA(state, SeqScanState) &&
			 ((ScanState *) state)->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine())
	{
		branches = list_make1(palloc0(sizeof(Branch)));
		((Branch *) linitial(branches))->scan = (ScanState *) state;
	}
	if (branches == NIL ||
		reads_special_column((Node *) list_make2(plan->targetlist, plan->qual), NULL))
		return NIL;
	foreach(cell, branches)
		if (!add_step(lfirst(cell), plan, is_eager))
			return NIL;
	return branches;
}

List *
members_needed(List *members)
{
	List *prunings = NIL;
	List *matches = NIL; /* of each */
	List *needed = NIL;
	ListCell *member;
	ListCell *cell;

	foreach(member, members)
	{
		bool is_needed = true;

		foreach(cell, ((Member *) lfirst(member))->places)
		{
			const Place *place = lfirst(cell);
			int at = 0;

			while (at < list_length(prunings) && list_nth(prunings, at) != place->pruning)
				at++;
			if (at == list_length(prunings))
			{
				prunings = lappend(prunings, place->pruning);
				matches = lappend(matches, matching_subplans(place->pruning));
			}
			if (!(is_needed = bms_is_member(place->subplan, list_nth(matches, at))))
				break;
		}
		if (is_needed)
			needed = lappend(needed, lfirst(member));
	}
	return needed;
}

double
members_rows(List *members)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, members)
		rows += member_table(lfirst(cell))->rd_rel->reltuples;
	return rows;
}

AttrNumber
member_attribute(const Member *member, AttrNumber shared)
{
	if (shared <= 0 || member->attributes == NIL)
		return shared;
	return shared < list_length(member->attributes)
			   ? (AttrNumber) list_nth_int(member->attributes, shared)
			   : NO_ATTRIBUTE;
}

/* Makes the shared column hold the member's own, if it can. */
static bool
share(Member *member, const Var *own, const Var *shared)
{
	AttrNumber held = member_attribute(member, shared->varattno);

	if (held != NO_ATTRIBUTE || own->vartype != shared->vartype ||
		own->vartypmod != shared->vartypmod || own->varcollid != shared->varcollid)
		return held == own->varattno;
	while (list_length(member->attributes) <= shared->varattno)
		member->attributes = lappend_int(member->attributes, NO_ATTRIBUTE);
	lfirst_int(list_nth_cell(member->attributes, shared->varattno)) = own->varattno;
	return true;
}

static const char *
name_of(TupleDesc row_type, AttrNumber attribute)
{
	return attribute <= row_type->natts ? NameStr(TupleDescAttr(row_type, attribute - 1)->attname)
										: "";
}

/* Prefers a column that holds it already, then one of its name, as a partition has, then any. */
static Var *
shared_column(Sharing *sharing, Var *own)
{
	Member *member = sharing->member;
	const char *name = name_of(member_table(member)->rd_att, own->varattno);
	Var *column;
	ListCell *cell;

	foreach(cell, sharing->columns)
		if (member_attribute(member, lfirst_node(Var, cell)->varattno) == own->varattno)
			return lfirst(cell);
	foreach(cell, sharing->columns)
		if (strcmp(name_of(sharing->first, lfirst_node(Var, cell)->varattno), name) == 0 &&
			share(member, own, lfirst(cell)))
			return lfirst(cell);
	foreach(cell, sharing->columns)
		if (share(member, own, lfirst(cell)))
			return lfirst(cell);
	column = copyObject(own);
	if (!sharing->is_first)
		column->varattno = (AttrNumber) ++sharing->count;
	share(member, own, column);
	sharing->columns = lappend(sharing->columns, column);
	return column;
}

static Node *
with_shared_columns(Node *node, void *sharing)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, with_shared_columns, sharing);
	return (Node *) shared_column(sharing, (Var *) node);
}

/* Outputs that are plain columns in both branches come to be the same one. */
static void
share_branch(Sharing *sharing, Branch *branch, const Branch *first)
{
	List *outputs = list_copy(branch->outputs);
	Bitmapset *aligned = NULL;
	ListCell *own;
	ListCell *theirs;

	sharing->member->attributes = list_make1_int(PRESENCE_ATTRIBUTE);
	if ((sharing->is_first = branch == first))
	{
		sharing->first = branch->scan->ss_currentRelation->rd_att;
		sharing->count = sharing->first->natts;
	}
	forboth(own, outputs, theirs, first->outputs)
		if (branch != first && IsA(lfirst(own), Var) && IsA(lfirst(theirs), Var) &&
			share(sharing->member, lfirst(own), lfirst(theirs)))
		{
			lfirst(own) = lfirst(theirs);
			aligned = bms_add_member(aligned, list_cell_number(outputs, own));
		}
	foreach(own, outputs)
		if (!bms_is_member(foreach_current_index(own), aligned))
			lfirst(own) = with_shared_columns(lfirst(own), sharing);
	branch->outputs = outputs;
	branch->filters = (List *) with_shared_columns((Node *) branch->filters, sharing);
}

/* Returns the branch's place among those that differ. */
static int
kind_of(List **kinds, Branch *branch)
{
	ListCell *cell;

	foreach(cell, *kinds)
		if (equal(((Branch *) lfirst(cell))->outputs, branch->outputs) &&
			equal(((Branch *) lfirst(cell))->filters, branch->filters))
			return foreach_current_index(cell);
	*kinds = lappend(*kinds, branch);
	return list_length(*kinds) - 1;
}

static Expr *
is_kind(int kind)
{
	Expr *test = make_opclause(Int4EqualOperator, BOOLOID, false,
							   (Expr *) makeVar(1, KIND_ATTRIBUTE, INT4OID, -1, InvalidOid, 0),
							   (Expr *) makeConst(INT4OID, -1, InvalidOid, sizeof(int32),
												  Int32GetDatum(kind), false, true),
							   InvalidOid, InvalidOid);

	((OpExpr *) test)->opfuncid = F_INT4EQ;
	return test;
}

/* NULL if the kinds differ in it and the device cannot choose. */
static Expr *
merge_output(List *kinds, const TargetEntry *target)
{
	Expr *last = list_nth(((Branch *) llast(kinds))->outputs, target->resno - 1);
	CaseExpr *choice = makeNode(CaseExpr);
	ListCell *cell;

	foreach(cell, kinds)
	{
		Expr *output = list_nth(((Branch *) lfirst(cell))->outputs, target->resno - 1);
		CaseWhen *when;

		if (output == last || equal(output, last))
			continue;
		when = makeNode(CaseWhen);
		when->result = output;
		when->expr = is_kind(foreach_current_index(cell));
		choice->args = lappend(choice->args, when);
	}
	if (choice->args == NIL)
		return last;
	choice->casetype = exprType((Node *) target->expr);
	choice->casecollid = exprCollation((Node *) target->expr);
	choice->defresult = last;
	return runs_on_device((Expr *) choice) ? (Expr *) choice : NULL;
}

/* Takes the last filter from every kind if they all have the same, or else returns NULL. */
static Node *
take_common_filter(List *kinds)
{
	List *first = ((Branch *) linitial(kinds))->filters;
	Node *common = first != NIL ? llast(first) : NULL;
	ListCell *cell;

	foreach(cell, kinds)
	{
		List *filters = ((Branch *) lfirst(cell))->filters;

		if (filters == NIL || !equal(llast(filters), common))
			return NULL;
	}
	foreach(cell, kinds)
		((Branch *) lfirst(cell))->filters = list_delete_last(((Branch *) lfirst(cell))->filters);
	return common;
}

/*
 * Each stays a filter of its own, since a later one may rely on it, and AND goes on after a NULL.
 * Returns false if one of those that differ would need the backend for every row.
 */
static bool
merge_filters(List *kinds, List **filters)
{
	List *common = NIL;
	Node *filter;
	ListCell *kind;
	ListCell *cell;

	if (list_length(kinds) == 1)
	{
		*filters = ((Branch *) linitial(kinds))->filters;
		return true;
	}
	while ((filter = take_common_filter(kinds)) != NULL)
		common = lcons(filter, common);
	foreach(kind, kinds)
		foreach(cell, ((Branch *) lfirst(kind))->filters)
		{
			Expr *is_other = make_notclause(is_kind(foreach_current_index(kind)));

			if (!runs_on_device(lfirst(cell)))
				return false;
			*filters = lappend(*filters, make_orclause(list_make2(is_other, lfirst(cell))));
		}
	*filters = list_concat(*filters, common);
	return true;
}

/* A member that lacks such a column has zero or an empty string in its place. */
static bool
may_be_blank(const Var *column)
{
	Encoding encoding = encoding_of_column(column->vartype, column->vartypmod);

	return encoding_kind(encoding) != VALUE_BYTES || encoding.form == FORM_TEXT ||
		   encoding.form == FORM_PADDED;
}

static bool
lack_only_blanks(List *members, List *columns)
{
	ListCell *column;
	ListCell *cell;

	foreach(column, columns)
		foreach(cell, may_be_blank(lfirst(column)) ? NIL : members)
			if (member_attribute(lfirst(cell), lfirst_node(Var, column)->varattno) == NO_ATTRIBUTE)
				return false;
	return true;
}

Members *
members_read(PlanState *state, bool is_eager)
{
	List *branches = branches_of(state, is_eager);
	Members *members = palloc0(sizeof(Members));
	Sharing sharing = {NIL};
	List *kinds = NIL;
	ListCell *cell;

	/* Such a subquery is written to fence in what may fail, and so is best run as it is. */
	if (list_length(branches) == 1 && ((Branch *) linitial(branches))->computes_twice)
		return NULL;
	foreach(cell, branches)
	{
		Branch *branch = lfirst(cell);

		sharing.member = palloc(sizeof(Member));
		*sharing.member = (Member){branch->scan, .places = branch->places};
		members->all = lappend(members->all, sharing.member);
		if (list_length(branches) > 1)
			share_branch(&sharing, branch, linitial(branches));
		if ((sharing.member->kind = kind_of(&kinds, branch)) == MOST_KINDS)
			return NULL;
	}
	if (kinds == NIL || !lack_only_blanks(members->all, sharing.columns))
		return NULL;
	foreach(cell, state->plan->targetlist)
	{
		TargetEntry *output = flatCopyTargetEntry(lfirst(cell));

		if ((output->expr = merge_output(kinds, output)) == NULL)
			return NULL;
		members->outputs = lappend(members->outputs, output);
	}
	return merge_filters(kinds, &members->filters) ? members : NULL;
}
