/*
 * Gives back the cache's memory when a table's file goes. No answer depends on it.
 */
#ifndef GPUJOIN_FORGET_H
#define GPUJOIN_FORGET_H

#include "connection.h"

extern void forget_hooks_install(void);
/* A zero in a pattern matches anything. Returns the bytes freed. */
extern uint64 forget_tables(const TableKey *patterns, int count);

#endif
