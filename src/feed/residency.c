#include "compat.h"

#include "feed/residency.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "compile/chain.h"
#include "feed/revalidate.h"
#include "feed/visibility.h"
#include "miscadmin.h"
#include "settings.h"
#include "storage/predicate.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/syscache.h"

static const char *
table_bypass_reason(Relation table)
{
	if (!gpujoin_settings.use_cache)
		return "gpujoin.use_cache is off";
	if (!visibility_suits_segments())
		return "unusual block size";
	if (!RelationIsPermanent(table))
		return RelationUsesLocalBuffers(table) ? "temporary table" : "unlogged table";
	if (IsCatalogRelation(table))
		return "system catalog";
	/* A worker cannot tell what its leader's transaction has created. */
	if (IsParallelWorker())
		return "inside a parallel worker";
	if (table->rd_createSubid != InvalidSubTransactionId ||
		relation_first_file_subid(table) != InvalidSubTransactionId)
		return "created or rewritten in this transaction";
	return NULL;
}

bool
cache_is_likely_to_serve(Relation table)
{
	return table_bypass_reason(table) == NULL && !old_snapshots_expire() &&
		   (!IsolationIsSerializable() || (XactReadOnly && XactDeferrable)) &&
		   (!RecoveryInProgress() || gpujoin_settings.cache_on_standby);
}

const char *
cache_bypass_reason(Relation table, Snapshot snapshot)
{
	const char *reason = table_bypass_reason(table);

	if (reason != NULL)
		return reason;
	if (snapshot->snapshot_type != SNAPSHOT_MVCC || old_snapshots_expire())
		return "unsuitable snapshot";
	if (CheckForSerializableConflictOutNeeded(table, snapshot))
		return "SERIALIZABLE";
	if (snapshot->takenDuringRecovery && !gpujoin_settings.cache_on_standby)
		return "standby";
	return NULL;
}

static TransactionId
catalog_row_xmin(int cache, Oid object)
{
	HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(object));
	TransactionId xmin;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for object %u", object);
	xmin = HeapTupleHeaderGetRawXmin(row->t_data);
	ReleaseSysCache(row);
	return xmin;
}

TableKey
cache_table_key(Relation table)
{
	return (TableKey){MyDatabaseId, catalog_row_xmin(DATABASEOID, MyDatabaseId),
					  RelationGetRelid(table), locator_tablespace(relation_locator(table)),
					  locator_file_number(relation_locator(table))};
}

static ColumnKey
column_key(TupleDesc row_type, AttrNumber attnum)
{
	ColumnKey key = {.attnum = attnum};
	Form_pg_attribute attribute;
	Datum missing;
	bool is_null;

	if (attnum == PRESENCE_ATTRIBUTE)
		return key;
	attribute = TupleDescAttr(row_type, attnum - 1);
	key.type = attribute->atttypid;
	key.typmod = attribute->atttypmod;
	key.collation = attribute->attcollation;
	missing = getmissingattr(row_type, attnum, &is_null);
	if (!is_null)
	{
		Size size =
			VARHDRSZ + datumEstimateSpace(missing, false, attribute->attbyval, attribute->attlen);
		bytea *image = palloc(size);
		char *end = VARDATA(image);

		SET_VARSIZE(image, size);
		datumSerialize(missing, false, attribute->attbyval, attribute->attlen, &end);
		image = DatumGetByteaP(DirectFunctionCall1(sha256_bytea, PointerGetDatum(image)));
		memcpy(key.missing_value, VARDATA(image), sizeof(key.missing_value));
	}
	return key;
}

static void
write_query(const TableRequest *request, BlockNumber pages, ResidentQuery *query)
{
	Relation table = request->table;

	*query = (ResidentQuery){.table = cache_table_key(table),
							 .class_xmin = catalog_row_xmin(RELOID, RelationGetRelid(table)),
							 .column_count = request->column_count,
							 .segment_count = segments_in(pages)};
	for (int column = 0; column < request->column_count; column++)
		resident_keys(query)[column] =
			column_key(RelationGetDescr(table), request->attributes[column]);
	visibility_read(table, pages, resident_maps(query));
}

const ResidentQuery *
residency_claim(const TableRequest *request, BlockNumber pages, uint64 *rows)
{
	Connection *connection = request->connection;
	Request asking = {REQUEST_RESIDENT, request->pipeline, request->task,
					  resident_query_size(request->column_count, segments_in(pages))};
	ResidentQuery *query = palloc(asking.size);
	Reply reply;

	/* The map is read once: a later reading would make pieces stale that the list lacks. */
	write_query(request, pages, query);
	reply = connection_send(connection, asking, query);
	if (reply.kind == REPLY_STALE)
	{
		revalidate_pieces(request->table, query, connection, reply.size);
		query->revalidated = true;
		reply = connection_send(connection, asking, query);
	}
	pfree(query);
	*rows = reply.value;
	return reply.kind == REPLY_DONE ? (const ResidentQuery *) connection->line.buffer : NULL;
}
