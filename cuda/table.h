/*
 * Join tables: building and looking up.
 *
 * A build inserts every row at once with compare-and-swap. The row that wins a key's slot is that
 * key's first row; the others count themselves against it. If any did, two more passes give each
 * key a run in one list. A table is at most half full, so every probe sequence ends.
 */
#ifndef GPUJOIN_TABLE_H
#define GPUJOIN_TABLE_H

#include "warp.h"

#define SLOT_TAG(hash) ((hash) & ~(uint64_t) UINT32_MAX)

INLINE bool
table_rows_equal(const JoinTable *table, uint32_t a, uint32_t b)
{
	for (int key = 0; key < table->key_count; key++)
		if (!value_equal(table->key_kinds[key], kds_value(&table->columns[key], a),
						 kds_value(&table->columns[key], b)))
			return false;
	return true;
}

/* Returns the first row with this row's key, or NO_ROW if the key can match nothing. */
INLINE uint32_t
table_claim(const JoinTable *table, uint32_t row)
{
	uint64_t hash = HASH_SEED;

	for (int key = 0; key < table->key_count; key++)
	{
		if (kds_is_null(&table->columns[key], row))
			return NO_ROW;
		hash = value_hash(hash, table->key_kinds[key], kds_value(&table->columns[key], row));
	}
	if (table->kind == TABLE_DIRECT)
	{
		uint64_t offset = (uint64_t) kds_value(table->columns, row).low - (uint64_t) table->low;
		uint32_t owner = atomic_swap32_if(table->index + offset, 0, row + 1);

		if (owner != 0)
			return owner - 1;
		atomic_or32(table->bitmap + offset / 32, (uint32_t) 1 << (offset % 32));
		return row;
	}
	for (uint64_t at = hash;; at++)
	{
		uint64_t *slot = table->slots + (at & (table->size - 1));
		uint64_t owner = READ_CACHED(uint64_t, slot);

		/* Reading first spares a hot key's slot the atomics. */
		if (owner == 0 && (owner = atomic_swap64_if(slot, 0, SLOT_TAG(hash) | (row + 1))) == 0)
			return row;
		if (SLOT_TAG(owner) == SLOT_TAG(hash) && table_rows_equal(table, row, (uint32_t) owner - 1))
			return (uint32_t) owner - 1;
	}
}

INLINE void
table_insert(const TableBuild *build, uint32_t row)
{
	uint32_t first = table_claim(&build->table, row);
	bool repeats = first != row && first != NO_ROW;

	build->first_rows[row] = first;
	build->ranks[row] = repeats ? atomic_add32(build->table.repeats + first, 1) + 1 : 0;
	if (repeats && build->ranks[row] == 1)
		WRITE_SHARED(uint32_t, &build->status->has_repeats, 1);
}

INLINE void
table_reserve(const TableBuild *build, uint32_t row)
{
	if (build->first_rows[row] == row)
		build->table.offsets[row] =
			atomic_add32(&build->status->listed, build->table.repeats[row] + 1);
}

INLINE void
table_list(const TableBuild *build, uint32_t row)
{
	uint32_t first = build->first_rows[row];

	if (first != NO_ROW)
		build->table.list[build->table.offsets[first] + build->ranks[row]] = row;
}

/* Each key's first row takes the next id, and in a second pass the others copy it. */
INLINE void
ids_claim(const TableBuild *build, uint32_t row)
{
	uint32_t first = build->first_rows[row] = table_claim(&build->table, row);

	build->ranks[row] = first == row ? atomic_add32(&build->status->listed, 1) + 1 : NO_ROW;
}

INLINE void
ids_share(const TableBuild *build, uint32_t row)
{
	uint32_t first = build->first_rows[row];

	if (first != row && first != NO_ROW)
		build->ranks[row] = build->ranks[first];
}

INLINE bool
table_row_matches(const JoinTable *table, uint32_t row, const Vector *keys, int i)
{
	for (int key = 0; key < table->key_count; key++)
	{
		int kind = table->key_kinds[key];

		if (!value_equal(kind, vector_value(keys + key, kind, i),
						 kds_value(&table->columns[key], row)))
			return false;
	}
	return true;
}

/* Every item's first slot is read before any is examined, so that the misses overlap. */
INLINE void
table_probe_hashed(const JoinTable *table, const Warp *warp, uint32_t *rows)
{
	const Vector *keys = warp->registers;
	const uint64_t *slots = table->slots;
	uint64_t mask = table->size - 1;
	ITEM_ARRAY uint64_t hashes[ITEMS];
	ITEM_ARRAY uint64_t owners[ITEMS];
	FLAG_ARRAY uint8_t usable[ITEMS];

	FOR_ITEMS(i, warp->count)
	{
		hashes[i] = HASH_SEED;
		usable[i] = warp->live[i];
	}
	for (int key = 0; key < table->key_count; key++)
	{
		int kind = table->key_kinds[key];

		FOR_ITEMS(i, warp->count)
		{
			usable[i] &= vector_has_value(keys + key, i);
			if (usable[i])
				hashes[i] = value_hash(hashes[i], kind, vector_value(keys + key, kind, i));
		}
	}
	FOR_ITEMS_APART(i, warp->count)
		owners[i] = usable[i] ? READ_ONLY(slots + (hashes[i] & mask)) : 0;
	FOR_ITEMS(i, warp->count)
	{
		uint64_t at = hashes[i];
		uint64_t owner = owners[i];

		while (owner != 0 && (SLOT_TAG(owner) != SLOT_TAG(hashes[i]) ||
							  !table_row_matches(table, (uint32_t) owner - 1, keys, i)))
			owner = READ_ONLY(slots + (++at & mask));
		rows[i] = (uint32_t) owner - 1;
	}
}

/* Finds the first row, or NO_ROW, for the keys in the first registers. */
INLINE void
table_probe(const JoinTable *table, const Warp *warp, uint32_t *rows)
{
	const Vector *key = warp->registers;
	const uint32_t *index = table->index;
	uint64_t low = table->low;
	uint64_t size = table->size;

	if (table->kind == TABLE_HASH)
		table_probe_hashed(table, warp, rows);
	else if (table->kind == TABLE_LOOP)
		FOR_ITEMS(i, warp->count)
			rows[i] = table->rows > 0 ? 0 : NO_ROW;
	else
		FOR_ITEMS_APART(i, warp->count)
		{
			uint64_t offset = (uint64_t) key->low[i] - low;
			bool inside = warp->live[i] & vector_has_value(key, i) & (offset < size);
			uint32_t owner = READ_ONLY(index + (inside ? offset : 0));

			rows[i] = inside ? owner - 1 : NO_ROW;
		}
}

#endif
