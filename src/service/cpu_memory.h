/*
 * The CPU device's memory.
 */
#ifndef GPUJOIN_CPU_MEMORY_H
#define GPUJOIN_CPU_MEMORY_H

#include "portable.h"

/* Physical memory, or less if this process's control group or one above it has a limit. */
extern uint64_t cpu_memory_limit(void);
/* Keeps this much of what is released, or every query pays to have its memory cleared. */
extern void cpu_memory_open(uint64_t most_idle);
extern void *cpu_memory_allocate(size_t size);
extern void cpu_memory_release(void *address);

#endif
