/*
 * Expressions that PostgreSQL evaluates for a GpuJoin, possibly sooner than the chain would.
 */
#ifndef GPUJOIN_HOST_EXPRESSION_H
#define GPUJOIN_HOST_EXPRESSION_H

#include "nodes/execnodes.h"

typedef struct Host
{
	PlanState *node;
	ExprContext *context;
	List *prepared; /* lasts for the query, since each SubPlan's state joins the node */
	List *shielded;
	List *subqueries; /* results that serve every scan */
} Host;

extern ExprState *host_prepare(Host *host, Expr *expression);
/*
 * For use in subtransactions alone. An SQL function that was first called outside one would go on
 * with a query that the rollback has freed.
 */
extern ExprState *host_prepare_shielded(Host *host, Expr *expression);

/*
 * Whether an error from the expression can be caught without a subtransaction. That holds
 * when only the server's own C functions run, on its own types: they take no lock and start no
 * query. With a context, a parameter whose subquery has yet to run rules it out.
 */
extern bool host_can_catch(Node *expression, const ExprContext *context);
/* Whether it can be caught with one. A subquery's plan could not be run again, or ended. */
extern bool host_can_shield(Node *expression, const ExprContext *context);
/* The parameters in it whose subqueries have yet to run. */
extern List *host_unknown_parameters(Node *expression, const ExprContext *context);
extern bool host_knows_any(const List *parameters, const ExprContext *context);

/* Calls `work`, and returns the error that its arguments raised, or NULL. Others pass, as a cancel.
 */
extern ErrorData *host_catch(void (*work)(void *argument), void *argument);

#endif
