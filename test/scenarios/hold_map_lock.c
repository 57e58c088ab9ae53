/*
 * Locks the first page of a table's visibility map, which no SQL command does for long.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/visibilitymap.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(hold_map_lock);

/* hold_map_lock(table regclass, exclusive boolean) holds the lock until it is cancelled. */
Datum
hold_map_lock(PG_FUNCTION_ARGS)
{
	Relation table = table_open(PG_GETARG_OID(0), AccessShareLock);
	Buffer buffer = InvalidBuffer;

	visibilitymap_pin(table, 0, &buffer);
	LockBuffer(buffer, PG_GETARG_BOOL(1) ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE);
	while (!QueryCancelPending && !ProcDiePending)
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, -1, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
	UnlockReleaseBuffer(buffer);
	table_close(table, AccessShareLock);
	CHECK_FOR_INTERRUPTS();
	PG_RETURN_VOID();
}
