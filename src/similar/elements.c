#include "postgres.h"

#include "similar/elements.h"

#include "miscadmin.h"
#include "protocol/similar_messages.h"

#define FIRST_ROOM 1024
#define MOST_RANKED 256
#define RANKED_AT_ONCE 8

typedef int32 FourInts __attribute__((vector_size(4 * sizeof(int32))));

#define ST_SORT sort_elements
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

Elements
elements_create(void)
{
	return (Elements){.values = palloc(FIRST_ROOM * sizeof(uint64)), .room = FIRST_ROOM};
}

/* Sorts them and drops repeats. */
static void
settle(Elements *elements)
{
	uint32 kept = 0;

	CHECK_FOR_INTERRUPTS();
	sort_elements(elements->values, elements->count);
	for (uint32 at = 0; at < elements->count; at++)
		if (kept == 0 || elements->values[at] != elements->values[kept - 1])
			elements->values[kept++] = elements->values[at];
	elements->count = kept;
	if (kept > MOST_SET_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a value cannot have more than %d distinct elements or trigrams",
					   MOST_SET_SIZE));
}

/* Repeats go first, so a long value needs room only for its distinct elements. */
void
elements_make_room(Elements *elements)
{
	settle(elements);
	if (elements->count < elements->room / 2)
		return;
	elements->room *= 2;
	elements->values = repalloc(elements->values, elements->room * sizeof(uint64));
}

/*
 * Puts each of a few narrow elements after those that are less, so that repeats share a place. This
 * compares all pairs, but several at once and with no branch to mispredict.
 */
static uint32
take_by_rank(const uint64 *values, uint32 count, uint32 *words)
{
	/* Processors compare signed numbers, so the top bit is turned over. */
	union
	{
		int32 single[MOST_RANKED + RANKED_AT_ONCE];
		FourInts four[(MOST_RANKED + RANKED_AT_ONCE) / 4];
	} keys;
	uint32 kept = 0;

	for (uint32 at = 0; at < count; at++)
		keys.single[at] = (int32) values[at] ^ PG_INT32_MIN;
	memset(keys.single + count, 0, RANKED_AT_ONCE * sizeof(int32));
	memset(words, 0, count * sizeof(uint32));
	for (uint32 first = 0; first < count; first += RANKED_AT_ONCE)
	{
		FourInts ranks[2] = {0};

		for (uint32 at = 0; at < count; at++)
		{
			ranks[0] -= keys.four[first / 4] > keys.single[at];
			ranks[1] -= keys.four[first / 4 + 1] > keys.single[at];
		}
		for (uint32 at = 0; at < Min(count - first, RANKED_AT_ONCE); at++)
			words[ranks[at / 4][at % 4]] = (uint32) values[first + at];
	}
	/* A zero after the first place is the gap that a repeat left. */
	for (uint32 at = 0; at < count; at++)
	{
		uint32 word = words[at];

		words[kept] = word;
		kept += word != 0 || at == 0;
	}
	return kept;
}

static uint32
take_by_sorting(Elements *elements, bool are_wide, uint32 *words)
{
	for (uint32 at = 0; !are_wide && at < elements->count; at++)
		elements->values[at] = (uint32) elements->values[at];
	settle(elements);
	if (are_wide)
	{
		memcpy(words, elements->values, elements->count * sizeof(uint64));
		return 2 * elements->count;
	}
	for (uint32 at = 0; at < elements->count; at++)
		words[at] = (uint32) elements->values[at];
	return elements->count;
}

uint32
elements_take(Elements *elements, bool are_wide, uint32 *words)
{
	uint32 count = are_wide || elements->count > MOST_RANKED
					   ? take_by_sorting(elements, are_wide, words)
					   : take_by_rank(elements->values, elements->count, words);

	elements->count = 0;
	return count;
}
