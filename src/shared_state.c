#include "postgres.h"

#include "shared_state.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#define HINTS 1024

typedef struct Hint
{
	Oid database;
	Oid relation;
	uint64 columns;
	double share;
} Hint;

typedef struct SharedState
{
	slock_t lock; /* for all but the counters */
	ServiceState service;
	bool cache_used;
	Hint hints[HINTS];
	pg_atomic_uint64 counters[COUNTERS];
} SharedState;

static SharedState *shared;
static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

static void
request_memory(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	RequestAddinShmemSpace(sizeof(SharedState));
}

static void
attach_memory(void)
{
	bool found;

	if (previous_startup_hook != NULL)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct("gpujoin", sizeof(SharedState), &found);
	if (!found)
	{
		memset(shared, 0, sizeof(SharedState));
		SpinLockInit(&shared->lock);
		for (int counter = 0; counter < COUNTERS; counter++)
			pg_atomic_init_u64(&shared->counters[counter], 0);
	}
	LWLockRelease(AddinShmemInitLock);
}

void
shared_state_install(void)
{
	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_memory;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
}

void
shared_state_require(void)
{
	if (shared == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("gpujoin must be loaded at server start"),
				errhint("Add gpujoin to shared_preload_libraries, and restart the server."));
}

ServiceState
service_state(void)
{
	ServiceState state;

	SpinLockAcquire(&shared->lock);
	state = shared->service;
	SpinLockRelease(&shared->lock);
	return state;
}

void
service_state_set(int pid, const DeviceReport *device)
{
	SpinLockAcquire(&shared->lock);
	shared->service.pid = pid;
	shared->service.generation++;
	if (device != NULL)
		shared->service.device = *device;
	shared->cache_used = false;
	memset(shared->hints, 0, sizeof(shared->hints));
	SpinLockRelease(&shared->lock);
}

void
counter_add(Counter counter, uint64 amount)
{
	if (amount > 0)
		pg_atomic_fetch_add_u64(&shared->counters[counter], (int64) amount);
}

uint64
counter_read(Counter counter)
{
	return pg_atomic_read_u64(&shared->counters[counter]);
}

void
counters_reset(void)
{
	for (int counter = 0; counter < COUNTERS; counter++)
		pg_atomic_write_u64(&shared->counters[counter], 0);
}

static Hint *
hint_slot(Oid relation)
{
	return &shared->hints[(murmurhash32(MyDatabaseId) + relation) % HINTS];
}

static bool
hint_is_for(const Hint *hint, Oid relation)
{
	return hint->database == MyDatabaseId && hint->relation == relation;
}

void
residency_hint_set(Oid relation, uint64 columns, double share)
{
	Hint *hint = hint_slot(relation);

	SpinLockAcquire(&shared->lock);
	if (hint_is_for(hint, relation) && share > 0)
		columns |= hint->columns;
	*hint = (Hint){MyDatabaseId, relation, columns, share};
	SpinLockRelease(&shared->lock);
}

double
residency_hint(Oid relation, uint64 columns)
{
	Hint hint;

	SpinLockAcquire(&shared->lock);
	hint = *hint_slot(relation);
	SpinLockRelease(&shared->lock);
	return hint_is_for(&hint, relation) && (columns & ~hint.columns) == 0 ? hint.share : 0;
}

bool
cache_may_hold_anything(void)
{
	bool used;

	SpinLockAcquire(&shared->lock);
	used = shared->cache_used;
	SpinLockRelease(&shared->lock);
	return used;
}

void
cache_note_use(void)
{
	SpinLockAcquire(&shared->lock);
	shared->cache_used = true;
	SpinLockRelease(&shared->lock);
}
