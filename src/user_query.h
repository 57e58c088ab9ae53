/*
 * Queries that a user passes to a function as text. They run through SPI, with the caller's rights.
 */
#ifndef GPUJOIN_USER_QUERY_H
#define GPUJOIN_USER_QUERY_H

#include "executor/spi.h"

/* `argument` names it in errors. It must be one query that returns rows. */
extern SPIPlanPtr user_query_prepare(const char *argument, const char *query, int cursor_options);
/* Connects to SPI, and makes any write an error. Returns what user_queries_end() restores. */
extern bool user_queries_begin(void);
/* After an error, the abort does the same. */
extern void user_queries_end(bool was_read_only);

#endif
