/*
 * While the rows fit in memory they lie packed in large blocks, which spares forming, allocating
 * and deforming a tuple for each. Once they do not, PostgreSQL's external sort takes all of them.
 */
#include "compat.h"

#include "similar/sorter.h"

#include <sys/mman.h>

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#define LEAST_KILOBYTES 64
#define FIRST_ROW_ROOM 256
#define HUGE_PAGE ((Size) 2 << 20)
#define MOST_BLOCK_SIZE (32 * HUGE_PAGE)

struct Sorter
{
	MemoryContext context;
	int kilobytes;
	/* The packed rows. */
	MemoryContext packed;
	Size packed_size;
	SortedRow *rows;
	uint32 row_count;
	uint32 row_room;
	char *block_rest;
	Size block_room;
	/* The external sort, if it has begun. */
	Tuplesortstate *external;
	TupleTableSlot *slot;
	uint32 next_row;
};

/* The same order as that of the external sort. */
static inline int
compare_rows(const SortedRow *one, const SortedRow *other)
{
	int size;
	int other_size;
	int order;

	if (one->id != other->id)
		return one->id < other->id ? -1 : 1;
	size = VARSIZE(one->words) - VARHDRSZ;
	other_size = VARSIZE(other->words) - VARHDRSZ;
	order = memcmp(VARDATA(one->words), VARDATA(other->words), Min(size, other_size));
	return order != 0 ? order : size - other_size;
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE SortedRow
#define ST_COMPARE(a, b) compare_rows(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

Sorter *
sorter_create(int kilobytes)
{
	Sorter *sorter = palloc(sizeof(Sorter));
	MemoryContext packed =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin packed rows", ALLOCSET_DEFAULT_SIZES);

	*sorter = (Sorter){.context = CurrentMemoryContext,
					   .kilobytes = Max(kilobytes, LEAST_KILOBYTES),
					   .packed = packed,
					   .rows = MemoryContextAlloc(packed, FIRST_ROW_ROOM * sizeof(SortedRow)),
					   .row_room = FIRST_ROW_ROOM};
	return sorter;
}

/* The end of a block that is not used yet costs nothing, but for the rest of a huge page. */
static void
begin_block(Sorter *sorter, Size least)
{
	Size size = Max(Min(sorter->packed_size, MOST_BLOCK_SIZE), least);
	char *block = MemoryContextAlloc(sorter->packed, size);

	/* Faulting in small pages would take longer than filling them. */
	if (size >= 2 * HUGE_PAGE)
		(void) madvise((void *) TYPEALIGN(HUGE_PAGE, block), size - HUGE_PAGE, MADV_HUGEPAGE);
	sorter->block_rest = block;
	sorter->block_room = size;
}

static void
pack_row(Sorter *sorter, SortedRow row)
{
	Size size = VARSIZE(row.words);

	if (size > sorter->block_room)
		begin_block(sorter, size);
	if (sorter->row_count == sorter->row_room)
	{
		sorter->row_room *= 2;
		sorter->rows = repalloc_huge(sorter->rows, sorter->row_room * sizeof(SortedRow));
	}
	row.words = memcpy(sorter->block_rest, row.words, size);
	sorter->rows[sorter->row_count++] = row;
	sorter->block_rest += size;
	sorter->block_room -= size;
	sorter->packed_size += size + sizeof(SortedRow);
}

static void
add_externally(Sorter *sorter, SortedRow row)
{
	TupleTableSlot *slot = ExecClearTuple(sorter->slot);

	slot->tts_values[0] = Int64GetDatum(row.id);
	slot->tts_values[1] = PointerGetDatum(row.words);
	slot->tts_isnull[0] = slot->tts_isnull[1] = false;
	tuplesort_puttupleslot(sorter->external, ExecStoreVirtualTuple(slot));
}

static void
begin_external_sort(Sorter *sorter, int kilobytes)
{
	MemoryContext outer = MemoryContextSwitchTo(sorter->context);
	TupleDesc columns = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(columns, 1, "id", INT8OID, -1, 0);
	TupleDescInitEntry(columns, 2, "words", BYTEAOID, -1, 0);
	sorter->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	sorter->external = tuplesort_begin_heap(
		columns, 2, (AttrNumber[]){1, 2},
		(Oid[]){Int8LessOperator, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr},
		(Oid[]){InvalidOid, InvalidOid}, (bool[]){false, false}, Max(kilobytes, LEAST_KILOBYTES),
		NULL, TUPLESORT_RANDOMACCESS);
	MemoryContextSwitchTo(outer);
	for (uint32 at = 0; at < sorter->row_count; at++)
	{
		CHECK_FOR_INTERRUPTS();
		add_externally(sorter, sorter->rows[at]);
	}
	MemoryContextDelete(sorter->packed);
}

/* Both hold rows while they change hands, so they share the bound. */
void
sorter_add(Sorter *sorter, SortedRow row)
{
	int external_kilobytes = sorter->kilobytes / 8;

	if (sorter->external == NULL &&
		(sorter->packed_size + VARSIZE(row.words)) / 1024 >= sorter->kilobytes - external_kilobytes)
		begin_external_sort(sorter, external_kilobytes);
	if (sorter->external != NULL)
		add_externally(sorter, row);
	else
		pack_row(sorter, row);
}

void
sorter_sort(Sorter *sorter)
{
	if (sorter->external != NULL)
		tuplesort_performsort(sorter->external);
	else
		sort_rows(sorter->rows, sorter->row_count);
}

SortedRow
sorter_row(Sorter *sorter, uint32 number)
{
	TupleTableSlot *slot = sorter->slot;

	CHECK_FOR_INTERRUPTS();
	if (sorter->external == NULL)
		return sorter->rows[number];
	if (number < sorter->next_row)
	{
		tuplesort_rescan(sorter->external);
		sorter->next_row = 0;
	}
	if (!tuplesort_skiptuples(sorter->external, number - sorter->next_row, true) ||
		!tuplesort_gettupleslot(sorter->external, true, false, slot, NULL))
		elog(ERROR, "a sorted input ended early");
	sorter->next_row = number + 1;
	slot_getallattrs(slot);
	return (SortedRow){DatumGetInt64(slot->tts_values[0]),
					   (const bytea *) DatumGetPointer(slot->tts_values[1])};
}

void
sorter_end(Sorter *sorter)
{
	if (sorter->external != NULL)
		tuplesort_end(sorter->external);
}
