/*
 * A set while it is gathered.
 */
#ifndef GPUJOIN_ELEMENTS_H
#define GPUJOIN_ELEMENTS_H

typedef struct Elements
{
	uint64 *values;
	uint32 count;
	uint32 room;
} Elements;

extern Elements elements_create(void);
/* Sorts them and drops repeats. Raises an error if too many remain. */
extern void elements_settle(Elements *elements);
extern void elements_make_room(Elements *elements);

static inline void
elements_add(Elements *elements, uint64 value)
{
	if (elements->count == elements->room)
		elements_make_room(elements);
	elements->values[elements->count++] = value;
}

#endif
