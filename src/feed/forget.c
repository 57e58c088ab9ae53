#include "compat.h"

#include "feed/forget.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/storage.h"
#include "shared_state.h"

static object_access_hook_type previous_access_hook;

uint64
forget_tables(const TableKey *patterns, int count)
{
	Connection *connection;
	Reply reply;

	if (count == 0 || !cache_may_hold_anything())
		return 0;
	connection = connection_create();
	connection_open(connection);
	reply = connection_send(
		connection, (Request){.kind = REQUEST_FORGET, .size = count * sizeof(TableKey)}, patterns);
	connection_close(connection);
	return reply.value;
}

/* The files are locked by now, so no query can bring them back before they are removed. */
static void
forget_doomed_files(XactEvent event, void *unused)
{
	RelFileLocator *files;
	TableKey *patterns;
	int count;

	if ((event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) ||
		(count = smgrGetPendingDeletes(true, &files)) == 0)
		return;
	patterns = palloc(count * sizeof(TableKey));
	for (int at = 0; at < count; at++)
		patterns[at] = (TableKey){.database = locator_database(files[at]),
								  .tablespace = locator_tablespace(files[at]),
								  .file_number = locator_file_number(files[at])};
	forget_tables(patterns, count);
}

static void
forget_dropped_database(ObjectAccessType access, Oid catalog, Oid object, int part, void *argument)
{
	if (previous_access_hook != NULL)
		previous_access_hook(access, catalog, object, part, argument);
	if (access == OAT_DROP && catalog == DatabaseRelationId)
		forget_tables(&(TableKey){.database = object}, 1);
}

void
forget_hooks_install(void)
{
	RegisterXactCallback(forget_doomed_files, NULL);
	previous_access_hook = object_access_hook;
	object_access_hook = forget_dropped_database;
}
