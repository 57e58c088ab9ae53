#include "postgres.h"

#include "similar/elements.h"

#include "miscadmin.h"
#include "protocol/similar_messages.h"

#define FIRST_ROOM 1024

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

void
elements_settle(Elements *elements)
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
	elements_settle(elements);
	if (elements->count < elements->room / 2)
		return;
	elements->room *= 2;
	elements->values = repalloc(elements->values, elements->room * sizeof(uint64));
}
