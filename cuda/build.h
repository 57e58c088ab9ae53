/*
 * Building a join table.
 *
 * All rows are inserted at once with compare-and-swap. The row that wins a key's slot is that key's
 * first row. If any row lost, three more passes give each key a run in one list.
 */
#ifndef GPUJOIN_BUILD_H
#define GPUJOIN_BUILD_H

#include "block.h"
#include "slots.h"

INLINE uint32_t
direct_insert(const JoinTable *table, uint32_t row)
{
	uint64_t offset = direct_offset(table, row);
	uint32_t owner = READ_PLAIN(table->index + offset);

	if (owner != 0 || (owner = atomic_swap32_if(table->index + offset, 0, row + 1)) != 0)
		return owner - 1;
	atomic_or32(table->bitmap + offset / 32, (uint32_t) 1 << (offset % 32));
	return row;
}

INLINE void
raise_flag(uint32_t *flag)
{
	if (READ_CACHED(uint32_t, flag) == 0)
		WRITE_SHARED(uint32_t, flag, 1);
}

INLINE void
note_first_row(const TableBuild *build, uint32_t row, uint32_t first)
{
	build->first_rows[row] = first;
	if (first != row && first != NO_ROW)
		raise_flag(&build->status->has_repeats);
}

INLINE void
hashed_insert(const TableBuild *build, uint64_t *slots, uint32_t code, uint32_t row)
{
	uint32_t first = code != NO_KEY ? slots_insert(&build->table, slots, code, row) : NO_ROW;

	note_first_row(build, row, first);
	if (code != NO_KEY && first == NO_ROW)
		raise_flag(&build->status->overflowed);
}

INLINE uint32_t
partition_start(const TableBuild *build, uint32_t partition)
{
	return partition > 0 ? build->partition_ends[partition - 1] : 0;
}

/* A block inserts this many of a partition's rows. The rest are a hot key's, and are shared out. */
INLINE uint32_t
partition_quota(const JoinTable *table)
{
	return table->slot_mask - table->slot_mask / 8;
}

INLINE void
table_insert(const TableBuild *build, uint32_t row)
{
	const JoinTable *table = &build->table;
	uint32_t code;

	if (table->kind == TABLE_DIRECT)
	{
		note_first_row(build, row,
					   kds_is_null(table->columns, row) ? NO_ROW : direct_insert(table, row));
		return;
	}
	code = build->codes != NULL ? build->codes[row] : key_code(table, table_key(table, row));
	if (table->kind != TABLE_RADIX ||
		row - partition_start(build, code_partition(table, code)) >= partition_quota(table))
		hashed_insert(build, code_slots(table, code), code, row);
}

/* Counts each key's rows. A block counts among itself first, or a hot key would queue them all. */
INLINE void
table_rank(const TableBuild *build, SharedMemory *shared, uint32_t block)
{
	uint32_t start = block * BLOCK_ROWS;
	uint32_t count = LESSER(build->table.rows - start, BLOCK_ROWS);
	uint32_t *owners = shared->halves;
	uint32_t *counts = shared->halves + BLOCK_ROWS;
	uint32_t firsts[BLOCK_ITEMS];
	uint32_t ranks[BLOCK_ITEMS];

	FOR_THREADS(at, BLOCK_ROWS)
		owners[at] = counts[at] = 0;
	FOR_BLOCK_ITEMS(i, count)
		firsts[i] = build->first_rows[start + BLOCK_INDEX(i)];
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
	{
		uint32_t first = firsts[i];
		uint32_t *owner = owners + first % BLOCK_ROWS;

		firsts[i] = NO_ROW;
		ranks[i] = 0;
		if (first == NO_ROW || first == start + BLOCK_INDEX(i))
			continue;
		if (READ_PLAIN(owner) == first + 1 || atomic_swap32_if(owner, 0, first + 1) == 0 ||
			READ_FRESH(uint32_t, owner) == first + 1)
			ranks[i] = shared_add(counts + (firsts[i] = first) % BLOCK_ROWS, 1) + 1;
		else
			ranks[i] = atomic_add32(build->table.repeats + first, 1) + 1;
	}
	block_sync();
	FOR_THREADS(at, BLOCK_ROWS)
		if (counts[at] > 0)
			counts[at] = atomic_add32(build->table.repeats + owners[at] - 1, counts[at]);
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
		build->ranks[start + BLOCK_INDEX(i)] =
			ranks[i] + (firsts[i] != NO_ROW ? counts[firsts[i] % BLOCK_ROWS] : 0);
}

INLINE void
table_reserve(const TableBuild *build, SharedMemory *shared, uint32_t block)
{
	uint32_t start = block * BLOCK_ROWS;
	uint32_t count = LESSER(build->table.rows - start, BLOCK_ROWS);
	uint32_t *offsets = shared->halves;

	FOR_BLOCK_ITEMS(i, count)
	{
		uint32_t row = start + BLOCK_INDEX(i);
		uint32_t repeats = build->table.repeats[row];

		offsets[BLOCK_INDEX(i)] = build->first_rows[row] == row ? repeats + 1 : 0;
		if (repeats > READ_CACHED(uint64_t, &build->status->most_repeats))
			atomic_max64(&build->status->most_repeats, repeats);
	}
	/* The scan leaves the total after the last. */
	if (THREAD == 0)
		offsets[count] = 0;
	block_sync();
	block_scan(shared, offsets, count + 1);
	if (THREAD == 0)
		shared->common[0] = atomic_add32(&build->status->listed, offsets[count]);
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
		build->table.offsets[start + BLOCK_INDEX(i)] = shared->common[0] + offsets[BLOCK_INDEX(i)];
}

INLINE void
table_list(const TableBuild *build, uint32_t row)
{
	uint32_t first = build->first_rows[row];

	if (first != NO_ROW)
		build->table.list[build->table.offsets[first] + build->ranks[row]] = row;
}

INLINE void
table_fill_bloom(const JoinTable *table, uint64_t place)
{
	uint32_t code = slot_code(table->slots[place]);

	if (code != NO_KEY)
		atomic_or32(bloom_word(table, code), bloom_bits(code));
}

/* Each key's first row takes the next id, and in a second pass the others copy it. */
INLINE void
ids_claim(const TableBuild *build, uint32_t row)
{
	table_insert(build, row);
	build->ranks[row] =
		build->first_rows[row] == row ? atomic_add32(&build->status->listed, 1) + 1 : NO_ROW;
}

INLINE void
ids_share(const TableBuild *build, uint32_t row)
{
	uint32_t first = build->first_rows[row];

	if (first != row && first != NO_ROW)
		build->ranks[row] = build->ranks[first];
}

#endif
