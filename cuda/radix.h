/*
 * The radix-partitioned join. Passes of histogram, prefix sum and scatter put rows, with all their
 * columns, in order of partition. A partition's table is then built, and probed, in shared memory.
 */
#ifndef GPUJOIN_RADIX_H
#define GPUJOIN_RADIX_H

#include "build.h"
#include "expression.h"

/* For more, a block's rows are too few to pay for loading them. */
#define MOST_SHARED_TABLES 4

/* Consecutive rows of one chunk. */
typedef struct BlockRows
{
	const KdsColumn *columns;
	const uint16_t *keys;
	const uint32_t *codes;
	uint32_t first;
	uint32_t count;
} BlockRows;

INLINE BlockRows
rows_of_morsel(const KeyedRows *from, uint32_t morsel)
{
	const SourceRange *range = range_of_morsel(from->ranges, from->range_count, morsel);
	uint32_t first = range->first_row + (morsel - range->first_morsel) * BLOCK_ROWS;
	BlockRows rows = {from->columns + (size_t) range->chunk * from->column_count, from->keys,
					  from->codes, first, LESSER(range->end_row - first, BLOCK_ROWS)};

	return rows;
}

INLINE Key
rows_key(BlockRows rows, uint32_t index)
{
	Key key = {NULL, rows.columns, rows.keys, rows.first + index};

	return key;
}

INLINE void
rows_read_width(BlockRows rows, const void *values, uint32_t width, uint64_t *words)
{
	FOR_BLOCK_ITEMS(i, rows.count)
		words[i] = kds_stored(values, width, (size_t) (rows.first + THREAD) + i * BLOCK_THREADS);
}

/* Reads a column of at most 8 bytes, and subtracts from each value. */
INLINE void
rows_read(BlockRows rows, const KdsColumn *column, int64_t less, uint64_t *words)
{
	const uint32_t *entries = column->entries;
	uint64_t base = (uint64_t) column->base - (uint64_t) less;

	switch (column->width)
	{
		SPECIALISED(1, rows_read_width(rows, column->values, known, words))
		SPECIALISED(2, rows_read_width(rows, column->values, known, words))
		SPECIALISED(4, rows_read_width(rows, column->values, known, words))
		SPECIALISED(8, rows_read_width(rows, column->values, known, words))
		default:
			rows_read_width(rows, NULL, 0, words);
	}
	if (entries != NULL)
		FOR_BLOCK_ITEMS(i, rows.count)
			words[i] = READ_ONLY(entries + words[i]);
	FOR_BLOCK_ITEMS(i, rows.count)
		words[i] += base;
}

INLINE void
rows_code(const JoinTable *table, BlockRows rows, uint32_t *codes)
{
	const KdsColumn *column = key_column(rows_key(rows, 0), 0);
	uint64_t words[BLOCK_ITEMS];

	if (rows.codes != NULL)
		FOR_BLOCK_ITEMS(i, rows.count)
			codes[i] = READ_ONLY(rows.codes + rows.first + BLOCK_INDEX(i));
	else if (table_has_word_key(table))
	{
		rows_read(rows, column, 0, words);
		FOR_BLOCK_ITEMS(i, rows.count)
			codes[i] = word_code(table, (int64_t) words[i]);
		if (column->nulls != NULL)
			FOR_BLOCK_ITEMS(i, rows.count)
				codes[i] = kds_is_null(column, rows.first + BLOCK_INDEX(i)) ? NO_KEY : codes[i];
	}
	else
		FOR_BLOCK_ITEMS(i, rows.count)
			codes[i] = key_code(table, rows_key(rows, BLOCK_INDEX(i)));
}

INLINE uint32_t
pass_group(const RadixPass *pass, uint32_t code)
{
	return code_partition(&pass->table, code) >> pass->shift;
}

/* Clears the block's counters, and returns the group that the first of them stands for. */
INLINE uint32_t
block_open_counters(const RadixPass *pass, SharedMemory *shared, const uint32_t *codes)
{
	int bits = pass->earlier_shift - pass->shift;

	FOR_THREADS(at, BLOCK_COUNTERS + 1)
		shared->counts[at] = 0;
	if (THREAD == 0)
		shared->common[0] = pass_group(pass, codes[0]) >> bits << bits;
	block_sync();
	return shared->common[0];
}

INLINE void
radix_histogram(const RadixPass *pass, SharedMemory *shared, uint32_t morsel)
{
	BlockRows rows = rows_of_morsel(&pass->from, morsel);
	uint32_t codes[BLOCK_ITEMS];
	uint32_t first_group;

	codes[0] = NO_KEY;
	rows_code(&pass->table, rows, codes);
	first_group = block_open_counters(pass, shared, codes);
	FOR_BLOCK_ITEMS(i, rows.count)
	{
		uint32_t group = pass_group(pass, codes[i]);

		if (group - first_group < BLOCK_COUNTERS)
			shared_add(shared->counts + (group - first_group), 1);
		else
			atomic_add32(pass->cursors + group, 1);
	}
	block_sync();
	FOR_THREADS(at, BLOCK_COUNTERS)
		if (shared->counts[at] > 0)
			atomic_add32(pass->cursors + first_group + at, shared->counts[at]);
}

INLINE void
radix_prefix(const RadixPass *pass, SharedMemory *shared)
{
	block_scan(shared, pass->cursors, ((pass->table.partitions - 1) >> pass->shift) + 1);
}

/* Where a block's rows go: to places in shared memory, and from there in runs to their targets. */
typedef struct Routes
{
	uint32_t places[BLOCK_ITEMS];  /* of the thread's own rows */
	uint32_t targets[BLOCK_ITEMS]; /* of the rows that then lie at its items */
} Routes;

INLINE void
block_route(const RadixPass *pass, SharedMemory *shared, uint32_t count, const uint32_t *codes,
			Routes *routes)
{
	uint32_t first_group = block_open_counters(pass, shared, codes);

	FOR_BLOCK_ITEMS(i, count)
		routes->places[i] = shared_add(
			shared->counts + LESSER(pass_group(pass, codes[i]) - first_group, BLOCK_COUNTERS), 1);
	block_sync();
	FOR_THREADS(at, BLOCK_COUNTERS)
		if (shared->counts[at] > 0)
			shared->starts[at] = atomic_add32(pass->cursors + first_group + at, shared->counts[at]);
	block_scan(shared, shared->counts, BLOCK_COUNTERS + 1);
	FOR_BLOCK_ITEMS(i, count)
	{
		uint32_t group = pass_group(pass, codes[i]);
		uint32_t counter = LESSER(group - first_group, BLOCK_COUNTERS);
		uint32_t target = counter < BLOCK_COUNTERS ? shared->starts[counter] + routes->places[i]
												   : atomic_add32(pass->cursors + group, 1);

		routes->places[i] += shared->counts[counter];
		shared->words[routes->places[i]] = (uint64_t) codes[i] << 32 | target;
	}
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
	{
		uint64_t word = shared->words[BLOCK_INDEX(i)];

		routes->targets[i] = (uint32_t) word;
		if (pass->to_codes != NULL)
			pass->to_codes[routes->targets[i]] = (uint32_t) (word >> 32);
	}
}

/* For a wide decimal, `values` is the address of one half of the first. */
INLINE void
block_move_width(SharedMemory *shared, const Routes *routes, uint32_t count, const uint64_t *words,
				 void *values, uint32_t width)
{
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
		kds_store(shared->words, width < 8 ? 4 : 8, routes->places[i], words[i]);
	block_sync();
	FOR_BLOCK_ITEMS(i, count)
		kds_store(values, width, (size_t) routes->targets[i] * (width == sizeof(Value) ? 2 : 1),
				  width < 8 ? shared->halves[BLOCK_INDEX(i)] : shared->words[BLOCK_INDEX(i)]);
}

INLINE void
block_move_column(SharedMemory *shared, const Routes *routes, BlockRows rows, const KdsColumn *from,
				  const KdsColumn *to)
{
	uint64_t words[BLOCK_ITEMS];

	if (to->nulls != NULL)
	{
		FOR_BLOCK_ITEMS(i, rows.count)
			words[i] = kds_is_null(from, rows.first + BLOCK_INDEX(i));
		block_move_width(shared, routes, rows.count, words, to->nulls, 1);
	}
	for (int half = 0; to->width == sizeof(Value) && half < 2; half++)
	{
		FOR_BLOCK_ITEMS(i, rows.count)
		{
			Value value = kds_value(from, rows.first + BLOCK_INDEX(i));

			words[i] = (uint64_t) (half == 0 ? value.low : value.high);
		}
		block_move_width(shared, routes, rows.count, words, (uint64_t *) to->values + half,
						 sizeof(Value));
	}
	if (to->width == 0 || to->width == sizeof(Value))
		return;
	rows_read(rows, from, to->base, words);
	switch (to->width)
	{
		SPECIALISED(1, block_move_width(shared, routes, rows.count, words, to->values, known))
		SPECIALISED(2, block_move_width(shared, routes, rows.count, words, to->values, known))
		SPECIALISED(4, block_move_width(shared, routes, rows.count, words, to->values, known))
		default:
			block_move_width(shared, routes, rows.count, words, to->values, 8);
	}
}

INLINE void
radix_scatter(const RadixPass *pass, SharedMemory *shared, uint32_t morsel)
{
	BlockRows rows = rows_of_morsel(&pass->from, morsel);
	uint32_t codes[BLOCK_ITEMS];
	Routes routes;

	codes[0] = NO_KEY;
	rows_code(&pass->table, rows, codes);
	block_route(pass, shared, rows.count, codes, &routes);
	for (uint32_t column = 0; column < pass->from.column_count; column++)
		block_move_column(shared, &routes, rows, rows.columns + column, pass->to + column);
}

INLINE void
radix_insert(const TableBuild *build, SharedMemory *shared, uint32_t partition)
{
	const JoinTable *table = &build->table;
	uint64_t *slots = table->slots + partition_first_slot(table, partition);
	uint32_t start = partition_start(build, partition);
	uint32_t size = build->partition_ends[partition] - start;
	BlockRows rows = {table->columns, NULL, build->codes, start,
					  LESSER(size, partition_quota(table))};
	uint32_t codes[BLOCK_ITEMS];

	if (THREAD == 0 && size > rows.count)
		raise_flag(&build->status->has_excess);
	FOR_THREADS(at, table->slot_mask + 1)
		shared->slots[at] = 0;
	rows_code(table, rows, codes);
	block_sync();
	FOR_BLOCK_ITEMS(i, rows.count)
		hashed_insert(build, shared->slots, codes[i], start + BLOCK_INDEX(i));
	block_sync();
	FOR_THREADS(at, table->slot_mask + 1)
		slots[at] = shared->slots[at];
}

INLINE void
probe_row(const RadixProbe *probe, const uint64_t *slots, BlockRows rows, uint32_t index,
		  uint32_t code)
{
	uint64_t home = code != NO_KEY ? READ_PLAIN(slots + code_home(&probe->table, code)) : 0;

	probe->found[rows.first + index] =
		slots_look_up(&probe->table, slots, code, home, rows_key(rows, index));
}

/* A block takes the same number of rows whatever their partitions, so skew cannot hold one up. */
INLINE void
radix_probe(const RadixProbe *probe, SharedMemory *shared, uint32_t morsel)
{
	const JoinTable *table = &probe->table;
	BlockRows rows = rows_of_morsel(&probe->from, morsel);
	uint32_t codes[BLOCK_ITEMS];
	uint32_t first;
	uint32_t tables;

	rows_code(table, rows, codes);
	FOR_BLOCK_ITEMS(i, rows.count)
	{
		if (BLOCK_INDEX(i) == 0)
			shared->common[0] = code_partition(table, codes[i]);
		if (BLOCK_INDEX(i) == rows.count - 1)
			shared->common[1] = code_partition(table, codes[i]);
	}
	block_sync();
	first = shared->common[0];
	tables = shared->common[1] - first + 1;
	if (THREAD == 0)
		atomic_add64(probe->rows_by_way + (tables == 1					  ? PROBE_ONE_TABLE
										   : tables <= MOST_SHARED_TABLES ? PROBE_SEVERAL_TABLES
																		  : PROBE_GLOBAL_TABLE),
					 rows.count);
	if (tables > MOST_SHARED_TABLES)
	{
		FOR_BLOCK_ITEMS(i, rows.count)
			probe_row(probe, code_slots(table, codes[i]), rows, BLOCK_INDEX(i), codes[i]);
		return;
	}
	for (uint32_t partition = first; partition < first + tables; partition++)
	{
		const uint64_t *slots = table->slots + partition_first_slot(table, partition);

		FOR_BLOCK_ITEMS(i, table->slot_mask + 1)
			shared->slots[BLOCK_INDEX(i)] = READ_ONLY(slots + BLOCK_INDEX(i));
		block_sync();
		if (table_prefetches_strings(table))
			FOR_BLOCK_ITEMS(i, rows.count)
				if (code_partition(table, codes[i]) == partition)
					slots_prefetch(table, shared->slots, codes[i], rows_key(rows, BLOCK_INDEX(i)));
		FOR_BLOCK_ITEMS(i, rows.count)
			if (code_partition(table, codes[i]) == partition)
				probe_row(probe, shared->slots, rows, BLOCK_INDEX(i), codes[i]);
		block_sync();
	}
}

#endif
