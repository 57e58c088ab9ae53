#include "postgres.h"

#include "shared_state.h"

#include "feed/hints.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#define MOST_AREAS 8

typedef struct Area
{
	const char *name;
	Size size;
	void **address;
} Area;

typedef struct SharedState
{
	slock_t lock; /* for all but the counters */
	ServiceState service;
	bool cache_used;
	pg_atomic_uint64 counters[COUNTERS];
} SharedState;

static SharedState *shared;
static uint64 own_counters[COUNTERS];
static Area areas[MOST_AREAS];
static int area_count;
static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

void
shared_area_declare(const char *name, Size size, void **address)
{
	if (area_count == MOST_AREAS)
		elog(ERROR, "too many areas of shared memory");
	areas[area_count++] = (Area){name, size, address};
}

static void
request_memory(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	for (int at = 0; at < area_count; at++)
		RequestAddinShmemSpace(CACHELINEALIGN(areas[at].size));
}

static void
attach_memory(void)
{
	bool found = true;

	if (previous_startup_hook != NULL)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (const Area *area = areas; area < areas + area_count; area++)
	{
		*area->address = ShmemInitStruct(area->name, area->size, &found);
		if (!found)
			SpinLockInit((slock_t *) memset(*area->address, 0, area->size));
	}
	for (int counter = 0; !found && counter < COUNTERS; counter++)
		pg_atomic_init_u64(&shared->counters[counter], 0);
	LWLockRelease(AddinShmemInitLock);
}

void
shared_state_install(void)
{
	shared_area_declare("gpujoin", sizeof(SharedState), (void **) &shared);
	hints_install();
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

const DeviceReport *
service_device(void)
{
	return &shared->service.device;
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
	SpinLockRelease(&shared->lock);
}

uint64
counter_read_own(Counter counter)
{
	return own_counters[counter];
}

void
counter_add(Counter counter, uint64 amount)
{
	own_counters[counter] += amount;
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
