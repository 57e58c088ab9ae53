#include "postgres.h"

#include "activity.h"

#include "miscadmin.h"
#include "shared_state.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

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
	entry_count = MaxConnections + max_worker_processes;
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

static void
free_entry(void *argument)
{
	const Activity *activity = argument;

	SpinLockAcquire(&board->lock);
	board->entries[activity->entry].pid = 0;
	SpinLockRelease(&board->lock);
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
	*activity = (Activity){entry.progress, -1, {free_entry, activity}};
	for (int index = 0; index < entry_count && activity->entry < 0; index++)
		if (claim_entry(index, &entry))
		{
			activity->entry = index;
			MemoryContextRegisterResetCallback(CurrentMemoryContext, &activity->on_reset);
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
