#include "compat.h"

#include "feed/workers.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/instrument.h"
#include "feed/reader.h"
#include "miscadmin.h"
#include "settings.h"

/* A worker takes about as long to start as this many pages take to read. */
#define PAGES_A_WORKER 1024

enum
{
	KEY_WORKLIST = 1,
	KEY_USAGE
};

typedef struct Usage
{
	BufferUsage buffers;
	WalUsage wal;
} Usage;

int
workers_wanted(Relation table, BlockNumber pages)
{
	if (RelationUsesLocalBuffers(table) || IsParallelWorker() || !IsUnderPostmaster ||
		pages < 2 * PAGES_A_WORKER)
		return 0;
	return Min((int) (pages / PAGES_A_WORKER) - 1,
			   Min(settings_feed_workers(), max_parallel_workers));
}

Workers
workers_launch(int count, const Worklist *work, Snapshot snapshot)
{
	ParallelContext *context;
	Worklist *shared;
	Usage *usage;

	PushActiveSnapshot(snapshot);
	EnterParallelMode();
	context = CreateParallelContext("gpujoin", "gpujoin_feed_main", count);
	shm_toc_estimate_chunk(&context->estimator, work->size);
	shm_toc_estimate_chunk(&context->estimator, count * sizeof(Usage));
	shm_toc_estimate_keys(&context->estimator, 2);
	InitializeParallelDSM(context);
	shared = memcpy(shm_toc_allocate(context->toc, work->size), work, work->size);
	usage = memset(shm_toc_allocate(context->toc, count * sizeof(Usage)), 0, count * sizeof(Usage));
	shm_toc_insert(context->toc, KEY_WORKLIST, shared);
	shm_toc_insert(context->toc, KEY_USAGE, usage);
	LaunchParallelWorkers(context);
	return (Workers){context, shared};
}

int
workers_finish(Workers workers, Worklist *work)
{
	Usage *usage = shm_toc_lookup(workers.context->toc, KEY_USAGE, false);
	int launched = workers.context->nworkers_launched;

	WaitForParallelWorkersToFinish(workers.context);
	for (int worker = 0; worker < launched; worker++)
		InstrAccumParallelQuery(&usage[worker].buffers, &usage[worker].wal);
	memcpy(work, workers.work, work->size);
	DestroyParallelContext(workers.context);
	ExitParallelMode();
	PopActiveSnapshot();
	return launched;
}

/* A worker that cannot reach the service claims nothing, and leaves the pages to the others. */
void
gpujoin_feed_main(dsm_segment *segment, shm_toc *contents)
{
	Worklist *work = shm_toc_lookup(contents, KEY_WORKLIST, false);
	Usage *usage = (Usage *) shm_toc_lookup(contents, KEY_USAGE, false) + ParallelWorkerNumber;
	Connection *connection = connection_create();
	Relation table;

	if (pg_atomic_read_u32(&work->next_claim) >= work->claim_count || !connection_open(connection))
		return;
	InstrStartParallelQuery();
	table = table_open(work->relation, AccessShareLock);
	reader_run(reader_create(table, GetActiveSnapshot(), connection, work, false), work,
			   InvalidBlockNumber);
	table_close(table, AccessShareLock);
	InstrEndParallelQuery(&usage->buffers, &usage->wal);
}
