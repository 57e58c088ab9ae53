#include "postgres.h"

#include "shared_table.h"

#include "common/hashfn.h"
#include "shared_state.h"
#include "storage/spin.h"

#define SLOTS 4096
#define SLOTS_A_KEY 8

typedef struct Slot
{
	uint64 key;
	uint64 last_used;
} Slot;

/* Followed by the values. */
typedef struct Slots
{
	slock_t lock;
	uint64 ticks;
	uint64 cleared; /* a slot that has not been used since is empty */
	Slot slots[SLOTS];
} Slots;

void
shared_table_declare(SharedTable *table)
{
	shared_area_declare(table->name, sizeof(Slots) + SLOTS * table->value_size, &table->memory);
}

static uint32
first_slot(uint64 key)
{
	return murmurhash32((uint32) key + murmurhash32(key >> 32)) % (SLOTS - SLOTS_A_KEY + 1);
}

static void *
value_of(const SharedTable *table, const Slot *slot)
{
	Slots *all = table->memory;

	return (char *) (all + 1) + (slot - all->slots) * table->value_size;
}

static Slot *
find_slot(Slots *all, uint64 key)
{
	Slot *first = &all->slots[first_slot(key)];

	for (Slot *slot = first; slot < first + SLOTS_A_KEY; slot++)
		if (slot->key == key && slot->last_used > all->cleared)
			return slot;
	return NULL;
}

static Slot *
oldest_slot(Slots *all, uint64 key)
{
	Slot *first = &all->slots[first_slot(key)];
	Slot *oldest = first;

	for (Slot *slot = first; slot < first + SLOTS_A_KEY; slot++)
		if (slot->last_used < oldest->last_used)
			oldest = slot;
	return oldest;
}

void *
shared_table_acquire(const SharedTable *table, uint64 key)
{
	Slots *all = table->memory;
	Slot *slot;

	SpinLockAcquire(&all->lock);
	if ((slot = find_slot(all, key)) == NULL)
	{
		slot = oldest_slot(all, key);
		memset(value_of(table, slot), 0, table->value_size);
	}
	*slot = (Slot){key, ++all->ticks};
	return value_of(table, slot);
}

void
shared_table_release(const SharedTable *table)
{
	SpinLockRelease(&((Slots *) table->memory)->lock);
}

void
shared_table_read(const SharedTable *table, uint64 key, void *value)
{
	Slots *all = table->memory;
	const Slot *slot;

	SpinLockAcquire(&all->lock);
	if ((slot = find_slot(all, key)) != NULL)
		memcpy(value, value_of(table, slot), table->value_size);
	else
		memset(value, 0, table->value_size);
	SpinLockRelease(&all->lock);
}

void
shared_table_clear(const SharedTable *table)
{
	Slots *all = table->memory;

	SpinLockAcquire(&all->lock);
	all->cleared = all->ticks;
	SpinLockRelease(&all->lock);
}
