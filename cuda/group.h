/*
 * Finds or creates the group of each row.
 *
 * A warp locks an empty slot for each new key of its tile, takes numbers for all those groups at
 * once, writes their records, and publishes the numbers in the slots. It waits for nothing
 * meanwhile: a row that meets a locked slot tries again afterwards.
 *
 * Slots, records and copied strings start as zeros and are written once. A cached read that is not
 * zero is therefore final, and only a zero has to be read again from coherent memory. Records are
 * stored disguised, so that the common keys do not look unwritten. A record's last words may be
 * extremes, which have their own rules.
 */
#ifndef GPUJOIN_GROUP_H
#define GPUJOIN_GROUP_H

#include "expression.h"
#include "store.h"

#define SLOT_TAG(hash) ((hash) & ~(uint64_t) UINT32_MAX)

#define LEAST_PREFETCHED_SLOTS (1 << 18)
#define GROUP_LOCKED UINT64_MAX
#define RECORD_DISGUISE 0xa5c3e187b4d2f096

INLINE uint64_t
read_written_once(const uint64_t *address)
{
	uint64_t word = READ_CACHED(uint64_t, address);

	return word != 0 ? word : READ_FRESH(uint64_t, address);
}

INLINE uint64_t
record_read(const uint64_t *record, int word)
{
	return read_written_once(record + word) ^ RECORD_DISGUISE;
}

INLINE int
record_field_words(Output output)
{
	return output.from.kind == VALUE_DECIMAL ? 2 : 1;
}

INLINE Value
record_field(const uint64_t *record, int word, int kind)
{
	Value value = {(int64_t) record_read(record, word),
				   kind == VALUE_DECIMAL ? (int64_t) record_read(record, word + 1) : 0};

	return value;
}

INLINE uint64_t *
group_record(const GroupTable *table, uint32_t group)
{
	return table->records + (size_t) group * table->record_words;
}

INLINE bool
record_bytes_equal(const Bytes *recorded, const Bytes *bytes)
{
	uint32_t words = bytes_words(bytes->size);

	for (uint32_t word = 0; word < words; word++)
		if (read_written_once((const uint64_t *) recorded + word) !=
			((const uint64_t *) bytes)[word])
			return false;
	return true;
}

/* The outputs of a group table are the first registers, keys first. */
INLINE bool
group_matches(const GroupTable *table, uint32_t group, const Vector *keys, int i)
{
	const uint64_t *record = group_record(table, group);
	uint64_t nulls = record_read(record, 0);
	int word = 1;

	for (int key = 0; key < table->key_count; word += record_field_words(table->outputs[key++]))
	{
		int kind = table->outputs[key].from.kind;
		bool is_null = !vector_has_value(keys + key, i);
		Value value = vector_value(keys + key, kind, i);
		Value recorded = record_field(record, word, kind);

		if (is_null != ((nulls >> key) & 1))
			return false;
		if (is_null || (value.low == recorded.low && value.high == recorded.high))
			continue;
		if (kind == VALUE_BYTES ? !record_bytes_equal(value_bytes(recorded), value_bytes(value))
								: !value_equal(kind, recorded, value))
			return false;
	}
	return true;
}

INLINE bool
heap_reserve(const Heap *heap, uint64_t size, uint64_t *offset)
{
	return size == 0 || (*offset = atomic_add64(heap->used, size)) + size <= heap->capacity;
}

/* An item's field in a form that lasts. A copy goes to `offset` in the heap, and advances it. */
INLINE Value
field_keep(const GroupTable *table, int field, const Vector *fields, int i, uint64_t *offset)
{
	Output output = table->outputs[field];
	Value value = vector_value(fields + field, output.from.kind, i);

	if (output.copied && vector_has_value(fields + field, i))
	{
		bytes_copy(table->heap.start + *offset, value_bytes(value));
		value.low = (int64_t) (uintptr_t) (table->heap.start + *offset);
		*offset += bytes_footprint(fields + field, i);
	}
	return value;
}

INLINE bool
record_reserve_heap(const GroupTable *table, const Vector *fields, int i, uint64_t *offset)
{
	uint64_t size = 0;

	*offset = 0;
	for (int field = 0; field < table->fixed_count; field++)
		if (table->outputs[field].copied && vector_has_value(fields + field, i))
			size += bytes_footprint(fields + field, i);
	return heap_reserve(&table->heap, size, offset);
}

OUTLINE void
record_write(const GroupTable *table, uint32_t group, const Vector *fields, int i, uint64_t offset)
{
	uint64_t *record = group_record(table, group);
	uint64_t nulls = 0;
	int word = 1;

	for (int field = 0; field < table->fixed_count; field++)
	{
		Value value = field_keep(table, field, fields, i, &offset);

		if (!vector_has_value(fields + field, i))
			nulls |= (uint64_t) 1 << field;
		record[word++] = (uint64_t) value.low ^ RECORD_DISGUISE;
		if (table->outputs[field].from.kind == VALUE_DECIMAL)
			record[word++] = (uint64_t) value.high ^ RECORD_DISGUISE;
	}
	record[0] = nulls ^ RECORD_DISGUISE;
}

INLINE uint64_t
group_hash(uint64_t hash, int kind, Value value, bool is_null)
{
	return is_null ? hash_mix(hash, RECORD_DISGUISE) : value_hash(hash, kind, value);
}

typedef enum Search
{
	SEARCH_OVER,
	SEARCH_AGAIN,
	SEARCH_HOLDS_LOCK
} Search;

/* Sets *found to the group, or to the slot that it has locked. At most half the slots are full. */
INLINE Search
group_search(const GroupTable *table, uint64_t hash, const Vector *fields, int i, uint32_t *found)
{
	for (uint32_t at = (uint32_t) hash;; at++)
	{
		uint64_t *slot = table->slots + (*found = at & (table->slot_count - 1));
		uint64_t owner = READ_CACHED(uint64_t, slot);

		if (owner == 0 || owner == GROUP_LOCKED)
			owner = READ_FRESH(uint64_t, slot);
		if (owner == 0 && (owner = atomic_swap64_if(slot, 0, GROUP_LOCKED)) == 0)
			return SEARCH_HOLDS_LOCK;
		if (owner == GROUP_LOCKED)
			return SEARCH_AGAIN;
		*found = (uint32_t) owner - 1;
		if (SLOT_TAG(owner) == SLOT_TAG(hash) && group_matches(table, *found, fields, i))
			return SEARCH_OVER;
	}
}

/* Replaces the slots that items have locked by new groups. Returns false if one found no room. */
OUTLINE bool
groups_create(const GroupTable *table, const Warp *warp, const uint64_t *hashes, uint8_t *searches,
			  uint32_t *groups)
{
	ITEM_ARRAY uint64_t offsets[ITEMS];
	ITEM_ARRAY uint32_t numbers[ITEMS];
	FLAG_ARRAY uint8_t fits[ITEMS];
	Selection selection;
	bool is_full = false;
	uint64_t first;

	FOR_ITEMS(i, warp->count)
	{
		fits[i] = searches[i] == SEARCH_HOLDS_LOCK &&
				  record_reserve_heap(table, warp->registers, i, &offsets[i]);
		numbers[i] = NO_ROW;
	}
	tile_select(&selection, fits, warp->count);
	first = warp_reserve(&table->status->groups, selection.count);
	FOR_SELECTED(i, rank, &selection)
		if (first + rank < table->capacity)
			record_write(table, numbers[i] = (uint32_t) first + rank, warp->registers, i,
						 offsets[i]);
	FOR_ITEMS(i, warp->count)
		if (searches[i] == SEARCH_HOLDS_LOCK)
		{
			PUBLISH(uint64_t, table->slots + groups[i],
					numbers[i] == NO_ROW ? 0 : SLOT_TAG(hashes[i]) | (numbers[i] + 1));
			is_full |= (groups[i] = numbers[i]) == NO_ROW;
			searches[i] = SEARCH_OVER;
		}
	return !warp_any(is_full);
}

/* Gives each flagged item its group, or NO_ROW if there is no room for a new one. */
OUTLINE void
groups_find(const GroupTable *table, const Warp *warp, const uint8_t *flags, uint32_t *groups)
{
	const Vector *keys = warp->registers;
	ITEM_ARRAY uint64_t hashes[ITEMS];
	FLAG_ARRAY uint8_t searches[ITEMS];
	bool has_room = true;

	FOR_ITEMS(i, warp->count)
	{
		hashes[i] = HASH_SEED;
		searches[i] = flags[i] ? SEARCH_AGAIN : SEARCH_OVER;
	}
	for (int key = 0; key < table->key_count; key++)
	{
		int kind = table->outputs[key].from.kind;

		FOR_ITEMS(i, warp->count)
			if (flags[i])
				hashes[i] = group_hash(hashes[i], kind, vector_value(keys + key, kind, i),
									   !vector_has_value(keys + key, i));
	}
	if (table->slot_count >= LEAST_PREFETCHED_SLOTS)
		FOR_ITEMS(i, warp->count)
			prefetch_line(table->slots + (hashes[i] & (table->slot_count - 1)));
	while (has_room && tile_any(searches, warp->count))
	{
		bool holds_lock = false;

		FOR_ITEMS_ROLLED(i, warp->count)
		{
			if (searches[i] == SEARCH_AGAIN)
				searches[i] = group_search(table, hashes[i], keys, i, &groups[i]);
			holds_lock |= searches[i] == SEARCH_HOLDS_LOCK;
			warp_sync();
		}
		has_room = !warp_any(holds_lock) || groups_create(table, warp, hashes, searches, groups);
	}
	FOR_ITEMS(i, warp->count)
		if (searches[i] == SEARCH_AGAIN)
			groups[i] = NO_ROW;
}

/* Gives each item its place in the memo, or NO_ROW. A missing inner row has id 0. */
INLINE void
memo_places(const GroupMemo *memo, const Warp *warp, uint32_t *places)
{
	FOR_ITEMS_APART(i, warp->count)
		places[i] = warp->live[i] ? 0 : NO_ROW;
	for (uint32_t at = 0; at < memo->source_count; at++)
	{
		IdSource source = memo->sources[at];
		const uint32_t *rows = warp->slots[source.relation];

		FOR_ITEMS_APART(i, warp->count)
		{
			bool present = (places[i] != NO_ROW) & (rows[i] != NO_ROW);
			uint32_t id = READ_ONLY(source.ids + (int32_t) (present ? rows[i] : 0));

			places[i] = !present	   ? places[i]
						: id == NO_ROW ? NO_ROW
									   : places[i] + id * source.stride;
		}
	}
}

/* The same for every live item, through the memo. */
CALLED_ONCE void
groups_recall(const GroupTable *table, Warp *warp, const Stage *stage, uint32_t *groups)
{
	uint32_t *memo = table->memo.groups;
	ITEM_ARRAY uint32_t places[ITEMS];
	FLAG_ARRAY uint8_t unknown[ITEMS];

	memo_places(&table->memo, warp, places);
	FOR_ITEMS(i, warp->count)
	{
		groups[i] = places[i] != NO_ROW ? READ_CACHED(uint32_t, memo + places[i]) - 1 : NO_ROW;
		unknown[i] = warp->live[i] & (groups[i] == NO_ROW);
	}
	if (!tile_any(unknown, warp->count))
		return;
	program_run(warp, stage->ops, stage->deferred_ops);
	groups_find(table, warp, unknown, groups);
	FOR_ITEMS(i, warp->count)
		if (unknown[i] && places[i] != NO_ROW && groups[i] != NO_ROW)
			WRITE_SHARED(uint32_t, memo + places[i], groups[i] + 1);
}

/* Enters an existing group into the empty slots of an enlarged table. */
INLINE void
group_rehash(const GroupTable *table, uint32_t group)
{
	const uint64_t *record = group_record(table, group);
	uint64_t nulls = record_read(record, 0);
	uint64_t hash = HASH_SEED;
	int word = 1;

	for (int key = 0; key < table->key_count; word += record_field_words(table->outputs[key++]))
	{
		int kind = table->outputs[key].from.kind;

		hash = group_hash(hash, kind, record_field(record, word, kind), (nulls >> key) & 1);
	}
	for (uint64_t at = hash;; at++)
		if (atomic_swap64_if(table->slots + (at & (table->slot_count - 1)), 0,
							 SLOT_TAG(hash) | (group + 1)) == 0)
			return;
}

#endif
