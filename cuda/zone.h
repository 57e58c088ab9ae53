/*
 * A time zone, as the list of its transitions. Times are seconds from 2000-01-01.
 */
#ifndef GPUJOIN_ZONE_H
#define GPUJOIN_ZONE_H

#include "portable.h"

#define SECONDS_A_DAY ((int64_t) 86400)
/* The calendar repeats every 400 years, and so do a zone's rules from the start of 2100 on. */
#define DAYS_A_CYCLE 146097
#define ZONE_CYCLE (DAYS_A_CYCLE * SECONDS_A_DAY)
#define ZONE_CYCLE_START (36525 * SECONDS_A_DAY)
/* The earliest and the latest transition that can be written down are this far from 2000. */
#define ZONE_HORIZON (((int64_t) 1 << 39) - 1)

/* When it happens, and in its low bits the seconds east of UTC from then on. */
typedef int64_t Transition;

#define TRANSITION_OFFSETS ((int64_t) 1 << 24)

/* The first transition is at the earliest time, and the last comes after the first cycle. */
typedef struct Zone
{
	const Transition *transitions;
	uint32_t count; /* at least 2 */
} Zone;

INLINE Transition
transition_at(int64_t time, int64_t offset)
{
	return time * TRANSITION_OFFSETS + TRANSITION_OFFSETS / 2 + offset;
}

INLINE int64_t
transition_time(Transition transition)
{
	return transition >> 24;
}

INLINE int64_t
transition_offset(Transition transition)
{
	return (transition & (TRANSITION_OFFSETS - 1)) - TRANSITION_OFFSETS / 2;
}

/* The corresponding time in the first cycle, for one that is later. */
INLINE int64_t
zone_listed_time(int64_t time)
{
	return time < ZONE_CYCLE_START ? time
								   : ZONE_CYCLE_START + (time - ZONE_CYCLE_START) % ZONE_CYCLE;
}

/* The transition in force at a listed time. Another follows it. */
INLINE const Transition *
zone_find(Zone zone, int64_t time)
{
	const Transition *found = zone.transitions;

	for (uint32_t span = zone.count - 1; span > 1; span -= span / 2)
		found += transition_time(found[span / 2]) <= time ? span / 2 : 0;
	return found;
}

INLINE int64_t
zone_offset_at_instant(Zone zone, int64_t instant)
{
	return transition_offset(*zone_find(zone, zone_listed_time(instant)));
}

/*
 * PostgreSQL considers only the first transition since a day earlier. A local time that this skips
 * has the old offset, and one that it repeats the new.
 */
INLINE int64_t
zone_offset_at_local(Zone zone, int64_t local)
{
	int64_t day_earlier = zone_listed_time(local - SECONDS_A_DAY);
	const Transition *old = zone_find(zone, day_earlier);
	int64_t new_offset = transition_offset(old[1]);

	return day_earlier + SECONDS_A_DAY - new_offset >= transition_time(old[1])
			   ? new_offset
			   : transition_offset(*old);
}

#endif
