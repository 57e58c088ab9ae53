/*
 * The data and the arguments of the similarity join's kernels. A warp takes each item.
 */
#ifndef GPUJOIN_SIMILAR_LAUNCH_H
#define GPUJOIN_SIMILAR_LAUNCH_H

#include "portable.h"

typedef enum SimilarKind
{
	SIMILAR_SETS,	   /* ascending elements of a word each */
	SIMILAR_WIDE_SETS, /* of two words each */
	SIMILAR_VECTORS	   /* floats, of length 1, with zeros up to a multiple of VECTOR_STEP */
} SimilarKind;

#define VECTOR_STEP 8
/* Vectors that are multiplied with another at once. */
#define VECTOR_GROUP 8
#define ROWS_AN_ITEM 32

#define RESERVOIR_SLOTS 32
#define ROWS_A_RESERVOIR 8
#define MOST_ROUND_TABLES 32
#define MOST_PROBES 4
#define COUNTER_CELLS 32
#define MOST_CANDIDATES (RESERVOIR_SLOTS * COUNTER_CELLS)
#define MINHASH_BINS 64
#define PLANES 256
/* The right rows for each query by which the cost of comparing sets is estimated. */
#define WEIGHED_ROWS 32

typedef struct SimilarRow
{
	uint64_t marks[2]; /* of a set: a bit for the hash of each element */
	uint64_t hash;	   /* of the whole value */
	uint32_t start;	   /* in words; the backend sets only this and the size */
	uint32_t size;	   /* in elements */
} SimilarRow;

/* A batch of one input. Rows are in order of id, so their numbers do not depend on arrival. */
typedef struct SimilarSide
{
	SimilarRow *rows;
	uint32_t *words;
	uint32_t count;
	uint32_t first; /* the number of its first row in the whole input */
} SimilarSide;

/* A row's hashes for one round, from which each table of the round takes a few as its key. */
typedef union Sketch
{
	uint16_t minhashes[MINHASH_BINS][2]; /* the least, and the runner-up */
	uint8_t projections[PLANES];		 /* a sign bit, under seven of magnitude */
} Sketch;

/* A similarity and a right row, as a number that is greater for the better match. 0 is none. */
typedef uint64_t Neighbour;

typedef struct Hits
{
	uint32_t found;
	uint32_t wanted;
} Hits;

/* Of the left rows in a round. */
typedef struct RoundCounts
{
	uint32_t improved;
	uint32_t matched;
} RoundCounts;

typedef enum SimilarKernel
{
	SIMILAR_DESCRIBE,		 /* for each ROWS_AN_ITEM queries */
	SIMILAR_COMPARE_SETS,	 /* for each query */
	SIMILAR_COMPARE_VECTORS, /* for each VECTOR_GROUP queries */
	SIMILAR_LIST_HASHES,	 /* for each ROWS_AN_ITEM right rows */
	SIMILAR_FIND_TWINS,		 /* for each query */
	SIMILAR_FIND_CENTRE,	 /* for each ROWS_AN_ITEM dimensions */
	SIMILAR_DRAW_PLANES,	 /* for each plane */
	SIMILAR_MINHASH,		 /* for each ROWS_AN_ITEM queries */
	SIMILAR_PROJECT,		 /* for each VECTOR_GROUP queries */
	SIMILAR_INSERT,			 /* for each query */
	SIMILAR_SEARCH,			 /* for each query */
	SIMILAR_JUDGE,			 /* for each query */
	SIMILAR_WEIGH,			 /* for each query */
	SIMILAR_KERNELS
} SimilarKernel;

/* Some rows of a side: one of each `stride`, from the `first` such. */
typedef struct Queries
{
	SimilarSide side;
	uint32_t first;
	uint32_t count;
	uint32_t stride;
	Neighbour *lists; /* the k best for each `stride` rows of the side, best first */
} Queries;

typedef struct LshRound
{
	uint64_t seed;
	uint32_t *slots; /* for each table, for each reservoir */
	Sketch *sketches;
	float *planes;
	float *plane_offsets;
	float *centre;
	RoundCounts *counts;
	uint32_t reservoirs; /* of a table */
	uint32_t code_bits;	 /* that number the right rows of one slot */
	uint32_t first_table;
	uint32_t tables;
	uint32_t probes;
	uint32_t candidates; /* how many are scored for each query */
	uint8_t key_lengths[MOST_ROUND_TABLES];
} LshRound;

typedef struct SimilarLaunch
{
	SimilarKernel kernel;
	uint32_t first;
	uint32_t end;
	SimilarKind kind;
	uint32_t dimensions;
	uint32_t k;
	Neighbour least; /* a match must be above it */
	bool is_self_join;
	uint64_t seed;
	Queries queries;
	SimilarSide right;
	uint32_t stripe_first; /* the right rows to compare */
	uint32_t stripe_end;
	uint64_t *hashes; /* the right rows', ascending */
	uint32_t *hashed_rows;
	LshRound round;
	const Neighbour *truth; /* for each query */
	Hits *hits;
	uint64_t *elements_read;
} SimilarLaunch;

INLINE Neighbour
neighbour_of(float similarity, uint32_t row)
{
	uint32_t bits;

	memcpy(&bits, &similarity, sizeof(bits));
	return (Neighbour) (bits >> 31 ? ~bits : bits | 0x80000000) << 32 | (uint32_t) ~row;
}

INLINE float
neighbour_similarity(Neighbour neighbour)
{
	uint32_t bits = (uint32_t) (neighbour >> 32);
	float similarity;

	bits = bits >> 31 ? bits & 0x7fffffff : ~bits;
	memcpy(&similarity, &bits, sizeof(bits));
	return similarity;
}

INLINE uint32_t
neighbour_row(Neighbour neighbour)
{
	return ~(uint32_t) neighbour;
}

#endif
