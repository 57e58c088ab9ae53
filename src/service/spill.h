/*
 * Rows on a tape, in buckets by a hash of their keys.
 *
 * Each write adds a run: its rows sorted by bucket, column by column. Neighbouring buckets can so
 * be read as one, and how many go together is decided when their sizes are known.
 */
#ifndef GPUJOIN_SPILL_H
#define GPUJOIN_SPILL_H

#include "service/tape.h"

#define SPILL_BUCKETS 256

typedef struct Amount
{
	uint64_t rows;
	uint64_t heap; /* the bytes of their strings */
} Amount;

typedef struct SpillKeys
{
	uint16_t count;	  /* the first columns; with none, all rows share the first bucket */
	uint8_t level;	  /* each has another hash */
	bool nulls_equal; /* otherwise a row with a NULL key may go anywhere */
	TreeKeys tree;	  /* of an inner side */
} SpillKeys;

typedef struct Bounds
{
	int64_t min;
	int64_t max;
	bool has_nulls;
} Bounds;

/* Offsets count from the start of the run. A string is stored as its offset in the run's heap. */
typedef struct RunColumn
{
	uint64_t values;
	uint64_t nulls;
	int64_t base;
	uint8_t width;
	bool has_nulls;
} RunColumn;

typedef struct SpillRun
{
	uint64_t offset;
	uint64_t heap_ends; /* for each row, where its strings end */
	uint64_t heap;
	uint32_t starts[SPILL_BUCKETS + 1];
	RunColumn columns[];
} SpillRun;

typedef struct Spill
{
	Tape tape;
	uint32_t other_holders;
	SpillKeys keys;
	uint16_t column_count;
	bool has_strings;
	uint8_t *kinds;
	Bounds *bounds;
	SpillRun **runs;
	uint32_t run_count;
	Amount total;
	Amount buckets[SPILL_BUCKETS];
	uint64_t largest_row_heap;
} Spill;

/* The width at which a spill takes and returns a value. */
static inline uint8_t
full_width(int kind)
{
	return kind == VALUE_DECIMAL ? sizeof(Value) : sizeof(uint64_t);
}

static inline Amount
amount_sum(Amount a, Amount b)
{
	return (Amount){a.rows + b.rows, a.heap + b.heap};
}

static inline Amount
amount_difference(Amount a, Amount b)
{
	return (Amount){a.rows - b.rows, a.heap - b.heap};
}

static inline uint64_t
amount_size(Amount amount, uint64_t row_size)
{
	return amount.rows * row_size + amount.heap;
}

extern Spill *spill_create(SpillSpace *space, const Output *columns, uint16_t column_count,
						   SpillKeys keys);
/* An empty spill with the same columns. */
extern Spill *spill_create_like(const Spill *spill, SpillKeys keys);
/* The spill then lasts until it has been freed once more. */
extern Spill *spill_retain(Spill *spill);
extern void spill_free(Spill *spill);
/* Takes the rows of a spill with the same columns and keys, and frees that. */
extern void spill_absorb(Spill *spill, Spill *other);

/* Adds a chunk with a shared heap, which is in host memory. */
extern bool spill_write(Spill *spill, ChunkHead *chunk);

/* The bytes of a row as it is read back, without its strings. */
extern uint64_t spill_row_size(const Spill *spill);
/* The end of the most buckets from `first` on that fit the room; `first` if that one does not. */
extern uint32_t spill_fitting_buckets(const Spill *spill, uint32_t first, uint32_t most,
									  uint64_t row_size, uint64_t room);

#endif
