/*
 * Checks that every number in a task's description names something that exists.
 *
 * It does not check that an operation suits its operands: only the server's own user can connect.
 */
#ifndef GPUJOIN_SPEC_CHECK_H
#define GPUJOIN_SPEC_CHECK_H

#include "service/task.h"

extern bool task_is_whole(const Task *task);

/* Any other byte in a bool would make it neither true nor false. */
static inline bool
flag_is_whole(const bool *flag)
{
	return *(const uint8_t *) flag <= 1;
}

#endif
