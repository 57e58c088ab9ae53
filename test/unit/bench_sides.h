/*
 * Generates the two sides of a join on the device, and knows the join's answer.
 *
 * A row is its key's columns, then a 32-bit payload. A key is a one-to-one scramble of an id. One
 * side has each id once. The other refers to those ids, so each of its rows has at most one match.
 */
#ifndef GPUJOIN_UNIT_BENCH_SIDES_H
#define GPUJOIN_UNIT_BENCH_SIDES_H

#include "service/chunk.h"

/* Twice as many ids, half of which match nothing, must fit in a 32-bit key. */
#define MOST_SIDE_ROWS INT32_MAX
#define PAYLOAD_WIDTH sizeof(int32_t)
#define DUPLICATES_A_KEY 10000

/* These are also the numbers of the pipelines that read the sides. */
enum
{
	BUILD_SIDE,
	PROBE_SIDE,
	SIDES
};

typedef struct KeyShape
{
	uint8_t kind;
	uint8_t columns;
	uint8_t size; /* of a value in bytes; a string has at least 16, in whole words */
} KeyShape;

typedef enum Skew
{
	SKEW_NONE,
	SKEW_ZIPF,
	SKEW_HALF, /* one key has half of the rows */
	SKEW_DUPLICATES
} Skew;

typedef struct JoinShape
{
	uint64_t rows; /* of each side */
	KeyShape key;
	uint32_t match_percent;
	Skew skew;
	int referring_side; /* the one with the skew and the rows that match nothing */
} JoinShape;

typedef struct Answer
{
	uint64_t rows;
	uint64_t sums[SIDES];
} Answer;

typedef struct Sides
{
	Input inputs[SIDES];
	uint64_t bytes[SIDES];
	Answer answer;
} Sides;

/* Returns false if the device has no room. Free the sides either way. */
extern bool sides_generate(Sides *sides, const JoinShape *shape);
extern void sides_free(Sides *sides);
/* Gives a side to a task as the cache gives resident rows. */
extern void sides_feed(Sides *sides, int side, uint64_t task);

#endif
