/*
 * Bytes that do not fit on the device: in host memory up to gpujoin.spill_memory, and past it in a
 * temporary file that the backend owns.
 */
#ifndef GPUJOIN_TAPE_H
#define GPUJOIN_TAPE_H

#include "service/memory.h"
#include "service/peer.h"

/* What all the tapes of a task share. It passes to the next scan with the kept inner sides. */
typedef struct SpillSpace
{
	Budget *budget;
	Peer *peer;
	uint64_t memory_limit;
	uint64_t memory_used;
	uint64_t memory_peak;
	int file;
	uint64_t file_size;
	uint64_t *free_offsets; /* of blocks in the file */
	uint32_t free_count;
	bool file_failed;
	bool pools_rows; /* of several devices, however few: so a tape's first block is not counted */

	/* What rows pass through on their way to a tape. */
	SharedBuffer *outgoing;
	char *scratch;
	uint64_t scratch_size;
} SpillSpace;

typedef struct TapeBlock
{
	char *memory; /* NULL if it is in the file */
	uint64_t offset;
	bool is_uncounted;
} TapeBlock;

typedef struct Tape
{
	SpillSpace *space;
	TapeBlock *blocks;
	uint32_t block_count;
	uint64_t size;
} Tape;

extern SpillSpace *spill_space_create(void);
extern void spill_space_free(SpillSpace *space);
/* Returns false, having failed the task, if a read or a write has gone wrong. */
extern bool spill_space_is_sound(SpillSpace *space);

extern bool tape_append(Tape *tape, const char *data, uint64_t size);
/* Any thread may read. The data means nothing unless the space is still sound. */
extern void tape_read(const Tape *tape, uint64_t offset, void *data, uint64_t size);
/* Takes another tape's blocks, and returns the offset at which its bytes now start. */
extern uint64_t tape_absorb(Tape *tape, Tape *other);
extern void tape_free(Tape *tape);

#endif
