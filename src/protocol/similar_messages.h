/*
 * The messages of a similarity join.
 *
 * One REQUEST_SIMILAR joins a batch of the left input with all of the right. The service asks with
 * REPLY_HUNGRY for the pieces of that batch, and then of each right batch in turn. It reports with
 * REPLY_PROGRESS, and hands over the lists of the left rows with REPLY_ROWS. The backend answers
 * each of these with REQUEST_RUN, until REPLY_DONE brings the last SimilarProgress.
 */
#ifndef GPUJOIN_SIMILAR_MESSAGES_H
#define GPUJOIN_SIMILAR_MESSAGES_H

#include "similar_launch.h"

#define MOST_NEIGHBOURS 1000
#define MOST_DIMENSIONS 16000
#define MOST_SET_SIZE 100000
/* A counter's cell has room for the codes of twice as many. */
#define MOST_SIMILAR_ROWS 250000000
#define LEAST_ROUND_TABLES 8
/* It holds the largest value. */
#define SIMILAR_BUFFER_SIZE (4 << 20)

typedef enum SimilarMethod
{
	SIMILAR_AUTO,
	SIMILAR_EXACT,
	SIMILAR_LSH
} SimilarMethod;

typedef struct SimilarSpec
{
	SimilarKind kind;
	SimilarMethod method;
	uint32_t dimensions; /* with the padding */
	uint32_t k;
	float min_similarity;
	double recall;
	uint64_t seed;
	uint64_t memory; /* for all that grows with the batches */
	uint32_t right_rows;
	bool is_self_join;
	bool is_one_batch; /* the left batch is the whole right input too, and is sent once */
} SimilarSpec;

/* Its SimilarRows follow, and then its words. */
typedef struct SimilarPiece
{
	uint32_t batch_first;
	uint32_t batch_rows;
	uint32_t batch_words;
	uint32_t rows;
	uint64_t words;
} SimilarPiece;

typedef enum SimilarPhase
{
	SIMILAR_LOADING,
	SIMILAR_SAMPLING,
	SIMILAR_BUILDING,
	SIMILAR_SEARCHING,
	SIMILAR_COMPARING
} SimilarPhase;

typedef struct SimilarProgress
{
	SimilarPhase phase;
	SimilarMethod method; /* auto until it is chosen */
	uint32_t rows_done;	  /* in this phase */
	uint32_t rows_total;
	uint32_t tables;
	double recall; /* on the sample; negative if unknown */
	bool fell_short;
} SimilarProgress;

/* A round scores too few candidates to fill a very long list. */
static inline bool
similar_may_hash(const SimilarSpec *spec)
{
	return spec->method == SIMILAR_AUTO ? spec->recall < 1 && spec->k <= MOST_CANDIDATES / 4
										: spec->method == SIMILAR_LSH;
}

/* The device memory of a left row, besides its SimilarRow and its words. */
static inline uint64_t
similar_left_overhead(const SimilarSpec *spec)
{
	return spec->k * sizeof(Neighbour);
}

/* The same of a right row, with the fewest tables. Sorting the hashes takes less, and earlier. */
static inline uint64_t
similar_right_overhead(const SimilarSpec *spec)
{
	return similar_may_hash(spec)
			   ? LEAST_ROUND_TABLES * sizeof(uint32_t) * RESERVOIR_SLOTS / ROWS_A_RESERVOIR
			   : 0;
}

/* Left over by the batches, since a table has a whole number of reservoirs. */
#define SIMILAR_SPARE_MEMORY (LEAST_ROUND_TABLES * sizeof(uint32_t) * RESERVOIR_SLOTS)

#endif
