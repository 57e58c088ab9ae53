#include "service/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_ELEMENTS 8

void
service_fail(const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	(void) fprintf(stderr, "gpujoin service: %s\n", message);
	_exit(EXIT_FAILURE);
}

static void *
or_fail(void *memory)
{
	if (memory == NULL)
		service_fail("out of memory");
	return memory;
}

void *
host_allocate(size_t count, size_t size)
{
	return or_fail(calloc(GREATER(count, 1), GREATER(size, 1)));
}

void *
host_duplicate(const void *data, size_t size)
{
	return memcpy(host_allocate(1, size), data, size);
}

void *
host_extend(void *array, size_t count, size_t size)
{
	if (array != NULL && (count < FIRST_ELEMENTS || (count & (count - 1)) != 0))
		return array;
	return or_fail(realloc(array, GREATER(2 * count, FIRST_ELEMENTS) * size));
}
