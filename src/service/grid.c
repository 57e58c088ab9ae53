#include "service/grid.h"

#include <float.h>
#include <math.h>

#include "grid_axis.h"
#include "service/support.h"

/* A smaller tree is walked in three steps. */
#define LEAST_GRID_ROWS 64
/* On one axis, neighbours share their sets, so a cell has room for more of them. */
#define ROWS_A_CELL_ON_A_LINE 4
#define PARTS_A_ROW 2
#define MOST_CELLS (1u << 28)
#define MOST_SPLIT_DEPTH 5
/* So small a share of the sample, at either end, may be outliers. */
#define OUTLIER_SHARE 16
#define MOST_SCALE_BITS 900

static int
compare_words(const void *a, const void *b)
{
	return word_compare(*(const int64_t *) a, *(const int64_t *) b);
}

static double
number_of(int64_t word, bool is_float)
{
	return is_float ? bits_float(float_rank(word)) : (double) word;
}

/* The ends of the sampled intervals, in order. Returns how many are finite. */
static int
sampled_ends(const TreeSurvey *survey, uint32_t rows, int axis, bool is_float, int64_t *ends)
{
	int count = 0;

	for (uint32_t sample = 0; sample < tree_sample_count(rows); sample++)
		for (int side = 0; side < 2; side++)
		{
			int64_t reach = survey->samples[sample][2 * axis + side];

			ends[count] = side == 0 ? reach : ~reach;
			count += reach != INT64_MIN && reach != INT64_MAX &&
					 isfinite(number_of(ends[count], is_float));
		}
	qsort(ends, count, sizeof(int64_t), compare_words);
	return count;
}

/* Spans the sample but for its outliers, which the outermost cells take. */
static GridAxis
axis_over(const int64_t *ends, int count, bool is_float)
{
	const int64_t *least = ends;
	const int64_t *most = ends + count - 1;
	double low = number_of(least[count / OUTLIER_SHARE], is_float);
	double high = number_of(most[-count / OUTLIER_SHARE], is_float);
	GridAxis axis;
	int exponent;

	while (number_of(*least, is_float) < low - (high - low))
		least++;
	while (number_of(*most, is_float) > high + (high - low))
		most--;
	axis = (GridAxis){.least = *least, .most = *most};
	if (is_float)
	{
		frexp(fmax(fabs(number_of(*least, true)), fabs(number_of(*most, true))), &exponent);
		axis.scale = ldexp(1, LESSER(DBL_MANT_DIG - 1 - exponent, MOST_SCALE_BITS));
	}
	axis.origin = axis_integer(&axis, axis.least);
	return axis;
}

static uint64_t
axis_span(const GridAxis *axis)
{
	return axis_integer(axis, axis->most) - axis->origin;
}

/* Halves the axis that has more columns until the cells are few enough. Returns how many. */
static uint32_t
cut_axes(GridAxis *axes, uint32_t most_cells)
{
	uint64_t last[2] = {axis_span(axes), axis_span(axes + 1)};
	int shifts[2] = {0, 0};

	while (((double) last[0] + 1) * ((double) last[1] + 1) > most_cells)
	{
		int axis = last[1] > last[0];

		last[axis] /= 2;
		shifts[axis]++;
	}
	for (int axis = 0; axis < 2; axis++)
	{
		axes[axis].widening = GREATER(PLACE_FRACTION_BITS - shifts[axis], 0);
		axes[axis].narrowing = GREATER(shifts[axis] - PLACE_FRACTION_BITS, 0);
		axes[axis].last_place = axis_place(axes + axis, axes[axis].most);
	}
	return axis_columns(axes) * axis_columns(axes + 1);
}

/* Returns the number of whole cells, or 0 if an axis has no finite value. */
static uint32_t
lay_out(JoinTable *table, TreeKeys keys, const TreeSurvey *survey, uint32_t most_cells)
{
	int64_t ends[2 * TREE_SAMPLES];

	for (int axis = 0; axis < keys.reaches / 2; axis++)
	{
		bool is_float = (keys.float_axes >> axis & 1) != 0;
		int count = sampled_ends(survey, table->rows, axis, is_float, ends);

		if (count == 0)
			return 0;
		table->tree.grid.axes[axis] = axis_over(ends, count, is_float);
	}
	return cut_axes(table->tree.grid.axes, most_cells);
}

/* Each round fills the parts of the cells that the last one split. Returns the number of all. */
static uint32_t
fill_cells(Task *task, GridBuild build)
{
	uint32_t wanted = 0;

	/* The tree's arguments were larger, so there is room. */
	arguments_begin(task->arguments);
	build.splits_wanted = arguments_mirror(task->arguments, &wanted, sizeof(wanted));
	arguments_send(task->arguments);
	for (build.end_cell = build.top_cells; build.first_cell < build.end_cell; build.depth++)
	{
		if (build.depth == MOST_SPLIT_DEPTH)
			build.most_splits = LESSER(wanted, build.most_splits);
		device_run_items(task->budget.stream, (ItemLaunch){KERNEL_GRID_CELLS, .grid = build},
						 (build.end_cell - build.first_cell - 1) / CELLS_A_BLOCK + 1);
		arguments_collect(task->arguments);
		build.first_cell = build.end_cell;
		build.end_cell = build.top_cells + LESSER(wanted, build.most_splits) * CELL_PARTS;
	}
	return build.end_cell;
}

bool
grid_build(PipelineRun *run, JoinTable *table, const TreeSurvey *survey)
{
	TreeKeys keys = run->spec->tree;
	uint64_t rows = LESSER(table->rows, MOST_CELLS);
	uint64_t whole = keys.reaches == 2 ? rows / ROWS_A_CELL_ON_A_LINE : rows;
	uint64_t cells = whole + PARTS_A_ROW * rows;
	GridBuild build = {.table = *table, .most_splits = PARTS_A_ROW * rows / CELL_PARTS};
	Grid *grid = &build.table.tree.grid;
	Owner scratch = {.budget = &run->task->budget};

	if (!keys.wants_grid || table->key_count > 0 || rows < LEAST_GRID_ROWS ||
		budget_share(scratch.budget, cells * sizeof(GridCell)) < cells * sizeof(GridCell) ||
		(build.top_cells = lay_out(&build.table, keys, survey, whole)) == 0)
		return true;
	if ((grid->cells = memory_allocate(&scratch, cells * sizeof(GridCell), CHARGED)) != NULL &&
		(build.splits = memory_allocate(&scratch, build.most_splits * sizeof(GridSplit), CHARGED)))
	{
		table->tree.grid = *grid;
		table->tree.grid.cell_count = cells = fill_cells(run->task, build);
		/* Only those that were used are kept. */
		table->tree.grid.cells = memory_allocate(&run->memory, cells * sizeof(GridCell), CHARGED);
	}
	if (table->tree.grid.cells != NULL)
		device.copy(scratch.budget->stream, table->tree.grid.cells, grid->cells,
					cells * sizeof(GridCell));
	memory_release_all(&scratch);
	return table->tree.grid.cells != NULL;
}
