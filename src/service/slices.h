/*
 * Some of a spill's rows, and reading them back.
 */
#ifndef GPUJOIN_SLICES_H
#define GPUJOIN_SLICES_H

#include "service/spill.h"

/* Consecutive rows of one run. */
typedef struct Slice
{
	const SpillRun *run;
	Amount start;
	Amount amount;
} Slice;

typedef struct Slices
{
	const Spill *spill;
	Slice *items;
	uint32_t count;
	Amount total;
} Slices;

extern Slices slices_of_buckets(const Spill *spill, uint32_t first, uint32_t end);
extern Slices slices_of_spill(const Spill *spill);
extern Slices slices_copy(const Slices *slices);
/* Removes and returns as many rows as fit the room, or one if none does. */
extern Slices slices_take(Slices *slices, uint64_t row_size, uint64_t room);
extern void slices_free(Slices *slices);

/*
 * Removes a chunk's worth of rows, and returns them in the buffer as a chunk with
 * a shared heap. Returns NULL on failure.
 */
extern ChunkHead *slices_read(Slices *slices, SharedBuffer **buffer);
/* Writes a bucket's rows to a new spill of the next level. Returns NULL on failure. */
extern Spill *slices_split_bucket(const Spill *spill, uint32_t bucket);

#endif
