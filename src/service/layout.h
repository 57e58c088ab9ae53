/*
 * Makes a pipeline's columns of those that were fed, for a source whose tables differ.
 */
#ifndef GPUJOIN_LAYOUT_H
#define GPUJOIN_LAYOUT_H

#include "service/arguments.h"
#include "service/chunk.h"

typedef struct Layout
{
	ColumnOrigin *origins; /* NULL if chunks have just the pipeline's columns */
	uint32_t count;
} Layout;

/* Whether it reads only columns that such chunks have. */
extern bool layout_fits(const Layout *layout, uint32_t fed_count);
/* Returns false if there is no room. There are arguments for each device. */
extern bool layout_apply(const Layout *layout, Arguments *arguments, Input *input);

#endif
