#include "service/inner_side.h"

#include "service/join_table.h"
#include "service/pipeline_run.h"
#include "service/relay.h"
#include "service/replica.h"
#include "service/resident_tree.h"
#include "service/stages.h"
#include "service/team.h"
#include "service/tree.h"

/* Inner sides leave a quarter of the memory to the groups, and to the batches of the others. */
static bool
may_take(const Budget *budget, uint64_t size)
{
	return !budget_allows_batches(budget) || size == 0 ||
		   size + budget_reach(budget) / 4 <= budget_room(budget);
}

static SpillKeys
keys_of(const PipelineRun *run)
{
	return (SpillKeys){.count = run->spec->key_count, .tree = run->spec->tree};
}

static uint64_t
table_row_size(SpillKeys keys)
{
	return (keys.count > 0 ? JOIN_TABLE_BYTES_A_ROW : 0) +
		   (keys.tree.reaches > 0 ? TREE_BYTES_A_ROW : 0);
}

static uint64_t
table_size(const PipelineRun *run, uint64_t rows)
{
	return rows * table_row_size(keys_of(run));
}

static bool
start_spilling(PipelineRun *run)
{
	RowStore *store = &run->store;

	run->spill = spill_create(run->task->space, store->outputs, store->column_count, keys_of(run));
	return relay_spill_columns(run->task, store->columns, row_store_rows(store), run->spill) &&
		   relay_open_sink(run, run->spill);
}

bool
inner_side_tend(PipelineRun *run)
{
	RowStore *store = &run->store;

	if (run->spill != NULL)
		return relay_tend_sink(run);
	if (!row_store_overflowed(store))
		return true;
	if (may_take(&run->task->budget,
				 GREATER(row_store_growth(store), table_size(run, store->status->rows))))
		return row_store_grow(store);
	return start_spilling(run);
}

static bool
build_table(PipelineRun *run)
{
	if (!row_store_reserve(&run->store, 1))
		return false;
	row_store_seal(&run->store);
	return join_table_build(run);
}

uint64_t
inner_side_row_size(const Spill *spill)
{
	return spill_row_size(spill) + table_row_size(spill->keys);
}

/* The run is finished if its store has the rows. */
static PipelineRun *
load_store(Task *task, const Slices *rows)
{
	PipelineRun *run = relay_create_copier(task, rows->spill);
	Span outputs = run->spec->outputs;

	run->own_spec.key_count = rows->spill->keys.count;
	run->own_spec.tree = rows->spill->keys.tree;
	row_store_init(&run->store, &run->sink_memory, task->outputs + outputs.first, outputs.count,
				   false);
	run->finished =
		stages_plan(run) && row_store_reserve(&run->store, rows->total.rows) &&
		(rows->total.heap == 0 || row_store_replace_heap(&run->store, rows->total.heap)) &&
		relay_feed(run, rows);
	return run;
}

PipelineRun *
inner_side_load(Task *task, const Slices *rows)
{
	PipelineRun *run = load_store(task, rows);

	if (run->finished && build_table(run))
		return run;
	relay_end(run);
	return NULL;
}

/* Builds a run's own store and table from its spill. */
static bool
bring_back(PipelineRun *run)
{
	Slices rows = slices_of_spill(run->spill);
	PipelineRun *loaded = load_store(run->task, &rows);
	bool done = loaded->finished;

	run->sink_memory = loaded->sink_memory;
	run->store = loaded->store;
	run->store.owner = &run->sink_memory;
	run->store.outputs = run->task->outputs + run->spec->outputs.first;
	loaded->sink_memory = (Owner){0};
	loaded->store = (RowStore){0};
	relay_end(loaded);
	slices_free(&rows);
	return done && build_table(run);
}

/* If the pooled rows fit every device, each gets a copy. Otherwise they stay in their buckets. */
static bool
share_among_devices(Team *team)
{
	PipelineRun *own = team->brought[team->acting->budget.stream->device];
	uint64_t size = amount_size(own->spill->total, inner_side_row_size(own->spill));
	bool fits = own->spill->total.rows <= INT32_MAX;
	uint64_t source_rows = 0;
	bool going;

	for (uint32_t at = 0; at < team->size; at++)
	{
		fits &= may_take(&team->members[at]->budget, size);
		source_rows += ((PipelineRun *) team->brought[at])->source_rows;
		pipeline_run_retire_stages(team->brought[at]);
	}
	own->source_rows = source_rows;
	going = !fits || bring_back(own);
	for (uint32_t at = 0; fits && at < team->size; at++)
	{
		PipelineRun *run = team->brought[at];

		spill_free(run->spill);
		run->spill = NULL;
		run->source_rows = source_rows;
		going = going && (run == own || replica_copy(run, own));
	}
	return going;
}

bool
inner_side_finish(PipelineRun *run)
{
	Task *task = run->task;

	if (run->spill == NULL && task->team == NULL &&
		may_take(&task->budget, table_size(run, row_store_rows(&run->store))))
	{
		if (!build_table(run))
			return false;
		resident_tree_offer(run);
		return true;
	}
	if ((run->spill == NULL && !start_spilling(run)) || !relay_close_sink(run) ||
		!team_pool_spills(run))
		return false;
	run->table.rows = LESSER(run->spill->total.rows, UINT32_MAX);
	return task->team == NULL || team_meet(task, run, share_among_devices);
}
