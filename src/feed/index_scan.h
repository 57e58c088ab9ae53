/*
 * Reads a table's visible rows in the order of a GiST index's leaves.
 *
 * It is PostgreSQL's own scan, with no keys. That follows concurrent splits and HOT chains, and
 * takes the predicate locks.
 */
#ifndef GPUJOIN_INDEX_SCAN_H
#define GPUJOIN_INDEX_SCAN_H

#include "executor/tuptable.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

typedef struct OrderedScan OrderedScan;

extern OrderedScan *ordered_scan_begin(Relation table, Oid index, Snapshot snapshot);
/* NULL after the last row. */
extern TupleTableSlot *ordered_scan_next(OrderedScan *scan);
extern void ordered_scan_end(OrderedScan *scan);

#endif
