/*
 * The approximate search of a right batch: rounds of hash tables, until a sample shows the recall.
 */
#ifndef GPUJOIN_SIMILAR_LSH_H
#define GPUJOIN_SIMILAR_LSH_H

#include "service/similar_job.h"

/* Returns false if the batch is better compared exhaustively, which it may find out on the way. */
extern bool similar_search(SimilarJob *job);

#endif
