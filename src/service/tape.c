#include "service/tape.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/channel.h"
#include "service/support.h"
#include "service/thread_pool.h"

/* A huge page, which is far cheaper to fault in than the small pages that it replaces. */
#define BLOCK_SIZE ((uint64_t) 2 << 20)
#define BYTES_A_PART ((uint64_t) 512 << 10)

typedef struct Writing
{
	const Tape *tape;
	const char *data;
	uint64_t offset;
	uint64_t size;
} Writing;

SpillSpace *
spill_space_create(void)
{
	SpillSpace *space = host_allocate(1, sizeof(SpillSpace));

	space->file = NO_DESCRIPTOR;
	return space;
}

void
spill_space_free(SpillSpace *space)
{
	if (space == NULL)
		return;
	if (space->file != NO_DESCRIPTOR)
		close(space->file);
	buffer_release(space->outgoing);
	free(space->scratch);
	free(space->free_offsets);
	free(space);
}

bool
spill_space_is_sound(SpillSpace *space)
{
	return !space->file_failed || budget_fail(space->budget, FAILURE_TEMPORARY_FILE);
}

static char *
map_block(void)
{
	char *mapped =
		mmap(NULL, 2 * BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t before = -(uintptr_t) mapped % BLOCK_SIZE;

	if (mapped == MAP_FAILED)
		return NULL;
	if (before > 0)
		munmap(mapped, before);
	munmap(mapped + before + BLOCK_SIZE, BLOCK_SIZE - before);
	madvise(mapped + before, BLOCK_SIZE, MADV_HUGEPAGE);
	return mapped + before;
}

static TapeBlock
take_block(SpillSpace *space, bool is_first)
{
	TapeBlock block = {0};

	if (is_first && space->pools_rows && (block.memory = malloc(BLOCK_SIZE)) != NULL)
	{
		block.is_uncounted = true;
		return block;
	}
	if (space->memory_used + BLOCK_SIZE <= space->memory_limit &&
		(block.memory = map_block()) != NULL)
	{
		space->memory_used += BLOCK_SIZE;
		space->memory_peak = GREATER(space->memory_peak, space->memory_used);
	}
	else if (space->free_count > 0)
		block.offset = space->free_offsets[--space->free_count];
	else
	{
		block.offset = space->file_size;
		space->file_size += BLOCK_SIZE;
	}
	return block;
}

/* Only the backend enlarges the file, so that PostgreSQL accounts for it. */
static bool
request_file(SpillSpace *space)
{
	Peer *peer = space->peer;

	if (!peer->exchange(peer, (Reply){.kind = REPLY_FILE, .value = space->file_size}) ||
		peer->file == NO_DESCRIPTOR)
		return budget_fail(space->budget, FAILURE_PROTOCOL);
	if (space->file != NO_DESCRIPTOR)
		close(space->file);
	space->file = peer->file;
	peer->file = NO_DESCRIPTOR;
	return true;
}

static void
transfer(const Tape *tape, uint64_t offset, char *data, uint64_t size, bool writes)
{
	while (size > 0)
	{
		const TapeBlock *block = &tape->blocks[offset / BLOCK_SIZE];
		uint64_t within = offset % BLOCK_SIZE;
		ssize_t done = (ssize_t) LESSER(size, BLOCK_SIZE - within);
		off_t position = (off_t) (block->offset + within);

		if (block->memory != NULL && writes)
			memcpy(block->memory + within, data, done);
		else if (block->memory != NULL)
			memcpy(data, block->memory + within, done);
		else
			done = writes ? pwrite(tape->space->file, data, done, position)
						  : pread(tape->space->file, data, done, position);
		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0)
		{
			__atomic_store_n(&tape->space->file_failed, true, __ATOMIC_RELAXED);
			return;
		}
		offset += done;
		data += done;
		size -= done;
	}
}

static void
write_part(void *workspace, const void *argument, uint32_t part)
{
	const Writing *writing = argument;
	uint64_t first = part * BYTES_A_PART;

	(void) workspace;
	transfer(writing->tape, writing->offset + first, (char *) writing->data + first,
			 LESSER(writing->size - first, BYTES_A_PART), true);
}

bool
tape_append(Tape *tape, const char *data, uint64_t size)
{
	SpillSpace *space = tape->space;
	Writing writing = {tape, data, tape->size, size};
	uint64_t file_size = space->file_size;

	tape->size += size;
	while (tape->block_count * BLOCK_SIZE < tape->size)
	{
		TapeBlock block = take_block(space, tape->block_count == 0);

		APPEND(tape->blocks, tape->block_count, block);
	}
	if (space->file_size > file_size && !request_file(space))
		return false;
	thread_pool_run_on_host(write_part, &writing, size / BYTES_A_PART + 1);
	return spill_space_is_sound(space);
}

void
tape_read(const Tape *tape, uint64_t offset, void *data, uint64_t size)
{
	transfer(tape, offset, data, size, false);
}

uint64_t
tape_absorb(Tape *tape, Tape *other)
{
	uint64_t offset = tape->block_count * BLOCK_SIZE;

	for (uint32_t at = 0; at < other->block_count; at++)
		APPEND(tape->blocks, tape->block_count, other->blocks[at]);
	tape->size = offset + other->size;
	other->block_count = 0;
	return offset;
}

void
tape_free(Tape *tape)
{
	SpillSpace *space = tape->space;

	for (uint32_t at = 0; at < tape->block_count; at++)
		if (tape->blocks[at].is_uncounted)
			free(tape->blocks[at].memory);
		else if (tape->blocks[at].memory != NULL)
		{
			munmap(tape->blocks[at].memory, BLOCK_SIZE);
			space->memory_used -= BLOCK_SIZE;
		}
		else
			APPEND(space->free_offsets, space->free_count, tape->blocks[at].offset);
	free(tape->blocks);
}
