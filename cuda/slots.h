/*
 * The slots of a hashed table: lock-free linear probing within each partition.
 *
 * A key has a 32-bit code, whose high bits choose its partition and whose low bits its home there.
 * A slot holds a code, a bit that says the key is deleted, and the key's first row plus one; 0 is
 * empty. No search passes its home twice.
 */
#ifndef GPUJOIN_SLOTS_H
#define GPUJOIN_SLOTS_H

#include "warp.h"

/* The code of a key that can match nothing. */
#define NO_KEY 0
#define SLOT_DELETED ((uint64_t) 1 << 31)

/* A key in the registers, or in some columns of a row. */
typedef struct Key
{
	const Vector *registers;
	const KdsColumn *columns;
	const uint16_t *positions; /* NULL for the first columns */
	uint32_t row;			   /* or item */
} Key;

INLINE Key
table_key(const JoinTable *table, uint32_t row)
{
	Key key = {NULL, table->columns, NULL, row};

	return key;
}

/* Where a direct index has an inner row's key. */
INLINE uint64_t
direct_offset(const JoinTable *table, uint32_t row)
{
	return (uint64_t) kds_value(table->columns, row).low - (uint64_t) table->low;
}

INLINE const KdsColumn *
key_column(Key key, int part)
{
	return key.columns + (key.positions != NULL ? key.positions[part] : part);
}

INLINE Value
key_value(Key key, int part, int kind)
{
	if (key.registers != NULL)
		return vector_value(key.registers + part, kind, (int) key.row);
	return kds_value(key_column(key, part), key.row);
}

INLINE uint32_t
hash_code(uint64_t hash)
{
	return GREATER((uint32_t) (hash >> 32), 1u);
}

/* Each step of an exact code can be undone, and leaves 0 alone. */
INLINE uint32_t
word_code(const JoinTable *table, int64_t word)
{
	uint64_t offset = (uint64_t) word - (uint64_t) table->low;
	uint32_t code = offset < table->range ? (uint32_t) offset + 1 : NO_KEY;

	if (!table->exact)
		return hash_code(hash_mix(HASH_SEED, (uint64_t) word));
	code *= 0x9e3779b9;
	code = (code ^ code >> 15) * 0x6659fd93;
	return code ^ code >> 16;
}

INLINE bool
table_has_word_key(const JoinTable *table)
{
	return table->key_count == 1 && table->key_kinds[0] == VALUE_WORD;
}

INLINE uint32_t
key_code(const JoinTable *table, Key key)
{
	uint64_t hash = HASH_SEED;

	for (int part = 0; part < table->key_count; part++)
	{
		int kind = table->key_kinds[part];
		Value value;

		if (key.registers != NULL ? !vector_has_value(key.registers + part, (int) key.row)
								  : kds_is_null(key_column(key, part), key.row))
			return NO_KEY;
		value = key_value(key, part, kind);
		if (table->exact)
			return word_code(table, value.low);
		hash = value_hash(hash, kind, value);
	}
	return hash_code(hash);
}

/* For a row that has the key's code. */
INLINE bool
row_has_key(const JoinTable *table, uint32_t row, Key key)
{
	for (int part = 0; !table->exact && part < table->key_count; part++)
	{
		int kind = table->key_kinds[part];

		if (!value_equal(kind, key_value(key, part, kind), kds_value(&table->columns[part], row)))
			return false;
	}
	return true;
}

INLINE uint32_t
code_partition(const JoinTable *table, uint32_t code)
{
	return (uint32_t) ((uint64_t) code * table->partitions >> 32);
}

INLINE uint64_t
partition_first_slot(const JoinTable *table, uint32_t partition)
{
	return (uint64_t) partition * table->slot_mask + partition;
}

INLINE uint64_t *
code_slots(const JoinTable *table, uint32_t code)
{
	return table->slots + partition_first_slot(table, code_partition(table, code));
}

INLINE uint32_t
code_home(const JoinTable *table, uint32_t code)
{
	return code & table->home_mask;
}

INLINE uint32_t *
bloom_word(const JoinTable *table, uint32_t code)
{
	return table->bloom +
		   (code_slots(table, code) + code_home(table, code) - table->slots) / BUCKET_SLOTS;
}

INLINE uint32_t
bloom_bits(uint32_t code)
{
	uint32_t mixed = code * 0x4f6cdd1d;

	return 1u << (mixed >> 27) | 1u << (mixed >> 22 & 31) | 1u << (mixed >> 17 & 31);
}

INLINE uint32_t
slot_code(uint64_t slot)
{
	return (uint32_t) (slot >> 32);
}

/* Whether or not its key is deleted. */
INLINE uint32_t
slot_row(uint64_t slot)
{
	return (uint32_t) (slot & (SLOT_DELETED - 1)) - 1;
}

/*
 * Returns what the key's slot holds, or 0, and sets its place. The caller has read the home slot,
 * so that it can wait for several at once.
 */
INLINE uint64_t
slots_find(const JoinTable *table, const uint64_t *slots, uint32_t code, uint64_t slot, Key key,
		   uint32_t *place)
{
	uint32_t home = code_home(table, code);
	uint32_t mask = table->slot_mask;
	bool passing = false;

	*place = home;
	/* The lanes meet again after the inner loop, and so compare their keys together. */
	do
	{
		for (; slot != 0 && (passing || slot_code(slot) != code); passing = false)
		{
			*place = (*place + 1) & mask;
			slot = *place != home ? READ_PLAIN(slots + *place) : 0;
		}
		passing = slot != 0 && !row_has_key(table, slot_row(slot), key);
	} while (passing);
	return slot;
}

/* A GPU hides the misses of comparing strings behind other threads. A core must ask ahead. */
INLINE bool
table_prefetches_strings(const JoinTable *table)
{
	return LANES == 1 && table->key_kinds[0] == VALUE_BYTES;
}

/* A short string can still span two lines. */
INLINE void
prefetch_string(const Bytes *bytes)
{
	prefetch_line(bytes);
	prefetch_line(bytes + 3);
}

/* Starts to bring in the strings that a search will most likely compare. */
INLINE void
slots_prefetch(const JoinTable *table, const uint64_t *slots, uint32_t code, Key key)
{
	for (uint32_t step = 0; code != NO_KEY && step < BUCKET_SLOTS; step++)
	{
		uint64_t slot = READ_PLAIN(slots + ((code_home(table, code) + step) & table->slot_mask));

		if (slot_code(slot) != code)
			continue;
		prefetch_string(value_bytes(key_value(key, 0, VALUE_BYTES)));
		prefetch_string(value_bytes(kds_value(table->columns, slot_row(slot))));
		break;
	}
}

/* The key's first row, or NO_ROW. */
INLINE uint32_t
slots_look_up(const JoinTable *table, const uint64_t *slots, uint32_t code, uint64_t slot, Key key)
{
	uint32_t place;

	slot = slots_find(table, slots, code, slot, key, &place);
	return slot & SLOT_DELETED ? NO_ROW : slot_row(slot);
}

/* Returns the first row with this row's key, or NO_ROW if there is no slot left for it. */
INLINE uint32_t
slots_insert(const JoinTable *table, uint64_t *slots, uint32_t code, uint32_t row)
{
	uint32_t home = code_home(table, code);
	uint32_t place = home;

	do
	{
		/* Reading first spares a hot key's slot the atomics. */
		uint64_t slot = READ_PLAIN(slots + place);

		if (slot == 0 &&
			(slot = atomic_swap64_if(slots + place, 0, (uint64_t) code << 32 | (row + 1))) == 0)
			return row;
		if (slot_code(slot) == code && row_has_key(table, slot_row(slot), table_key(table, row)))
			return slot_row(slot);
		place = (place + 1) & table->slot_mask;
	} while (place != home);
	return NO_ROW;
}

#endif
