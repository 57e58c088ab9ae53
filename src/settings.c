#include "postgres.h"

#include "settings.h"

#include <limits.h>

#include "optimizer/cost.h"
#include "protocol/protocol.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#define KILOBYTES_A_MEGABYTE 1024

Settings gpujoin_settings;

static const struct config_enum_entry modes[] = {
	{"auto", MODE_AUTO, false}, {"force", MODE_FORCE, false}, {"off", MODE_OFF, false}, {0}};

/* A value is its index here. */
static const struct config_enum_entry devices[] = {
	{"auto", 0, false}, {"cuda", 1, false}, {"cpu", 2, false}, {0}};

static const struct config_enum_entry tree_sources[] = {{"auto", TREE_SOURCE_AUTO, false},
														{"index", TREE_SOURCE_INDEX, false},
														{"packed", TREE_SOURCE_PACKED, false},
														{0}};

static void
assign_mode(int mode, void *extra)
{
	if (mode != gpujoin_settings.mode)
		ResetPlanCache();
}

void
settings_define(void)
{
	Settings *settings = &gpujoin_settings;

	DefineCustomEnumVariable("gpujoin.mode", "Chooses which joins run on the device.", NULL,
							 &settings->mode, MODE_AUTO, modes, PGC_USERSET, GUC_EXPLAIN, NULL,
							 assign_mode, NULL);
	DefineCustomEnumVariable("gpujoin.device", "Chooses the device.",
							 "auto means the GPU if there is one, and otherwise the CPU.",
							 &settings->device, 0, devices, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.device_count", "Sets how many devices share each join.",
							"0 means one for each GPU.", &settings->device_count, 1, 0,
							MOST_DEVICES, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.cache_size", "Bounds the column cache of each device.",
							"-1 means half of a GPU's memory, or an eighth of the host's.",
							&settings->cache_size, -1, -1, INT_MAX, PGC_POSTMASTER, GUC_UNIT_KB,
							NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.cpu_threads", "Sets the threads of the CPU device.",
							"0 means one for each core.", &settings->cpu_threads, 0, 0, 1024,
							PGC_POSTMASTER, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.work_mem", "Bounds the device memory of one GpuJoin.", NULL,
							&settings->work_mem, 4096 * KILOBYTES_A_MEGABYTE, 64, INT_MAX,
							PGC_USERSET, GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"gpujoin.spill_memory", "Bounds the host memory of one GpuJoin's batches.",
		"The rest goes to a temporary file.", &settings->spill_memory, 1024 * KILOBYTES_A_MEGABYTE,
		0, INT_MAX, PGC_USERSET, GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.result_buffer", "Sets how much the device returns at a time.",
							NULL, &settings->result_buffer, 4 * KILOBYTES_A_MEGABYTE, 8,
							256 * KILOBYTES_A_MEGABYTE, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.radix_rows", "Sets the least inner side that is partitioned.",
							"0 leaves it to the device.", &settings->radix_rows, 0, 0, INT_MAX,
							PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable("gpujoin.tree_source", "Chooses where a GiST join gets its tree.",
							 NULL, &settings->tree_source, TREE_SOURCE_AUTO, tree_sources,
							 PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("gpujoin.feed_workers", "Bounds the workers that read one table.",
							"-1 means max_parallel_workers_per_gather.", &settings->feed_workers,
							-1, -1, 1024, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable("gpujoin.use_cache", "Lets queries read and fill the column cache.",
							 NULL, &settings->use_cache, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							 NULL);
	DefineCustomIntVariable("gpujoin.load_after",
							"Sets how often a statement runs before its columns are loaded.",
							"0 turns background loading off.", &settings->load_after, 2, 0, INT_MAX,
							PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("gpujoin.cache_on_standby", "Uses the column cache during recovery.",
							 NULL, &settings->cache_on_standby, false, PGC_SUSET, 0, NULL, NULL,
							 NULL);
	DefineCustomBoolVariable("gpujoin.log_declined", "Says why work stayed on the host.", NULL,
							 &settings->log_declined, false, PGC_USERSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("gpujoin");
}

const char *
settings_device_name(void)
{
	return devices[gpujoin_settings.device].name;
}

int
settings_feed_workers(void)
{
	return gpujoin_settings.feed_workers >= 0 ? gpujoin_settings.feed_workers
											  : max_parallel_workers_per_gather;
}
