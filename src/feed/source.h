/*
 * Feeds a pipeline from its leaf: heap tables, or the rows of any other plan node.
 */
#ifndef GPUJOIN_SOURCE_H
#define GPUJOIN_SOURCE_H

#include "compile/task.h"
#include "feed/table.h"

typedef struct Source Source;

/* Its memory is a child of the current context. */
extern Source *source_begin(const TaskPipeline *pipeline, Connection *connection, uint64 task,
							Pace pace, FeedTotals *totals);
/* Adds a bounded amount to the pipeline's input, and returns whether there may be more. */
extern bool source_feed(Source *source);
extern void source_end(Source *source);

#endif
