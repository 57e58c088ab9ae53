/*
 * Host memory and fatal errors in the service. Its supervisor starts it again if it exits.
 */
#ifndef GPUJOIN_SUPPORT_H
#define GPUJOIN_SUPPORT_H

#include <stdlib.h>

#include "portable.h"

extern _Noreturn void service_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed. */
extern void *host_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
extern void *host_duplicate(const void *data, size_t size) __attribute__((returns_nonnull));
/* Makes room for element `count` of an array that only ever grows through this function. */
extern void *host_extend(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define APPEND(array, count, value) \
	((array) = host_extend(array, count, sizeof(__typeof__(*(array)))), \
	 (array)[(count)++] = (value))

static inline uint64_t
next_power_of_two(uint64_t number)
{
	return number <= 1 ? 1 : (uint64_t) 1 << (64 - __builtin_clzll(number - 1));
}

#endif
