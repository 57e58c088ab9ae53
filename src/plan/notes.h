/*
 * What the hooks know about a relation or a query level. Notes last as long as their subject, which
 * covers subqueries, partitionwise joins and the genetic optimizer.
 */
#ifndef GPUJOIN_NOTES_H
#define GPUJOIN_NOTES_H

#include "plan/recipe.h"

typedef struct Notes
{
	const void *subject;
	bool examined;
	const char *obstacle; /* why it stays with PostgreSQL */

	/* A query level. */
	bool may_stop_early;

	/* A relation. */
	List *candidates; /* ways to join it that have yet to be weighed */
	Recipe *best;	  /* as a join on the device */
	Recipe *input;	  /* as a side of a larger one */

	/* On a subquery's relation. */
	bool groups_examined;
	bool has_lower_groups;
} Notes;

extern Notes *notes_on(const void *subject);

#endif
