/*
 * The loads that wait for the background loader, in the order in which they were asked for.
 */
#ifndef GPUJOIN_BACKLOG_H
#define GPUJOIN_BACKLOG_H

#include "access/htup_details.h"
#include "feed/hints.h"

#define ATTRIBUTE_WORDS (MaxHeapAttributeNumber / 64 + 1)

typedef struct Load
{
	Oid database;
	Oid relation;
	HintKey hint;
	double share; /* of its pages that the planner expects to become resident */
	uint64 attributes[ATTRIBUTE_WORDS]; /* a bit for each */
} Load;

extern void backlog_install(void);
/* Joins it to one that waits for the same table, and drops it if the backlog is full. */
extern void backlog_add(const Load *load);
/* Whether loads are waiting, and no loader is at work. */
extern bool backlog_needs_loader(void);

/*
 * Makes this process the only loader, and gives it the first load. Fails if there is another
 * loader, or if this one is connected to another database than that load's.
 */
extern bool backlog_take(Load *load);
extern void backlog_resign(void);
extern void backlog_drop_database(Oid database);

static inline void
load_add_attribute(Load *load, AttrNumber attribute)
{
	load->attributes[attribute / 64] |= (uint64) 1 << (attribute % 64);
}

static inline bool
load_has_attribute(const Load *load, int attribute)
{
	return load->attributes[attribute / 64] >> (attribute % 64) & 1;
}

#endif
