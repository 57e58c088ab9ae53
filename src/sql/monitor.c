/*
 * The functions behind gpujoin.devices and gpujoin.stats.
 */
#include "postgres.h"

#include "connection.h"
#include "funcapi.h"
#include "shared_state.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(gpujoin_check_preloaded);
PG_FUNCTION_INFO_V1(gpujoin_devices);
PG_FUNCTION_INFO_V1(gpujoin_stats);
PG_FUNCTION_INFO_V1(gpujoin_reset_stats);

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
