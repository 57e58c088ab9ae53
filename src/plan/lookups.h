/*
 * Recognises a join that a few index lookups answer. Its parts can look costly, since they lack the
 * selective condition, and weighing them for the device would add a tenth to its planning.
 */
#ifndef GPUJOIN_LOOKUPS_H
#define GPUJOIN_LOOKUPS_H

#include "nodes/pathnodes.h"

/* Whether nested loops can join these relations for less than a task's fixed cost. */
extern bool lookups_beat_any_task(List *rels);

#endif
