/*
 * What the planner knows of the cache: how much of each column the last scans found resident. Hints
 * guide costs and nothing else, so one may be lost or out of date.
 */
#ifndef GPUJOIN_HINTS_H
#define GPUJOIN_HINTS_H

#include "utils/relcache.h"

/* Less than this share of a table's pages is not worth a load. */
#define LEAST_MISSING_SHARE 0.01

/* Some columns of a table. */
typedef struct HintKey
{
	uint64 file;	/* so a table that is rewritten starts afresh */
	uint64 columns; /* a bit for each, by its number modulo 64 */
} HintKey;

extern void hints_install(void);
extern void hints_clear(void);

extern HintKey hint_key(Relation table, const AttrNumber *attributes, int count);
/* Of the pages for which all the columns are resident. */
extern double hint_share(HintKey key);
extern void hint_set_share(HintKey key, double share);
/* For a while, no load is tried that includes all these columns. */
extern void hint_set_unloadable(HintKey key);
extern bool hint_is_unloadable(HintKey key);
extern void hint_forget(Relation table);

/* Makes the cached plans that read the table weigh it again. */
extern void replan_in_this_backend(Oid table);
extern void replan_in_all_backends(Oid table);

#endif
