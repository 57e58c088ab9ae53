#include "postgres.h"

#include "plan/distinct_arms.h"

#include "miscadmin.h"
#include "parser/parsetree.h"
#include "plan/harmless.h"

typedef bool (*ArmVisitor)(const QueryLevel *level, const SetOperationStmt *operation,
						   RangeTblEntry *arm);

static bool
is_plain(const Query *arm)
{
	return arm->rtable != NIL && !arm->hasAggs && arm->groupClause == NIL &&
		   arm->havingQual == NULL && arm->distinctClause == NIL && arm->setOperations == NULL;
}

static bool
visit_arms(const QueryLevel *level, const SetOperationStmt *operation, ArmVisitor visit)
{
	Node *sides[] = {operation->larg, operation->rarg};
	bool found = false;

	check_stack_depth();
	for (size_t side = 0; side < lengthof(sides); side++)
		if (IsA(sides[side], SetOperationStmt))
			found |= visit_arms(level, (SetOperationStmt *) sides[side], visit);
		else if (!operation->all)
		{
			RangeTblEntry *arm =
				rt_fetch(castNode(RangeTblRef, sides[side])->rtindex, level->query->rtable);

			found |= is_plain(arm->subquery) && (visit == NULL || visit(level, operation, arm));
		}
	return found;
}

/* Under a WITH RECURSIVE, the operation may be the recursion itself. */
static bool
visit_level(const QueryLevel *level, void *visit)
{
	return level->query->setOperations != NULL &&
		   (level->outer == NULL || !level->outer->query->hasRecursive) &&
		   visit_arms(level, castNode(SetOperationStmt, level->query->setOperations),
					  *(ArmVisitor *) visit);
}

bool
has_plain_arm(Query *statement)
{
	return visit_levels(statement, visit_level, &(ArmVisitor){NULL});
}

/* It is harmless only if equal values are identical, so it drops no row that could be told apart.
 */
static bool
add_distinct(const QueryLevel *level, const SetOperationStmt *operation, RangeTblEntry *arm)
{
	Query *query = copyObject(arm->subquery);
	ListCell *output;
	ListCell *clause;

	if (!outputs_have_types(query, operation->colTypes))
		return false;
	query->distinctClause = copyObject(operation->groupClauses);
	forboth(output, query->targetList, clause, query->distinctClause)
		lfirst_node(SortGroupClause, clause)->tleSortGroupRef =
			lfirst_node(TargetEntry, output)->ressortgroupref = foreach_current_index(output) + 1;
	if (query->distinctClause == NIL || !level_is_harmless(&(QueryLevel){query, level}))
		return false;
	arm->subquery = query;
	return true;
}

bool
make_arms_distinct(Query *statement)
{
	return visit_levels(statement, visit_level, &(ArmVisitor){add_distinct});
}
