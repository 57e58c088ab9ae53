#include "compat.h"

#include "similar/input.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "settings.h"
#include "similar/values.h"
#include "user_query.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#define ROWS_A_FETCH 256
#define LEAST_SORT_KILOBYTES 64

typedef struct Cursor
{
	const char *argument;
	Portal portal;
	Oid id_type;
	Oid value_type;
	ValueForm form;
	bool is_at_row;
	int64 id;
	ErrorContextCallback context;
} Cursor;

static void
describe_place(void *argument)
{
	const Cursor *cursor = argument;

	if (cursor->is_at_row)
		errcontext("row of %s with id " INT64_FORMAT, cursor->argument, cursor->id);
}

static void
check_columns(Cursor *cursor, TupleDesc columns)
{
	if (columns->natts != 2)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s must return two columns, not %d", cursor->argument, columns->natts),
				errhint("Return an integer id and the value to compare."));
	cursor->id_type = getBaseType(SPI_gettypeid(columns, 1));
	cursor->value_type = SPI_gettypeid(columns, 2);
	cursor->form = value_form(cursor->value_type);
	if (cursor->id_type != INT2OID && cursor->id_type != INT4OID && cursor->id_type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the first column of %s must be an integer, not %s", cursor->argument,
					   format_type_be(cursor->id_type)));
	if (cursor->form == FORM_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot compare the values of %s, which have type %s", cursor->argument,
					   format_type_be(cursor->value_type)),
				errhint("Cast them to text, an integer array, real[] or vector."));
}

static Cursor
open_cursor(const char *argument, const char *query)
{
	Cursor cursor = {.argument = argument};
	SPIPlanPtr plan = user_query_prepare(argument, query, CURSOR_OPT_NO_SCROLL);

	cursor.portal = SPI_cursor_open(NULL, plan, NULL, NULL, true);
	check_columns(&cursor, cursor.portal->tupDesc);
	return cursor;
}

/* Rows with the same id are ordered by value, so that nothing depends on the order of arrival. */
static SimilarInput *
create_input(int kilobytes)
{
	SimilarInput *input = palloc0(sizeof(SimilarInput));
	TupleDesc columns = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(columns, 1, "id", INT8OID, -1, 0);
	TupleDescInitEntry(columns, 2, "words", BYTEAOID, -1, 0);
	input->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	input->sorted = tuplesort_begin_heap(
		columns, 2, (AttrNumber[]){1, 2},
		(Oid[]){Int8LessOperator, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr},
		(Oid[]){InvalidOid, InvalidOid}, (bool[]){false, false},
		Max(kilobytes, LEAST_SORT_KILOBYTES), NULL, TUPLESORT_RANDOMACCESS);
	return input;
}

static int64
read_id(const Cursor *cursor, HeapTuple tuple, TupleDesc columns)
{
	bool is_null;
	Datum id = heap_getattr(tuple, 1, columns, &is_null);

	if (is_null)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s returned a NULL id", cursor->argument));
	return cursor->id_type == INT2OID	? DatumGetInt16(id)
		   : cursor->id_type == INT4OID ? DatumGetInt32(id)
										: DatumGetInt64(id);
}

static void
add_row(SimilarInput *input, Cursor *cursor, Converter *converter, HeapTuple tuple,
		TupleDesc columns)
{
	TupleTableSlot *slot = input->slot;
	bool is_null;
	Datum value = heap_getattr(tuple, 2, columns, &is_null);
	bytea *words;

	cursor->id = read_id(cursor, tuple, columns);
	cursor->is_at_row = true;
	words = is_null ? NULL : convert_value(converter, cursor->form, value);
	cursor->is_at_row = false;
	if (words == NULL)
		return;
	if (input->rows++ == MOST_SIMILAR_ROWS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("%s cannot return more than %d values", cursor->argument, MOST_SIMILAR_ROWS));
	ExecClearTuple(slot);
	slot->tts_values[0] = Int64GetDatum(cursor->id);
	slot->tts_values[1] = PointerGetDatum(words);
	slot->tts_isnull[0] = slot->tts_isnull[1] = false;
	tuplesort_puttupleslot(input->sorted, ExecStoreVirtualTuple(slot));
}

static void
drain_cursor(SimilarInput *input, Cursor *cursor, Converter *converter, Activity *activity)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext for_row = AllocSetContextCreate(outer, "gpujoin value", ALLOCSET_DEFAULT_SIZES);
	uint64 fetched;

	cursor->context = (ErrorContextCallback){error_context_stack, describe_place, cursor};
	error_context_stack = &cursor->context;
	do
	{
		SPITupleTable *table;

		activity_set_phase(activity, "reading", input->rows, -1);
		SPI_cursor_fetch(cursor->portal, true, ROWS_A_FETCH);
		table = SPI_tuptable;
		fetched = SPI_processed;
		MemoryContextSwitchTo(for_row);
		for (uint64 at = 0; at < fetched; at++)
		{
			add_row(input, cursor, converter, table->vals[at], table->tupdesc);
			MemoryContextReset(for_row);
		}
		MemoryContextSwitchTo(outer);
		SPI_freetuptable(table);
	} while (fetched == ROWS_A_FETCH);
	error_context_stack = cursor->context.previous;
	SPI_cursor_close(cursor->portal);
}

static void
run_queries(SimilarInputs *inputs, const char *left_query, const char *right_query,
			Activity *activity)
{
	bool was_read_only = user_queries_begin();
	Cursor left;
	Cursor right;
	Converter *converter;

	left = open_cursor("left_query", left_query);
	right = right_query != NULL ? open_cursor("right_query", right_query) : left;
	if ((converter = converter_create(left.form, right.form)) == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot compare %s with %s", format_type_be(left.value_type),
					   format_type_be(right.value_type)));
	drain_cursor(inputs->left, &left, converter, activity);
	if (right_query != NULL)
		drain_cursor(inputs->right, &right, converter, activity);
	inputs->kind = converter->kind;
	inputs->dimensions = ROUND_UP(converter->dimensions, VECTOR_STEP);
	user_queries_end(was_read_only);
}

static const bytea *
next_words(SimilarInput *input)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplesort_gettupleslot(input->sorted, true, false, input->slot, NULL))
		elog(ERROR, "a sorted input ended early");
	slot_getallattrs(input->slot);
	input->next_row++;
	return (const bytea *) DatumGetPointer(input->slot->tts_values[1]);
}

static void
sort_input(SimilarInput *input, Activity *activity)
{
	activity_set_phase(activity, "sorting", -1, input->rows);
	tuplesort_performsort(input->sorted);
	input->ids = palloc_extended(input->rows * sizeof(int64), MCXT_ALLOC_HUGE);
	input->starts = palloc_extended((input->rows + 1) * sizeof(uint64), MCXT_ALLOC_HUGE);
	input->starts[0] = 0;
	for (uint32 row = 0; row < input->rows; row++)
	{
		const bytea *words = next_words(input);

		input->ids[row] = DatumGetInt64(input->slot->tts_values[0]);
		input->starts[row + 1] = input->starts[row] + VARSIZE_ANY_EXHDR(words) / sizeof(uint32);
	}
}

SimilarInputs
inputs_read(const char *left_query, const char *right_query, Activity *activity)
{
	int kilobytes = gpujoin_settings.spill_memory / (right_query != NULL ? 2 : 1);
	SimilarInputs inputs = {.left = create_input(kilobytes)};

	inputs.right = right_query != NULL ? create_input(kilobytes) : inputs.left;
	run_queries(&inputs, left_query, right_query, activity);
	sort_input(inputs.left, activity);
	if (inputs.right != inputs.left)
		sort_input(inputs.right, activity);
	return inputs;
}

void
inputs_close(const SimilarInputs *inputs)
{
	tuplesort_end(inputs->left->sorted);
	if (inputs->right != inputs->left)
		tuplesort_end(inputs->right->sorted);
}

void
input_copy_words(SimilarInput *input, uint32 row, void *to)
{
	const bytea *words;

	if (row < input->next_row)
	{
		tuplesort_rescan(input->sorted);
		input->next_row = 0;
	}
	do
		words = next_words(input);
	while (input->next_row <= row);
	memcpy(to, VARDATA_ANY(words), VARSIZE_ANY_EXHDR(words));
}
