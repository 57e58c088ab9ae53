#include "service/group_memo.h"

#include "service/join_table.h"
#include "service/stages.h"

/* Numbering an inner row, or filling a place in the memo, costs as much as grouping this many. */
#define ROWS_AN_ID 4
/* The launches that number the rows cost as much as this many tiles on every warp. */
#define LEAST_TILES_A_WARP 8
#define MOST_PLACES ((uint64_t) 1 << 22)
#define BYTES_AN_INNER_ROW 48

typedef struct KeySource
{
	const RowStore *rows;
	ColumnId keys[MAX_JOIN_KEYS];
	int key_count;
} KeySource;

/* Whether the program starts by loading each field, which nothing else then reads. */
static bool
fields_can_wait(const PipelineRun *run, const Op *ops, uint32_t op_count)
{
	const GroupTable *table = &run->groups.table;

	for (uint32_t field = 0; field < table->fixed_count; field++)
		if (field >= op_count || ops[field].code != OP_COLUMN || ops[field].result != field)
			return false;
	for (uint32_t at = table->fixed_count; at < op_count; at++)
		if (ops[at].result < table->fixed_count)
			return false;
	for (int at = 0; at < table->accumulator_count; at++)
		if (run->groups.accumulators[at].kind != ACCUMULATE_ROWS &&
			run->groups.accumulators[at].input < table->fixed_count)
			return false;
	return true;
}

static const RowStore *
inner_rows(const PipelineRun *run, int relation)
{
	for (uint32_t at = 0; at < run->stage_count; at++)
		if (run->stages[at].kind == STAGE_LOOKUP && run->stages[at].relation == relation)
			return &stage_inner_side(run, at)->store;
	return NULL;
}

/* Sorts the keys by relation. Returns how many relations there are, or 0 if the keys do not suit.
 */
static uint32_t
find_sources(const PipelineRun *run, const Op *ops, KeySource *sources)
{
	uint32_t count = 0;

	for (int key = 0; key < run->groups.table.key_count; key++)
	{
		const RowStore *rows = inner_rows(run, ops[key].column.relation);
		uint32_t at = 0;

		while (at < count && sources[at].rows != rows)
			at++;
		if (rows == NULL || at == MAX_ID_SOURCES || sources[at].key_count == MAX_JOIN_KEYS)
			return 0;
		sources[at].rows = rows;
		sources[at].keys[sources[at].key_count++] = ops[key].column;
		count = GREATER(count, at + 1);
	}
	return count;
}

static bool
is_affordable(const PipelineRun *run, uint64_t size)
{
	return budget_share(&run->task->budget, size) == size;
}

static bool
build_memo(PipelineRun *run, const KeySource *sources, uint32_t count, uint64_t most_places)
{
	GroupMemo memo = {.source_count = count};
	uint64_t places = 1;

	for (uint32_t at = 0; at < count; at++)
	{
		uint32_t distinct;
		const uint32_t *ids =
			join_table_number(sources[at].rows, sources[at].keys, sources[at].key_count,
							  &run->memory, run->task->arguments, &distinct);

		if (ids == NULL)
			return false;
		memo.sources[at] = (IdSource){ids, places, sources[at].keys[0].relation};
		places *= distinct + 1;
		if (places > most_places || !is_affordable(run, places * sizeof(uint32_t)))
			return true;
	}
	if ((memo.groups = memory_allocate_zeros(&run->memory, places * sizeof(uint32_t), CHARGED)) ==
		NULL)
		return false;
	run->groups.table.memo = memo;
	run->stages[run->stage_count - 1].deferred_ops = run->groups.table.fixed_count;
	return true;
}

bool
group_memo_consider(PipelineRun *run, uint64_t rows)
{
	const StepSpec *sink = &run->task->steps[run->states[run->stage_count - 1].step];
	const Op *ops = run->task->ops + sink->ops.first;
	uint64_t grouped = (uint64_t) ((double) rows * stages_selectivity(run));
	KeySource sources[MAX_ID_SOURCES] = {0};
	uint64_t numbered = 0;
	uint32_t count;

	if (run->spec->sink != SINK_GROUPS || run->groups.memo_considered ||
		grouped < (uint64_t) LEAST_TILES_A_WARP * device.tile_rows * device.max_warps ||
		!fields_can_wait(run, ops, sink->ops.count) ||
		(count = find_sources(run, ops, sources)) == 0)
		return true;
	for (uint32_t at = 0; at < count; at++)
		numbered += row_store_rows(sources[at].rows);
	if (numbered * ROWS_AN_ID > grouped || !is_affordable(run, numbered * BYTES_AN_INNER_ROW))
		return true;
	run->groups.memo_considered = true;
	return build_memo(run, sources, count, LESSER(grouped / ROWS_AN_ID, MOST_PLACES));
}
