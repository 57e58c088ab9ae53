#include "postgres.h"

#include "plan/notes.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

static HTAB *all_notes;

static void
drop_notes(void *subject)
{
	hash_search(all_notes, &subject, HASH_REMOVE, NULL);
}

Notes *
notes_on(const void *subject)
{
	MemoryContext memory = GetMemoryChunkContext(unconstify(void *, subject));
	MemoryContextCallback *callback;
	Notes *notes;

	if (all_notes == NULL)
		all_notes = hash_create("gpujoin planner notes", 256,
								&(HASHCTL){.keysize = sizeof(subject), .entrysize = sizeof(Notes)},
								HASH_ELEM | HASH_BLOBS);
	if ((notes = hash_search(all_notes, &subject, HASH_FIND, NULL)) != NULL)
		return notes;
	callback = MemoryContextAlloc(memory, sizeof(MemoryContextCallback));
	*callback = (MemoryContextCallback){drop_notes, unconstify(void *, subject)};
	MemoryContextRegisterResetCallback(memory, callback);
	notes = hash_search(all_notes, &subject, HASH_ENTER, NULL);
	*notes = (Notes){subject};
	return notes;
}
