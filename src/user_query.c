#include "postgres.h"

#include "user_query.h"

#include "access/xact.h"

SPIPlanPtr
user_query_prepare(const char *argument, const char *query, int cursor_options)
{
	SPIPlanPtr plan = SPI_prepare_cursor(query, 0, NULL, cursor_options);

	if (plan == NULL || !SPI_is_cursor_plan(plan))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be one query that returns rows", argument));
	return plan;
}

bool
user_queries_begin(void)
{
	bool was_read_only = XactReadOnly;

	SPI_connect();
	/* SPI's own flag would still let a function in the query write. */
	XactReadOnly = true;
	return was_read_only;
}

void
user_queries_end(bool was_read_only)
{
	XactReadOnly = was_read_only;
	SPI_finish();
}
