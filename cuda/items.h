/*
 * Runs one item of any kernel but the pipeline.
 */
#ifndef GPUJOIN_ITEMS_H
#define GPUJOIN_ITEMS_H

#include "aggregate.h"
#include "grid_build.h"
#include "group_results.h"
#include "radix.h"
#include "tree_build.h"

INLINE void
item_run(const ItemLaunch *launch, uint64_t item)
{
	switch (launch->kernel)
	{
		case KERNEL_TABLE_INSERT:
			table_insert(&launch->build, (uint32_t) item);
			break;
		case KERNEL_TABLE_LIST:
			table_list(&launch->build, (uint32_t) item);
			break;
		case KERNEL_TABLE_BLOOM:
			table_fill_bloom(&launch->build.table, item);
			break;
		case KERNEL_TABLE_RESTORE:
			launch->build.table.slots[item] &= ~SLOT_DELETED;
			break;
		case KERNEL_IDS_CLAIM:
			ids_claim(&launch->build, (uint32_t) item);
			break;
		case KERNEL_IDS_SHARE:
			ids_share(&launch->build, (uint32_t) item);
			break;
		case KERNEL_GROUP_REHASH:
			group_rehash(&launch->finish.table, (uint32_t) item);
			break;
		case KERNEL_GROUP_RESULTS:
			group_results(&launch->results, (uint32_t) item);
			break;
		case KERNEL_TREE_KEY:
			tree_give_key(&launch->tree, (uint32_t) item);
			break;
		case KERNEL_TREE_LEAF:
			tree_fill_leaf(&launch->tree, (uint32_t) item);
			break;
		case KERNEL_TREE_NODE:
			tree_fill_node(&launch->tree, (uint32_t) item);
			break;
		default:
			group_finish(&launch->finish, item);
	}
}

INLINE void
block_run(ItemKernel kernel, const ItemLaunch *launch, SharedMemory *shared, uint32_t item)
{
	switch (kernel)
	{
		case KERNEL_TABLE_RANK:
			table_rank(&launch->build, shared, item);
			break;
		case KERNEL_TABLE_RESERVE:
			table_reserve(&launch->build, shared, item);
			break;
		case KERNEL_GRID_CELLS:
			grid_fill_cells(&launch->grid, item);
			break;
		case KERNEL_RADIX_HISTOGRAM:
			radix_histogram(&launch->pass, shared, item);
			break;
		case KERNEL_RADIX_PREFIX:
			radix_prefix(&launch->pass, shared);
			break;
		case KERNEL_RADIX_SCATTER:
			radix_scatter(&launch->pass, shared, item);
			break;
		case KERNEL_RADIX_INSERT:
			radix_insert(&launch->build, shared, item);
			break;
		default:
			radix_probe(&launch->probe, shared, item);
	}
}

#endif
