#include "bench_timer.h"

#include "check.h"
#include "protocol/channel.h"
#include "service/device.h"

static const char *const item_kernel_names[] = {
	[KERNEL_TABLE_INSERT] = "table insert",	  [KERNEL_TABLE_LIST] = "table list",
	[KERNEL_TABLE_BLOOM] = "table bloom",	  [KERNEL_TABLE_RESTORE] = "table restore",
	[KERNEL_IDS_CLAIM] = "ids claim",		  [KERNEL_IDS_SHARE] = "ids share",
	[KERNEL_GROUP_REHASH] = "group rehash",	  [KERNEL_GROUP_FINISH] = "group finish",
	[KERNEL_GROUP_RESULTS] = "group results", [KERNEL_TABLE_RANK] = "table rank",
	[KERNEL_TABLE_RESERVE] = "table reserve", [KERNEL_RADIX_HISTOGRAM] = "radix histogram",
	[KERNEL_RADIX_PREFIX] = "radix prefix",	  [KERNEL_RADIX_SCATTER] = "radix scatter",
	[KERNEL_RADIX_INSERT] = "radix insert",	  [KERNEL_RADIX_PROBE] = "radix probe",
	[KERNEL_TREE_KEY] = "tree key",			  [KERNEL_TREE_LEAF] = "tree leaf",
	[KERNEL_TREE_NODE] = "tree node",
};

static Device untimed;
static KernelTimes times;

static uint64_t
clock_when_idle(Stream *stream)
{
	device.wait(stream);
	return clock_nanoseconds();
}

static void
record(Stream *stream, uint32_t timed, uint64_t started)
{
	CHECK(timed < MOST_TIMED);
	times.of[timed].nanoseconds += clock_when_idle(stream) - started;
	times.of[timed].launches++;
}

static void
timed_pipeline(Stream *stream, const Pipeline *pipeline, uint32_t warps)
{
	uint64_t started = clock_when_idle(stream);

	untimed.run_pipeline(stream, pipeline, warps);
	record(stream, TIMED_PIPELINE, started);
}

static void
timed_items(Stream *stream, const ItemLaunch *launch)
{
	uint64_t started = clock_when_idle(stream);

	untimed.run_items(stream, launch);
	record(stream, TIMED_ITEMS + launch->kernel, started);
}

static void
timed_zero(Stream *stream, void *address, size_t size)
{
	uint64_t started = clock_when_idle(stream);

	untimed.zero(stream, address, size);
	record(stream, TIMED_ZERO, started);
}

void
timer_start(void)
{
	untimed = device;
	times = (KernelTimes){0};
	device.run_pipeline = timed_pipeline;
	device.run_items = timed_items;
	device.zero = timed_zero;
}

KernelTimes
timer_stop(void)
{
	device.run_pipeline = untimed.run_pipeline;
	device.run_items = untimed.run_items;
	device.zero = untimed.zero;
	return times;
}

const char *
timed_name(uint32_t timed)
{
	uint32_t kernel = timed - TIMED_ITEMS;

	if (timed < TIMED_ITEMS)
		return timed == TIMED_PIPELINE ? "pipeline" : "zero";
	if (kernel < LENGTH(item_kernel_names) && item_kernel_names[kernel] != NULL)
		return item_kernel_names[kernel];
	return scratch_format("item kernel %u", kernel);
}
