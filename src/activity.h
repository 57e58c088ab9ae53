/*
 * Long operations report here how far they are, for gpujoin.activity.
 */
#ifndef GPUJOIN_ACTIVITY_H
#define GPUJOIN_ACTIVITY_H

#include "datatype/timestamp.h"
#include "protocol/protocol.h"

/* An empty string or a negative number shows as NULL. */
typedef struct ActivityProgress
{
	char method[16];
	char phase[16];
	int64 rows_done; /* in this phase */
	int64 rows_total;
	int32 batch;
	int32 batches;
	int32 tables;
	float4 recall;
} ActivityProgress;

typedef struct ActivityEntry
{
	int pid; /* 0 if the entry is free */
	Oid user;
	Oid database;
	char operation[32];
	TimestampTz started;
	ActivityProgress progress;
} ActivityEntry;

typedef struct Activity
{
	ActivityProgress progress; /* the caller's to change, and then to publish */
	int entry;				   /* -1 if all were taken, or it has ended */
	MemoryContextCallback on_reset;
} Activity;

extern void activity_install(void);

/* It is shown until it ends, or the current memory context is reset, as it is by an error. */
extern Activity *activity_begin(const char *operation);
extern void activity_end(Activity *activity);
extern void activity_publish(const Activity *activity);
/* These two publish too. */
extern void activity_set_phase(Activity *activity, const char *phase, int64 rows_done,
							   int64 rows_total);
extern void activity_set_headway(Activity *activity, Headway headway);

extern int activity_entry_count(void);
extern ActivityEntry activity_entry(int index);

#endif
