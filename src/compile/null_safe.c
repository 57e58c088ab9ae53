#include "postgres.h"

#include "compile/null_safe.h"

#include "catalog/pg_type.h"
#include "compile/raising.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

OpExpr *
null_safe_key(Expr *condition, ReadsSide reads_side, void *join)
{
	const DistinctExpr *test;
	Node *outer;
	Node *inner;
	Oid equality;

	if (!is_notclause(condition) || !IsA(get_notclausearg(condition), DistinctExpr))
		return NULL;
	test = (DistinctExpr *) get_notclausearg(condition);
	outer = linitial(test->args);
	inner = lsecond(test->args);
	equality = test->opno;
	if (reads_side(outer, true, join))
	{
		outer = lsecond(test->args);
		inner = linitial(test->args);
		equality = get_commutator(equality);
	}
	/* A key is computed for every row, where the condition might have been for none. */
	if (!reads_side(outer, false, join) || !reads_side(inner, true, join) ||
		!OidIsValid(equality) || !op_hashjoinable(equality, exprType(outer)) ||
		expression_may_raise((Node *) test->args, NIL))
		return NULL;
	return (OpExpr *) make_opclause(equality, BOOLOID, false, (Expr *) outer, (Expr *) inner,
									InvalidOid, test->inputcollid);
}
