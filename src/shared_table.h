/*
 * A hash table of fixed size in shared memory, which forgets its least recently used entries.
 */
#ifndef GPUJOIN_SHARED_TABLE_H
#define GPUJOIN_SHARED_TABLE_H

typedef struct SharedTable
{
	const char *name;
	Size value_size;
	void *memory;
} SharedTable;

/* Call it while the library is preloaded. */
extern void shared_table_declare(SharedTable *table);
/* Returns the key's value, which starts as zeros, and holds a spinlock until it is released. */
extern void *shared_table_acquire(const SharedTable *table, uint64 key);
extern void shared_table_release(const SharedTable *table);
/* Copies the key's value, or zeros, and takes no other key's place. */
extern void shared_table_read(const SharedTable *table, uint64 key, void *value);
extern void shared_table_clear(const SharedTable *table);

#endif
