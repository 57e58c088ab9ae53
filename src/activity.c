#include "postgres.h"

#include "activity.h"

#include "miscadmin.h"
#include "shared_state.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

/* One join can feed another, or wait under a cursor. */
#define ENTRIES_A_PROCESS 4
#define MOST_TRIES 64

typedef struct Board
{
	slock_t lock;
	ActivityEntry entries[FLEXIBLE_ARRAY_MEMBER];
} Board;

static Board *board;
static int entry_count;

void
activity_install(void)
{
	entry_count = (MaxConnections + max_worker_processes) * ENTRIES_A_PROCESS;
	shared_area_declare("gpujoin activity", sizeof(Board) + entry_count * sizeof(ActivityEntry),
						(void **) &board);
}

static bool
claim_entry(int index, const ActivityEntry *entry)
{
	bool is_free;

	SpinLockAcquire(&board->lock);
	is_free = board->entries[index].pid == 0;
	if (is_free)
		board->entries[index] = *entry;
	SpinLockRelease(&board->lock);
	return is_free;
}

void
activity_end(Activity *activity)
{
	if (activity->entry < 0)
		return;
	SpinLockAcquire(&board->lock);
	board->entries[activity->entry].pid = 0;
	SpinLockRelease(&board->lock);
	activity->entry = -1;
}

static void
end_on_reset(void *activity)
{
	activity_end(activity);
}

Activity *
activity_begin(const char *operation)
{
	Activity *activity = palloc(sizeof(Activity));
	ActivityEntry entry = {.pid = MyProcPid,
						   .user = GetUserId(),
						   .database = MyDatabaseId,
						   .started = GetCurrentTimestamp(),
						   .progress = {"", "", -1, -1, -1, -1, -1, -1}};

	strlcpy(entry.operation, operation, sizeof(entry.operation));
	*activity = (Activity){entry.progress, -1, {end_on_reset, activity}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &activity->on_reset);
	/* Each process begins at a place of its own, so the first try usually succeeds. */
	for (int tries = 0; tries < MOST_TRIES && activity->entry < 0; tries++)
	{
		int index = (int) (((int64) MyProcPid * ENTRIES_A_PROCESS + tries) % entry_count);

		if (claim_entry(index, &entry))
			activity->entry = index;
	}
	return activity;
}

void
activity_publish(const Activity *activity)
{
	if (activity->entry < 0)
		return;
	SpinLockAcquire(&board->lock);
	board->entries[activity->entry].progress = activity->progress;
	SpinLockRelease(&board->lock);
}

void
activity_set_phase(Activity *activity, const char *phase, int64 rows_done, int64 rows_total)
{
	strlcpy(activity->progress.phase, phase, sizeof(activity->progress.phase));
	activity->progress.rows_done = rows_done;
	activity->progress.rows_total = rows_total;
	activity_publish(activity);
}

/* Once there are batches, rows pass more than once and their count says little. */
void
activity_set_headway(Activity *activity, Headway headway)
{
	activity->progress.rows_done = headway.batches > 0 ? -1 : (int64) headway.source_rows;
	activity->progress.batch = headway.batches > 0 ? (int32) headway.batches : -1;
	activity_publish(activity);
}

int
activity_entry_count(void)
{
	return entry_count;
}

ActivityEntry
activity_entry(int index)
{
	ActivityEntry entry;

	SpinLockAcquire(&board->lock);
	entry = board->entries[index];
	SpinLockRelease(&board->lock);
	return entry;
}
