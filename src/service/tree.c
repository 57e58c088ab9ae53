#include "service/tree.h"

#include "service/grid.h"
#include "service/support.h"

/* With fewer rows to a key, trying them all is quicker than a walk. */
#define LEAST_REPEATS 16

static int
bits_for(uint32_t greatest)
{
	return 32 - __builtin_clz(greatest);
}

static void
enqueue(const Owner *owner, ItemKernel kernel, const TreeBuild *build, uint32_t items)
{
	device_run_items(owner->budget->stream, (ItemLaunch){.kernel = kernel, .tree = *build}, items);
}

static bool
sort_by(const Owner *owner, TreeBuild *build, RowSort *sorting, TreeOrder order, int bits)
{
	build->order = order;
	build->keys = sorting->keys;
	build->rows = sorting->rows;
	enqueue(owner, KERNEL_TREE_KEY, build, sorting->count);
	sorting->bits = bits;
	return device.sort(owner->budget->stream, sorting) ||
		   budget_fail(owner->budget, FAILURE_DEVICE_MEMORY);
}

static bool
order_list(Owner *owner, TreeBuild *build)
{
	size_t rows = build->table.rows;
	int row_bits = bits_for(rows);
	uint64_t *keys =
		memory_allocate(owner, rows * (2 * sizeof(uint64_t) + 3 * sizeof(uint32_t)), CHARGED);
	RowSort sorting;
	bool sorted;

	if (keys == NULL)
		return false;
	build->ranks = (uint32_t *) (keys + 2 * rows);
	sorting = (RowSort){keys, keys + rows, build->ranks + rows, build->ranks + 2 * rows, rows, 0};
	/* An index also gives places to the rows that a filter has since removed. */
	if (build->rank_key != 0)
		sorted = sort_by(owner, build, &sorting, ORDER_BY_INDEX, 64);
	else
		sorted = sort_by(owner, build, &sorting, ORDER_BY_X, 64) &&
				 sort_by(owner, build, &sorting, ORDER_BY_Y, 64) &&
				 sort_by(owner, build, &sorting, ORDER_BY_CURVE, 2 * row_bits);
	if (sorted && build->table.key_count > 0)
		sorted = sort_by(owner, build, &sorting, ORDER_BY_KEY, row_bits);
	device.copy(owner->budget->stream, build->table.list, sorting.rows, rows * sizeof(uint32_t));
	memory_release(owner, keys);
	return sorted;
}

/* The highest level is one set of siblings. */
static bool
fill_nodes(Owner *owner, TreeBuild *build)
{
	Tree *tree = &build->table.tree;
	uint32_t rows = build->table.rows;
	int top = 0;

	while (tree_level_size(rows, top) > TREE_FAN)
		top++;
	tree->nodes = memory_allocate(
		owner, (tree_level_start(rows, top) + 1) * sizeof(SiblingReaches) * tree->reaches, CHARGED);
	if (tree->nodes == NULL)
		return false;
	enqueue(owner, KERNEL_TREE_LEAF, build, rows);
	for (build->level = 1; build->level <= top; build->level++)
		enqueue(owner, KERNEL_TREE_NODE, build, tree_level_size(rows, build->level));
	return true;
}

static bool
send_arguments(const PipelineRun *run, TreeBuild *build, TreeSurvey *survey)
{
	Arguments *arguments = run->task->arguments;
	Sent sent;

	do
	{
		arguments_begin(arguments);
		build->survey = arguments_mirror(arguments, survey, sizeof(TreeSurvey));
		build->table.columns = arguments_put(arguments, run->store.columns,
											 run->store.column_count * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	return sent == ARGUMENTS_SENT || budget_fail(&run->task->budget, FAILURE_DEVICE_MEMORY);
}

bool
tree_build(PipelineRun *run, JoinTable *table, const uint32_t *first_rows)
{
	TreeKeys keys = run->spec->tree;
	TreeBuild build = {.table = *table, .first_rows = first_rows, .rank_key = keys.rank};
	TreeSurvey survey = {0};
	bool built;

	if (keys.reaches == 0 || table->rows == 0 ||
		(table->key_count > 0 && table->most_repeats < LEAST_REPEATS))
		return true;
	build.table.tree = (Tree){.reaches = keys.reaches, .space_key = keys.space};
	if (table->key_count == 0)
	{
		build.table.most_repeats = table->rows - 1;
		build.table.list = memory_allocate(&run->memory, table->rows * sizeof(uint32_t), CHARGED);
	}
	if (build.table.list == NULL || !send_arguments(run, &build, &survey))
		return false;
	built = order_list(&run->memory, &build) && fill_nodes(&run->memory, &build);
	arguments_collect(run->task->arguments);
	build.table.tree.least_space = ~(uint32_t) survey.least_space_inverted;
	build.table.tree.most_space = survey.most_space;
	*table = build.table;
	return built && grid_build(run, table, &survey);
}
