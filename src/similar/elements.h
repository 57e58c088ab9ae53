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
extern void elements_make_room(Elements *elements);
/*
 * Moves the distinct elements to `words` in ascending order, two words to a wide one, and returns
 * the count of words. Raises an error if there are more than MOST_SET_SIZE.
 */
extern uint32 elements_take(Elements *elements, bool are_wide, uint32 *words);

static inline void
elements_add(Elements *elements, uint64 value)
{
	if (elements->count == elements->room)
		elements_make_room(elements);
	elements->values[elements->count++] = value;
}

#endif
