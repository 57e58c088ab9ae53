#include "postgres.h"

#include "plan/lookups.h"

#include "optimizer/cost.h"
#include "plan/cost.h"

/* The planner charges an index for reads from disk, but so few pages are seldom far away. */
#define CACHED_INDEX_SHARE 0.25

static Cost
likely_cost(const Path *path)
{
	return path->total_cost *
		   (IsA(path, IndexPath) || IsA(path, BitmapHeapPath) ? CACHED_INDEX_SHARE : 1);
}

/* The cheapest path of a relation that has not been joined, and that needs only those that have. */
static const Path *
next_lookup(List *rels, Relids joined)
{
	const Path *best = NULL;
	ListCell *rel;
	ListCell *cell;

	foreach(rel, rels)
	{
		if (bms_overlap(lfirst_node(RelOptInfo, rel)->relids, joined))
			continue;
		foreach(cell, lfirst_node(RelOptInfo, rel)->cheapest_parameterized_paths)
		{
			const Path *path = lfirst(cell);

			if ((best == NULL || likely_cost(path) < likely_cost(best)) &&
				bms_is_subset(PATH_REQ_OUTER(path), joined))
				best = path;
		}
	}
	return best;
}

/* The conditions that no index applies are ignored, which can only overstate the rows. */
bool
lookups_beat_any_task(List *rels)
{
	Cost left = TASK_COST - DEPTH_COST;
	Relids joined = NULL;
	double rows = 1;
	ListCell *cell;

	if (!enable_nestloop)
		return false;
	/* Past join_collapse_limit, some of them are joins already. */
	foreach(cell, rels)
		left += DEPTH_COST * bms_num_members(lfirst_node(RelOptInfo, cell)->relids);
	for (int count = 0; count < list_length(rels); count++)
	{
		const Path *path = next_lookup(rels, joined);

		if (path == NULL || (left -= rows * likely_cost(path)) < 0)
			return false;
		rows *= Max(path->rows, 1);
		joined = bms_add_members(joined, path->parent->relids);
	}
	return true;
}
