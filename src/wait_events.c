#include "compat.h"

#include "wait_events.h"

static struct
{
	const char *name;
	uint32 event; /* 0 until this process has looked it up */
} waits[WAITS] = {[WAIT_RUN] = {"GpuJoinRun"},
				  [WAIT_TRANSFER] = {"GpuJoinTransfer"},
				  [WAIT_SERVICE] = {"GpuJoinService"},
				  [WAIT_BACKLOG] = {"GpuJoinBacklog"}};

uint32
wait_event(Wait wait)
{
	if (waits[wait].event == 0)
		waits[wait].event = named_wait_event(waits[wait].name);
	return waits[wait].event;
}
