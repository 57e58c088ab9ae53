#include "postgres.h"

#include "feed/backlog.h"

#include "miscadmin.h"
#include "shared_state.h"
#include "storage/spin.h"

#define MOST_LOADS 1024

typedef struct Backlog
{
	slock_t lock;
	int loader_pid;
	Load running;
	uint64 first; /* positions in a ring */
	uint64 end;
	Load loads[MOST_LOADS];
} Backlog;

static Backlog *backlog;

void
backlog_install(void)
{
	shared_area_declare("gpujoin backlog", sizeof(Backlog), (void **) &backlog);
}

static Load *
load_at(uint64 position)
{
	return &backlog->loads[position % MOST_LOADS];
}

static bool
covers(const Load *load, const Load *other)
{
	for (int word = 0; word < ATTRIBUTE_WORDS; word++)
		if ((other->attributes[word] & ~load->attributes[word]) != 0)
			return false;
	return load->hint.file == other->hint.file;
}

static void
enqueue(const Load *load)
{
	for (uint64 position = backlog->first; position < backlog->end; position++)
	{
		Load *waiting = load_at(position);

		if (waiting->hint.file != load->hint.file)
			continue;
		waiting->hint.columns |= load->hint.columns;
		for (int word = 0; word < ATTRIBUTE_WORDS; word++)
			waiting->attributes[word] |= load->attributes[word];
		return;
	}
	if (backlog->end - backlog->first < MOST_LOADS)
		*load_at(backlog->end++) = *load;
}

void
backlog_add(const Load *load)
{
	SpinLockAcquire(&backlog->lock);
	if (backlog->loader_pid == 0 || !covers(&backlog->running, load))
		enqueue(load);
	SpinLockRelease(&backlog->lock);
}

bool
backlog_needs_loader(void)
{
	bool needs;

	SpinLockAcquire(&backlog->lock);
	needs = backlog->loader_pid == 0 && backlog->first < backlog->end;
	SpinLockRelease(&backlog->lock);
	return needs;
}

bool
backlog_take(Load *load)
{
	bool takes;

	SpinLockAcquire(&backlog->lock);
	takes = backlog->first < backlog->end &&
			(backlog->loader_pid == 0 || (backlog->loader_pid == MyProcPid &&
										  load_at(backlog->first)->database == MyDatabaseId));
	if (takes)
	{
		backlog->loader_pid = MyProcPid;
		*load = backlog->running = *load_at(backlog->first++);
	}
	SpinLockRelease(&backlog->lock);
	return takes;
}

void
backlog_resign(void)
{
	SpinLockAcquire(&backlog->lock);
	backlog->loader_pid = 0;
	SpinLockRelease(&backlog->lock);
}

void
backlog_drop_database(Oid database)
{
	uint64 kept;

	SpinLockAcquire(&backlog->lock);
	kept = backlog->first;
	for (uint64 position = backlog->first; position < backlog->end; position++)
		if (load_at(position)->database != database)
			*load_at(kept++) = *load_at(position);
	backlog->end = kept;
	SpinLockRelease(&backlog->lock);
}
