#include "compat.h"

#include "feed/hints.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "shared_table.h"
#include "storage/sinval.h"
#include "utils/timestamp.h"

#define COLUMN_BITS 64
#define WHOLE PG_UINT16_MAX
#define UNLOADABLE_FOR (10 * USECS_PER_MINUTE)

typedef struct Hint
{
	uint16 shares[COLUMN_BITS];
	uint64 unloadable_columns;
	TimestampTz unloadable_until;
} Hint;

static SharedTable hints = {"gpujoin hints", sizeof(Hint)};

void
hints_install(void)
{
	shared_table_declare(&hints);
}

void
hints_clear(void)
{
	shared_table_clear(&hints);
}

HintKey
hint_key(Relation table, const AttrNumber *attributes, int count)
{
	HintKey key = {(uint64) MyDatabaseId << 32 | locator_file_number(relation_locator(table))};

	for (int column = 0; column < count; column++)
		key.columns |= (uint64) 1 << (attributes[column] % COLUMN_BITS);
	return key;
}

static uint16
least_share(const Hint *hint, uint64 columns)
{
	uint16 least = WHOLE;

	for (int bit = 0; bit < COLUMN_BITS; bit++)
		if (columns >> bit & 1)
			least = Min(least, hint->shares[bit]);
	return least;
}

double
hint_share(HintKey key)
{
	Hint hint;

	shared_table_read(&hints, key.file, &hint);
	return (double) least_share(&hint, key.columns) / WHOLE;
}

/* A column that is known to be missing explains a low share, and the others keep theirs. */
void
hint_set_share(HintKey key, double share)
{
	uint16 found = (uint16) (share * WHOLE);
	Hint *hint = shared_table_acquire(&hints, key.file);
	bool was_too_high = least_share(hint, key.columns) > found;

	for (int bit = 0; bit < COLUMN_BITS; bit++)
		if (key.columns >> bit & 1)
			hint->shares[bit] = was_too_high ? found : Max(found, hint->shares[bit]);
	shared_table_release(&hints);
}

void
hint_set_unloadable(HintKey key)
{
	TimestampTz until = GetCurrentTimestamp() + UNLOADABLE_FOR;
	Hint *hint = shared_table_acquire(&hints, key.file);

	hint->unloadable_columns = key.columns;
	hint->unloadable_until = until;
	shared_table_release(&hints);
}

bool
hint_is_unloadable(HintKey key)
{
	Hint hint;

	shared_table_read(&hints, key.file, &hint);
	return (hint.unloadable_columns & ~key.columns) == 0 &&
		   hint.unloadable_until > GetCurrentStatementStartTimestamp();
}

void
hint_forget(Relation table)
{
	*(Hint *) shared_table_acquire(&hints, hint_key(table, NULL, 0).file) = (Hint){0};
	shared_table_release(&hints);
}

static SharedInvalidationMessage
invalidation_of(Oid table)
{
	return (SharedInvalidationMessage){.rc = {SHAREDINVALRELCACHE_ID, MyDatabaseId, table}};
}

void
replan_in_this_backend(Oid table)
{
	SharedInvalidationMessage message = invalidation_of(table);

	LocalExecuteInvalidationMessage(&message);
}

/* Sent directly: at a commit it would go into the WAL, which a standby cannot write. */
void
replan_in_all_backends(Oid table)
{
	SharedInvalidationMessage message = invalidation_of(table);

	SendSharedInvalidMessages(&message, 1);
}
