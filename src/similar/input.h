/*
 * The inputs of a similarity join: the rows of its queries that can match, in order of id.
 */
#ifndef GPUJOIN_SIMILAR_INPUT_H
#define GPUJOIN_SIMILAR_INPUT_H

#include "activity.h"
#include "protocol/similar_messages.h"
#include "similar/sorter.h"

typedef struct SimilarInput
{
	uint32 rows;
	int64 *ids;
	uint64 *starts; /* the words before each row, and before the end */
	Sorter *sorter;
} SimilarInput;

typedef struct SimilarInputs
{
	SimilarInput *left;
	SimilarInput *right; /* the same one, in a self-join */
	SimilarKind kind;
	uint32 dimensions; /* with the padding */
} SimilarInputs;

/* `right_query` may be NULL. */
extern SimilarInputs inputs_read(const char *left_query, const char *right_query,
								 Activity *activity);
extern void inputs_close(const SimilarInputs *inputs);
/* Quickest when rows are asked for in order. */
extern void input_copy_words(SimilarInput *input, uint32 row, void *to);

#endif
