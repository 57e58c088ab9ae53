/*
 * The functions behind gpujoin.devices, gpujoin.stats and gpujoin.activity.
 */
#include "postgres.h"

#include "activity.h"
#include "catalog/pg_authid.h"
#include "connection.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "shared_state.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(gpujoin_check_preloaded);
PG_FUNCTION_INFO_V1(gpujoin_devices);
PG_FUNCTION_INFO_V1(gpujoin_stats);
PG_FUNCTION_INFO_V1(gpujoin_reset_stats);
PG_FUNCTION_INFO_V1(gpujoin_activity);

Datum
gpujoin_check_preloaded(PG_FUNCTION_ARGS)
{
	shared_state_require();
	PG_RETURN_VOID();
}

static void
put_row(FunctionCallInfo fcinfo, Datum *values)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values,
						 palloc0(result->setDesc->natts));
}

Datum
gpujoin_devices(PG_FUNCTION_ARGS)
{
	Connection *connection = connection_create();
	Reply reply;

	shared_state_require();
	InitMaterializedSRF(fcinfo, 0);
	connection_open(connection);
	reply = connection_request(connection, (Request){.kind = REQUEST_DEVICE});
	for (uint64 at = 0; reply.kind == REPLY_DONE && at < reply.value; at++)
	{
		const DeviceReport *device = (const DeviceReport *) connection->line.buffer + at;

		put_row(fcinfo,
				(Datum[]){CStringGetTextDatum(device->name),
						  CStringGetTextDatum(device->is_cuda ? "cuda" : "cpu"),
						  UInt64GetDatum(device->memory_total), UInt64GetDatum(device->memory_used),
						  UInt64GetDatum(device->cache_size), UInt64GetDatum(device->cache_used),
						  Int32GetDatum(service_state().pid)});
	}
	connection_close(connection);
	return 0;
}

Datum
gpujoin_stats(PG_FUNCTION_ARGS)
{
	Datum values[COUNTERS];

	shared_state_require();
	InitMaterializedSRF(fcinfo, 0);
	for (int counter = 0; counter < COUNTERS; counter++)
		values[counter] = UInt64GetDatum(counter_read(counter));
	values[COUNTER_QUEUE_TIME] = Float8GetDatum((double) counter_read(COUNTER_QUEUE_TIME) / 1e6);
	put_row(fcinfo, values);
	return 0;
}

Datum
gpujoin_reset_stats(PG_FUNCTION_ARGS)
{
	shared_state_require();
	counters_reset();
	PG_RETURN_VOID();
}

/* The counts would tell of rows that the caller may not read, so others see only who is at work. */
static void
put_activity(const ReturnSetInfo *result, const ActivityEntry *entry, bool is_hidden)
{
	const ActivityProgress *progress = &entry->progress;
	const NullableDatum columns[] = {
		{Int32GetDatum(entry->pid), false},
		{ObjectIdGetDatum(entry->user), false},
		{ObjectIdGetDatum(entry->database), false},
		{CStringGetTextDatum(is_hidden ? "<insufficient privilege>" : entry->operation), false},
		{TimestampTzGetDatum(entry->started), is_hidden},
		{CStringGetTextDatum(progress->method), is_hidden || progress->method[0] == '\0'},
		{CStringGetTextDatum(progress->phase), is_hidden || progress->phase[0] == '\0'},
		{Int64GetDatum(progress->rows_done), is_hidden || progress->rows_done < 0},
		{Int64GetDatum(progress->rows_total), is_hidden || progress->rows_total < 0},
		{Int32GetDatum(progress->batch), is_hidden || progress->batch < 0},
		{Int32GetDatum(progress->batches), is_hidden || progress->batches < 0},
		{Int32GetDatum(progress->tables), is_hidden || progress->tables < 0},
		{Float4GetDatum(progress->recall), is_hidden || progress->recall < 0}};
	Datum values[lengthof(columns)];
	bool nulls[lengthof(columns)];

	for (size_t at = 0; at < lengthof(columns); at++)
	{
		values[at] = columns[at].value;
		nulls[at] = columns[at].isnull;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
gpujoin_activity(PG_FUNCTION_ARGS)
{
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);

	shared_state_require();
	InitMaterializedSRF(fcinfo, 0);
	for (int index = 0; index < activity_entry_count(); index++)
	{
		ActivityEntry entry = activity_entry(index);

		if (entry.pid != 0)
			put_activity((ReturnSetInfo *) fcinfo->resultinfo, &entry,
						 !sees_all && entry.user != GetUserId());
	}
	return 0;
}
