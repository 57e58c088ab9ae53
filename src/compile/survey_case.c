#include "compat.h"

#include "compile/survey_case.h"

#include "compile/encoding.h"
#include "compile/samples.h"
#include "letter_case.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

/* With fewer, asking the host gains little over leaving it the work. */
#define DECIDED_TO_A_VERDICT 3

static bool
case_change_is_decided(const struct varlena *text, int flags, bool is_copied)
{
	Bytes *bytes = palloc(bytes_words(VARSIZE_ANY_EXHDR(text)) * sizeof(uint64));
	uint64 copy[SHORT_STRING_WORDS];
	bool decided;

	write_bytes(bytes, VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text));
	decided =
		case_is_known(bytes, flags) && (!is_copied || text_in_case(bytes, flags, copy) != NULL);
	pfree(bytes);
	return decided;
}

typedef struct CaseSurvey
{
	PlannerInfo *root;
	int flags;
	bool is_copied;
} CaseSurvey;

static bool
column_defeats_case_change(const Var *column, CaseSurvey survey)
{
	List *samples = variable_samples(survey.root, column);
	int margin = 0;
	ListCell *cell;

	foreach(cell, samples)
		margin += case_change_is_decided(lfirst(cell), survey.flags, survey.is_copied)
					  ? 1
					  : -DECIDED_TO_A_VERDICT;
	list_free_deep(samples);
	return margin < 0;
}

static bool
is_made_of_text(Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_CaseWhen:
			return true;
		case T_Var:
		case T_PlaceHolderVar:
		case T_RelabelType:
		case T_FuncExpr:
		case T_NullIfExpr:
		case T_CoalesceExpr:
		case T_CaseExpr:
			return OidIsValid(exprCollation(node)) && get_typlen(exprType(node)) == -1;
		default:
			return false;
	}
}

/* What is computed from a text has its alphabet, but a function may shorten it. */
static bool
defeats_case_change(Node *node, void *context)
{
	CaseSurvey survey = *(CaseSurvey *) context;
	List *definitions;

	if (node == NULL || (!survey.is_copied && (survey.flags & TEXT_ASCII_ONLY) == 0) ||
		!is_made_of_text(node))
		return false;
	survey.is_copied &= !IsA(node, FuncExpr);
	if (!IsA(node, Var))
		return expression_tree_walker(node, defeats_case_change, &survey);
	definitions = column_definitions(&survey.root, (Var *) node);
	return definitions != NIL ? defeats_case_change((Node *) definitions, &survey)
							  : column_defeats_case_change((Var *) node, survey);
}

bool
survey_case_change(PlannerInfo *root, Expr *text, int flags, bool is_copied)
{
	return !defeats_case_change((Node *) text, &(CaseSurvey){root, flags, is_copied});
}
