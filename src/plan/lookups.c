#include "postgres.h"

#include "plan/lookups.h"

#include "optimizer/cost.h"
#include "plan/cost.h"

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

			if ((best == NULL || path->total_cost < best->total_cost) &&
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
	Cost left = TASK_COST + DEPTH_COST * (list_length(rels) - 1);
	Relids joined = NULL;
	double rows = 1;

	if (!enable_nestloop)
		return false;
	for (int count = 0; count < list_length(rels); count++)
	{
		const Path *path = next_lookup(rels, joined);

		if (path == NULL || (left -= rows * path->total_cost) < 0)
			return false;
		rows *= Max(path->rows, 1);
		joined = bms_add_members(joined, path->parent->relids);
	}
	return true;
}
