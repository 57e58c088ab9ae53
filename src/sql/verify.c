/*
 * gpujoin.verify runs a query with and without gpujoin, in the caller's snapshot.
 */
#include "compat.h"

#include "common/hashfn.h"
#include "funcapi.h"
#include "settings.h"
#include "shared_state.h"
#include "user_query.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(gpujoin_verify);

/* Receives one run's rows. Their hashes add up, so the order does not count and nothing is kept. */
typedef struct Digest
{
	DestReceiver receiver;
	FmgrInfo *outputs;
	MemoryContext row_memory;
	uint64 sum;
	int64 rows;
	double milliseconds;
} Digest;

static void
begin_rows(DestReceiver *receiver, int operation, TupleDesc columns)
{
	Digest *digest = (Digest *) receiver;

	digest->outputs = palloc(columns->natts * sizeof(FmgrInfo));
	digest->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin verify", ALLOCSET_DEFAULT_SIZES);
	for (int column = 0; column < columns->natts; column++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(columns, column)->atttypid, &output, &is_varlena);
		fmgr_info(output, &digest->outputs[column]);
	}
}

static bool
add_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Digest *digest = (Digest *) receiver;
	MemoryContext caller;
	uint64 hash = 1;

	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(digest->row_memory);
	for (int column = 0; column < slot->tts_nvalid; column++)
	{
		bool is_null = slot->tts_isnull[column];
		const char *value =
			is_null ? "" : OutputFunctionCall(&digest->outputs[column], slot->tts_values[column]);

		hash = hash_bytes_extended((const unsigned char *) value, (int) strlen(value) + !is_null,
								   hash);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(digest->row_memory);
	digest->sum += hash;
	digest->rows++;
	return true;
}

static void
end_rows(DestReceiver *receiver)
{
}

static void
digest_query(Digest *digest, const char *query, const char *mode)
{
	int nesting = NewGUCNestLevel();
	TimestampTz started;

	digest->receiver = (DestReceiver){add_row, begin_rows, end_rows, end_rows, DestTuplestore};
	set_config_option("gpujoin.mode", mode, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
	/* Floats then print with all their digits. */
	set_config_option("extra_float_digits", "1", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
					  0, false);
	started = GetCurrentTimestamp();
	SPI_execute_plan_extended(user_query_prepare("query", query, CURSOR_OPT_PARALLEL_OK),
							  &(SPIExecuteOptions){.read_only = true, .dest = &digest->receiver});
	digest->milliseconds = (double) (GetCurrentTimestamp() - started) / 1000;
	AtEOXact_GUC(true, nesting);
}

Datum
gpujoin_verify(PG_FUNCTION_ARGS)
{
	const char *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	uint64 offloads = counter_read_own(COUNTER_OFFLOADS);
	Digest stock = {0};
	Digest own = {0};
	TupleDesc columns;
	bool was_read_only;

	shared_state_require();
	was_read_only = user_queries_begin();
	digest_query(&stock, query, "off");
	digest_query(&own, query, gpujoin_settings.mode == MODE_FORCE ? "force" : "auto");
	user_queries_end(was_read_only);
	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(columns),
						(Datum[]){BoolGetDatum(stock.rows == own.rows && stock.sum == own.sum),
								  BoolGetDatum(counter_read_own(COUNTER_OFFLOADS) > offloads),
								  Int64GetDatum(stock.rows), Float8GetDatum(stock.milliseconds),
								  Float8GetDatum(own.milliseconds)},
						palloc0(columns->natts)));
}
