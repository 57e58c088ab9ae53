#include "compat.h"

#include "compile/zones.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/memutils.h"
#include "zone.h"

#define UNIX_TIME_OF_2000 ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECONDS_A_DAY)
/* Past the last transition that the server stores; it repeats a cycle from there on. */
#define SURVEY_END (ZONE_CYCLE_START + 3 * ZONE_CYCLE)
/* A zone that is given as a POSIX rule has more, since that holds for all the past too. */
#define MOST_SURVEYED_TRANSITIONS 6000

/* The server keeps each zone that it has loaded, unchanged, for the life of the process. */
typedef struct KnownZone
{
	const pg_tz *zone;
	struct KnownZone *next;
	uint32 count; /* 0 if the device cannot describe it */
	Transition transitions[FLEXIBLE_ARRAY_MEMBER];
} KnownZone;

static pg_tz *
zone_named(const text *name)
{
	char spelling[TZ_STRLEN_MAX + 1];
	int seconds_east;
	int type;

	text_to_cstring_buffer(name, spelling, sizeof(spelling));
	type = abbreviation_type(downcase_truncate_identifier(spelling, (int) strlen(spelling), false),
							 &seconds_east);
	if (type == TZ || type == DTZ)
		return pg_tzset_offset(-seconds_east);
	return type == UNKNOWN_FIELD ? pg_tzset(spelling) : NULL;
}

pg_tz *
zone_of_datum(Datum datum, Oid type)
{
	const Interval *east;

	if (type != INTERVALOID)
		return zone_named(DatumGetTextPP(datum));
	east = DatumGetIntervalP(datum);
	if (east->month != 0 || east->day != 0 || east->time / USECS_PER_DAY != 0)
		return NULL;
	return pg_tzset_offset(-(east->time / USECS_PER_SEC));
}

/* Whether the server's clock shows the instant at this offset. A zone with leap seconds does not.
 */
static bool
shows_offset(const pg_tz *zone, pg_time_t instant, int64 offset)
{
	const struct pg_tm *local = pg_localtime(&instant, zone);

	return local != NULL && local->tm_gmtoff == offset &&
		   (instant + offset - local->tm_sec) % SECS_PER_MINUTE == 0;
}

/* Returns how many transitions there are before SURVEY_END, or 0. */
static uint32
survey_transitions(const pg_tz *zone, Transition *transitions)
{
	pg_time_t instant = UNIX_TIME_OF_2000 - ZONE_HORIZON;

	for (uint32 count = 1; count < MOST_SURVEYED_TRANSITIONS; count++)
	{
		long before;
		long after;
		int is_summer;
		pg_time_t next;
		int found =
			pg_next_dst_boundary(&instant, &before, &is_summer, &next, &after, &is_summer, zone);

		if (found >= 0 && count == 1)
			transitions[0] = transition_at(-ZONE_HORIZON, before);
		if (found < 0 || before != transition_offset(transitions[count - 1]))
			break;
		if (found == 0 || next >= UNIX_TIME_OF_2000 + SURVEY_END)
			return shows_offset(zone, UNIX_TIME_OF_2000 - ZONE_HORIZON,
								transition_offset(transitions[0])) &&
						   shows_offset(zone, UNIX_TIME_OF_2000 + SURVEY_END - 1, before)
					   ? count
					   : 0;
		transitions[count] = transition_at(next - UNIX_TIME_OF_2000, after);
		/* At the very instant of the last stored transition, the server knows of no later one. */
		instant = next + 1;
	}
	return 0;
}

static uint32
transitions_before(const Transition *transitions, uint32 count, int64 time)
{
	while (transition_time(transitions[count - 1]) >= time)
		count--;
	return count;
}

/* Returns how many of the transitions describe the zone, or 0 if the later ones are no repetition.
 */
static uint32
cut_after_cycle(Transition *transitions, uint32 count)
{
	uint32 start = transitions_before(transitions, count, ZONE_CYCLE_START);
	uint32 end = transitions_before(transitions, count, ZONE_CYCLE_START + ZONE_CYCLE);
	int64 last_offset = transition_offset(transitions[end - 1]);

	if (count != start + 3 * (end - start) ||
		last_offset != transition_offset(transitions[start - 1]))
		return 0;
	for (uint32 at = end; at < count; at++)
		if (transitions[at] != transitions[at - (end - start)] + ZONE_CYCLE * TRANSITION_OFFSETS)
			return 0;
	if (end == count)
		transitions[end] = transition_at(ZONE_HORIZON, last_offset);
	return end + 1;
}

static const KnownZone *
known_zone(const pg_tz *zone)
{
	static KnownZone *all = NULL;
	KnownZone *known;
	Transition *transitions;
	uint32 count;

	for (known = all; known != NULL; known = known->next)
		if (known->zone == zone)
			return known;
	transitions = palloc(MOST_SURVEYED_TRANSITIONS * sizeof(Transition));
	if ((count = survey_transitions(zone, transitions)) > 0)
		count = cut_after_cycle(transitions, count);
	known = MemoryContextAlloc(TopMemoryContext, sizeof(KnownZone) + count * sizeof(Transition));
	*known = (KnownZone){zone, all, count};
	memcpy(known->transitions, transitions, count * sizeof(Transition));
	pfree(transitions);
	return all = known;
}

/* The operations of one program share a copy. The planner's programs never run, and need none. */
static bool
place_transitions(Program *program, const KnownZone *known)
{
	size_t size = known->count * sizeof(Transition);

	if (program->zone == known->zone || program->host == NULL)
		return true;
	if (!constants_have_room(program->constants, size))
		return false;
	program->zone = known->zone;
	program->zone_offset = constants_extend(program->constants, size);
	memcpy(program->constants->data + program->zone_offset, known->transitions, size);
	return true;
}

static void
emit_at_offset(Program *program, int code, int unit, int64 offset, int target)
{
	if (code != OP_FROM_LOCAL)
		emit_move(program, OP_ADD_MICROSECONDS, offset, target);
	if (code == OP_TRUNCATE_LOCAL)
		emit_fallible(program, OP_DATE_TRUNC, VALUE_WORD, target, target)->flag = unit;
	if (code != OP_TO_LOCAL)
		emit_move(program, OP_ADD_MICROSECONDS, -offset, target);
}

bool
emit_in_zone(Program *program, int code, int unit, const pg_tz *zone, int target)
{
	const KnownZone *known = known_zone(zone);
	long seconds_east;
	Op *op;

	if (known->count == 0)
		return false;
	if (pg_get_timezone_offset(zone, &seconds_east))
	{
		emit_at_offset(program, code, unit, seconds_east * USECS_PER_SEC, target);
		return true;
	}
	if (!place_transitions(program, known))
		return false;
	op = emit_fallible(program, code, VALUE_WORD, target, target);
	op->flag = unit;
	op->constant = (Value){program->zone_offset, known->count};
	return true;
}
