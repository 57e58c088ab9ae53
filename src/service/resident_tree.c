#include "service/resident_tree.h"

#include "service/cache.h"
#include "service/support.h"

typedef struct ResidentTree
{
	Derived derived;
	JoinTable table;
	uint64_t source_rows;
	KdsColumn columns[];
} ResidentTree;

static int
compare_origins(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(Origin));
}

/* Workers deliver their pieces in any order. */
static DerivedKey
key_of(PipelineRun *run)
{
	DerivedKey key = {.origins = run->origins, .origin_count = run->origin_count};

	memcpy(key.work, run->spec->fingerprint, sizeof(key.work));
	qsort(key.origins, key.origin_count, sizeof(Origin), compare_origins);
	return key;
}

static bool
may_stay(const PipelineRun *run)
{
	return run->spec->tree_may_stay && !run->has_other_origins && run->task->team == NULL;
}

static void
recall(PipelineRun *run)
{
	const ResidentTree *tree = (ResidentTree *) cache_find_derived(key_of(run));

	if (tree == NULL)
		return;
	run->resident = (Derived *) &tree->derived;
	run->table = tree->table;
	run->source_rows = tree->source_rows;
	run->store.status->rows = run->store.capacity = tree->table.rows;
	memcpy(run->store.columns, tree->columns, run->store.column_count * sizeof(KdsColumn));
	run->was_recalled = run->finished = true;
}

void
resident_tree_note_input(PipelineRun *run, const Input *input, bool is_last)
{
	uint32_t width = run->spec->source_column_count;
	bool is_first = run->origin_count == 0;

	run->has_other_origins |= input->transient && !run->origins_are_named;
	if (!may_stay(run) || run->origins_are_named)
		return;
	for (const SourceRange *range = input->ranges; range < input->ranges + input->range_count;
		 range++)
		for (uint32_t place = 0; place < width; place++)
			APPEND(run->origins, run->origin_count,
				   ((Origin){input->columns[(size_t) range->chunk * width + place], place,
							 range->first_row, range->end_row}));
	if (is_first && is_last && run->origin_count > 0)
		recall(run);
}

void
resident_tree_offer(PipelineRun *run)
{
	size_t columns_size = run->store.column_count * sizeof(KdsColumn);
	Owner *owners[] = {&run->memory, &run->sink_memory};
	ResidentTree *tree;

	if (!may_stay(run) || run->table.tree.nodes == NULL || run->origin_count == 0)
		return;
	tree = host_allocate(1, sizeof(ResidentTree) + columns_size);
	tree->table = run->table;
	tree->source_rows = run->source_rows;
	memcpy(tree->columns, run->store.columns, columns_size);
	for (int at = 0; at < 2; at++)
		for (uint32_t block = 0; block < owners[at]->block_count; block++)
			APPEND(tree->derived.blocks, tree->derived.block_count, owners[at]->blocks[block]);
	if (cache_keep_derived(run->task->budget.stream, key_of(run), &tree->derived))
	{
		run->resident = &tree->derived;
		run->memory.block_count = run->sink_memory.block_count = 0;
		return;
	}
	free(tree->derived.blocks);
	free(tree);
}
