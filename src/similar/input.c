#include "compat.h"

#include "similar/input.h"

#include "catalog/pg_type.h"
#include "settings.h"
#include "similar/values.h"
#include "user_query.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#define ROWS_A_REPORT 256

/* Takes the rows of a query as the executor makes them, so that none is copied on the way. */
typedef struct Reader
{
	DestReceiver receiver;
	const char *argument;
	SPIPlanPtr plan;
	Oid id_type;
	Oid value_type;
	ValueForm form;
	SimilarInput *input;
	Activity *activity;
	Converter *converter;
	MemoryContext row_memory;
	int64 id; /* of the row in hand */
} Reader;

static void
describe_row(void *argument)
{
	const Reader *reader = argument;

	errcontext("row of %s with id " INT64_FORMAT, reader->argument, reader->id);
}

static void
check_columns(Reader *reader, TupleDesc columns)
{
	if (columns->natts != 2)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s must return two columns, not %d", reader->argument, columns->natts),
				errhint("Return an integer id and the value to compare."));
	reader->id_type = getBaseType(SPI_gettypeid(columns, 1));
	reader->value_type = SPI_gettypeid(columns, 2);
	reader->form = value_form(reader->value_type);
	if (reader->id_type != INT2OID && reader->id_type != INT4OID && reader->id_type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the first column of %s must be an integer, not %s", reader->argument,
					   format_type_be(reader->id_type)));
	if (reader->form == FORM_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot compare the values of %s, which have type %s", reader->argument,
					   format_type_be(reader->value_type)),
				errhint("Cast them to text, an integer array, real[] or vector."));
}

static Reader
prepare_reader(const char *argument, const char *query, SimilarInput *input, Activity *activity)
{
	Reader reader = {.argument = argument,
					 .plan = user_query_prepare(argument, query, CURSOR_OPT_PARALLEL_OK),
					 .input = input,
					 .activity = activity};
	CachedPlanSource *source = linitial(SPI_plan_get_plan_sources(reader.plan));

	/* The left query could change what the names in the right one mean. */
	source->fixed_result = true;
	check_columns(&reader, source->resultDesc);
	return reader;
}

static int64
read_id(const Reader *reader, const TupleTableSlot *slot)
{
	Datum id = slot->tts_values[0];

	if (slot->tts_isnull[0])
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s returned a NULL id", reader->argument));
	return reader->id_type == INT2OID	? DatumGetInt16(id)
		   : reader->id_type == INT4OID ? DatumGetInt32(id)
										: DatumGetInt64(id);
}

static const bytea *
read_words(Reader *reader, Datum value)
{
	ErrorContextCallback context = {error_context_stack, describe_row, reader};
	MemoryContext outer = MemoryContextSwitchTo(reader->row_memory);
	const bytea *words;

	error_context_stack = &context;
	words = convert_value(reader->converter, reader->form, value);
	error_context_stack = context.previous;
	MemoryContextSwitchTo(outer);
	MemoryContextReset(reader->row_memory);
	return words;
}

static bool
take_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Reader *reader = (Reader *) receiver;
	SimilarInput *input = reader->input;
	const bytea *words;

	slot_getallattrs(slot);
	reader->id = read_id(reader, slot);
	if (slot->tts_isnull[1] || (words = read_words(reader, slot->tts_values[1])) == NULL)
		return true;
	if (input->rows == MOST_SIMILAR_ROWS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("%s cannot return more than %d values", reader->argument, MOST_SIMILAR_ROWS));
	sorter_add(input->sorter, (SortedRow){reader->id, words});
	if (++input->rows % ROWS_A_REPORT == 0)
		activity_set_phase(reader->activity, "reading", input->rows, -1);
	return true;
}

static void
begin_rows(DestReceiver *receiver, int operation, TupleDesc columns)
{
}

static void
end_rows(DestReceiver *receiver)
{
}

static void
read_rows(Reader *reader, Converter *converter)
{
	reader->receiver = (DestReceiver){take_row, begin_rows, end_rows, end_rows, DestTuplestore};
	reader->converter = converter;
	reader->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin value", ALLOCSET_DEFAULT_SIZES);
	activity_set_phase(reader->activity, "reading", 0, -1);
	SPI_execute_plan_extended(reader->plan,
							  &(SPIExecuteOptions){.read_only = true, .dest = &reader->receiver});
}

static void
run_queries(SimilarInputs *inputs, const char *left_query, const char *right_query,
			Activity *activity)
{
	bool was_read_only = user_queries_begin();
	Reader left = prepare_reader("left_query", left_query, inputs->left, activity);
	Reader right = right_query != NULL
					   ? prepare_reader("right_query", right_query, inputs->right, activity)
					   : left;
	Converter *converter = converter_create(left.form, right.form);

	if (converter == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot compare %s with %s", format_type_be(left.value_type),
					   format_type_be(right.value_type)));
	read_rows(&left, converter);
	if (right_query != NULL)
		read_rows(&right, converter);
	inputs->kind = converter->kind;
	inputs->dimensions = ROUND_UP(converter->dimensions, VECTOR_STEP);
	user_queries_end(was_read_only);
}

static SimilarInput *
create_input(int kilobytes)
{
	SimilarInput *input = palloc0(sizeof(SimilarInput));

	input->sorter = sorter_create(kilobytes);
	return input;
}

static void
sort_input(SimilarInput *input, Activity *activity)
{
	activity_set_phase(activity, "sorting", -1, input->rows);
	sorter_sort(input->sorter);
	input->ids = palloc_extended(input->rows * sizeof(int64), MCXT_ALLOC_HUGE);
	input->starts = palloc_extended((input->rows + 1) * sizeof(uint64), MCXT_ALLOC_HUGE);
	input->starts[0] = 0;
	for (uint32 row = 0; row < input->rows; row++)
	{
		SortedRow sorted = sorter_row(input->sorter, row);

		input->ids[row] = sorted.id;
		input->starts[row + 1] =
			input->starts[row] + VARSIZE_ANY_EXHDR(sorted.words) / sizeof(uint32);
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
	sorter_end(inputs->left->sorter);
	if (inputs->right != inputs->left)
		sorter_end(inputs->right->sorter);
}

void
input_copy_words(SimilarInput *input, uint32 row, void *to)
{
	const bytea *words = sorter_row(input->sorter, row).words;

	memcpy(to, VARDATA_ANY(words), VARSIZE_ANY_EXHDR(words));
}
