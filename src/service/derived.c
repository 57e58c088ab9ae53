#include "service/derived.h"

#include "service/support.h"

#define MOST_DERIVED 64

static Derived *newest;
static uint32_t count;

uint64_t
derived_size(const Derived *derived)
{
	uint64_t size = 0;

	for (uint32_t at = 0; at < derived->block_count; at++)
		size += derived->blocks[at].size;
	return size;
}

static bool
keys_equal(const DerivedKey *a, const DerivedKey *b)
{
	return memcmp(a->work, b->work, sizeof(a->work)) == 0 && a->origin_count == b->origin_count &&
		   memcmp(a->origins, b->origins, a->origin_count * sizeof(Origin)) == 0;
}

static Derived *
put_first(Derived *derived)
{
	__atomic_fetch_add(&derived->references, 1, __ATOMIC_RELAXED);
	derived->next = newest;
	return newest = derived;
}

Derived *
derived_find(DerivedKey key)
{
	for (Derived **link = &newest; *link != NULL; link = &(*link)->next)
	{
		Derived *derived = *link;

		if (!keys_equal(&derived->key, &key))
			continue;
		*link = derived->next;
		return put_first(derived);
	}
	return NULL;
}

void
derived_add(DerivedKey key, Derived *derived)
{
	derived->key = key;
	derived->key.origins = host_duplicate(key.origins, key.origin_count * sizeof(Origin));
	derived->references = 1;
	put_first(derived);
	count++;
}

bool
derived_are_many(void)
{
	return count >= MOST_DERIVED;
}

void
derived_release(Stream *stream, Derived *derived)
{
	if (derived == NULL || __atomic_sub_fetch(&derived->references, 1, __ATOMIC_ACQ_REL) > 0)
		return;
	for (uint32_t at = 0; at < derived->block_count; at++)
		device_release(stream, derived->blocks[at].address, derived->blocks[at].size);
	free(derived->blocks);
	free(derived->key.origins);
	free(derived);
}

static uint64_t
drop(Stream *stream, Derived **link)
{
	Derived *derived = *link;
	uint64_t size = derived_size(derived);

	*link = derived->next;
	count--;
	derived_release(stream, derived);
	return size;
}

uint64_t
derived_drop_oldest(Stream *stream)
{
	Derived **link = &newest;

	if (newest == NULL)
		return 0;
	while ((*link)->next != NULL)
		link = &(*link)->next;
	return drop(stream, link);
}

static bool
comes_from(const Derived *derived, const Column *column)
{
	for (uint32_t at = 0; at < derived->key.origin_count; at++)
		if (derived->key.origins[at].column == column)
			return true;
	return false;
}

uint64_t
derived_drop_from(Stream *stream, const Column *column)
{
	uint64_t size = 0;

	for (Derived **link = &newest; *link != NULL;)
		if (comes_from(*link, column))
			size += drop(stream, link);
		else
			link = &(*link)->next;
	return size;
}
