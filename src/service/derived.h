/*
 * What the cache keeps beside its columns: memory that was computed from some of them, and goes
 * when any of those does. Only derived_release may be called without the cache's lock.
 */
#ifndef GPUJOIN_DERIVED_H
#define GPUJOIN_DERIVED_H

#include "service/chunk.h"
#include "service/memory.h"

/* Some rows of a cached column. Its fields leave no padding. */
typedef struct Origin
{
	Column *column;
	uint64_t place; /* among those that were read together */
	uint32_t first_row;
	uint32_t end_row;
} Origin;

typedef struct DerivedKey
{
	uint8_t work[FINGERPRINT_SIZE];
	Origin *origins;
	uint32_t origin_count;
} DerivedKey;

/* The head of a host allocation, which is freed with the last reference. */
typedef struct Derived
{
	struct Derived *next; /* the most recently used first */
	DerivedKey key;
	Block *blocks;
	uint32_t block_count;
	uint32_t references;
} Derived;

extern uint64_t derived_size(const Derived *derived);
/* Both give the caller a reference. */
extern Derived *derived_find(DerivedKey key);
extern void derived_add(DerivedKey key, Derived *derived);
extern bool derived_are_many(void);
/* These return the bytes that no longer count as cached; the first, 0 if nothing is left. */
extern uint64_t derived_drop_oldest(Stream *stream);
extern uint64_t derived_drop_from(Stream *stream, const Column *column);
extern void derived_release(Stream *stream, Derived *derived);

#endif
