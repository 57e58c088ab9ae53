#include "compat.h"

#include "feed/index_scan.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "miscadmin.h"

struct OrderedScan
{
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *row;
};

OrderedScan *
ordered_scan_begin(Relation table, Oid index, Snapshot snapshot)
{
	OrderedScan *ordered = palloc(sizeof(OrderedScan));

	ordered->index = index_open(index, AccessShareLock);
	ordered->scan = begin_keyless_scan(table, ordered->index, snapshot);
	ordered->row = table_slot_create(table, NULL);
	index_rescan(ordered->scan, NULL, 0, NULL, 0);
	return ordered;
}

TupleTableSlot *
ordered_scan_next(OrderedScan *scan)
{
	CHECK_FOR_INTERRUPTS();
	return index_getnext_slot(scan->scan, ForwardScanDirection, scan->row) ? scan->row : NULL;
}

void
ordered_scan_end(OrderedScan *scan)
{
	ExecDropSingleTupleTableSlot(scan->row);
	index_endscan(scan->scan);
	index_close(scan->index, NoLock);
}
