#include "postgres.h"

#include "compile/members.h"

#include "access/tableam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compile/expression.h"
#include "compile/guard.h"
#include "compile/raising.h"
#include "executor/execPartition.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* Each kind adds a branch to every output that differs. */
#define MOST_KINDS 16

/* What a plan computes from one of its tables. */
typedef struct Branch
{
	ScanState *scan;
	List *outputs;
	List *filters;
	bool computes_twice;
} Branch;

typedef struct Sharing
{
	List *columns; /* a Var for each shared attribute in use */
	const Member *first;
	Member *member;
} Sharing;

static Node *
in_terms_of(Node *node, void *outputs)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, in_terms_of, outputs);
	return list_nth(outputs, ((Var *) node)->varattno - 1);
}

static bool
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

/* Pruning names members by their place in the Append. */
static List *
branches_of_append(const AppendState *append, bool is_eager)
{
	bool prunes = append->as_prune_state != NULL && append->as_prune_state->do_exec_prune;
	List *branches = NIL;

	for (int at = 0; at < append->as_nplans; at++)
	{
		List *own = branches_of(append->appendplans[at], is_eager);

		if (own == NIL || (prunes && list_length(own) > 1))
			return NIL;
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

AttrNumber
member_attribute(const Member *member, AttrNumber shared)
{
	ListCell *theirs;
	ListCell *own;

	if (shared <= 0 || (member->is_first && shared <= MaxHeapAttributeNumber))
		return shared;
	forboth(theirs, member->shared, own, member->own)
		if (lfirst_int(theirs) == shared)
			return (AttrNumber) lfirst_int(own);
	return NO_ATTRIBUTE;
}

/* Makes the shared column hold the member's own, if it can. */
static bool
share(Member *member, const Var *own, const Var *shared)
{
	AttrNumber held = member_attribute(member, shared->varattno);

	if (held != NO_ATTRIBUTE || own->vartype != shared->vartype ||
		own->vartypmod != shared->vartypmod || own->varcollid != shared->varcollid)
		return held == own->varattno;
	member->shared = lappend_int(member->shared, shared->varattno);
	member->own = lappend_int(member->own, own->varattno);
	return true;
}

static const char *
name_of(const Member *member, AttrNumber attribute)
{
	return attribute > MaxHeapAttributeNumber
			   ? ""
			   : NameStr(TupleDescAttr(member_table(member)->rd_att, attribute - 1)->attname);
}

/* Prefers a column that holds it already, then one of its name, as a partition has, then any. */
static Var *
shared_column(Sharing *sharing, Var *own)
{
	Member *member = sharing->member;
	Var *column;
	ListCell *cell;

	foreach(cell, sharing->columns)
		if (member_attribute(member, lfirst_node(Var, cell)->varattno) == own->varattno)
			return lfirst(cell);
	foreach(cell, member->is_first ? NIL : sharing->columns)
		if (strcmp(name_of(sharing->first, lfirst_node(Var, cell)->varattno),
				   name_of(member, own->varattno)) == 0 &&
			share(member, own, lfirst(cell)))
			return lfirst(cell);
	foreach(cell, member->is_first ? NIL : sharing->columns)
		if (share(member, own, lfirst(cell)))
			return lfirst(cell);
	column = copyObject(own);
	if (!member->is_first)
		column->varattno =
			(AttrNumber) (MaxHeapAttributeNumber + 1 + list_length(sharing->columns));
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

/* Each stays a filter of its own, since a later one may rely on it, and AND goes on after a NULL.
 */
static List *
merge_filters(List *kinds)
{
	List *common = ((Branch *) linitial(kinds))->filters;
	List *filters = NIL;
	bool differ = false;
	ListCell *kind;
	ListCell *cell;

	foreach(kind, kinds)
		differ |= !equal(((Branch *) lfirst(kind))->filters, common);
	if (!differ)
		return common;
	foreach(kind, kinds)
		foreach(cell, ((Branch *) lfirst(kind))->filters)
			filters = lappend(
				filters, make_orclause(list_make2(
							 make_notclause(is_kind(foreach_current_index(kind))), lfirst(cell))));
	return filters;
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
		*sharing.member = (Member){branch->scan, .is_first = members->all == NIL};
		members->all = lappend(members->all, sharing.member);
		sharing.first = linitial(members->all);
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
	members->filters = merge_filters(kinds);
	return list_length(kinds) > 1 && contain_subplans((Node *) members->filters) ? NULL : members;
}
