#include "check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "service/support.h"
#include "value.h"

bool quick;

static char current_case[256];
static void **blocks;
static size_t block_count;
static uint64_t random_state;

void
check_fail(const char *file, int line, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	printf("FAILED\n%s:%d: %s\n%s\n", file, line, message, current_case);
	(void) fflush(stdout);
	_exit(EXIT_FAILURE);
}

void
check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted)
{
	if (got != wanted)
		check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, got, wanted);
}

void
describe_case(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(current_case, sizeof(current_case), format, arguments);
	va_end(arguments);
}

void *
scratch_allocate(size_t count, size_t size)
{
	void *block = host_allocate(count, size);

	APPEND(blocks, block_count, block);
	return block;
}

char *
scratch_format(const char *format, ...)
{
	char *text;
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	CHECK(size >= 0);
	APPEND(blocks, block_count, text);
	return text;
}

void
scratch_free(void)
{
	while (block_count > 0)
		free(blocks[--block_count]);
	current_case[0] = '\0';
}

void
random_seed(uint64_t seed)
{
	random_state = hash_mix(HASH_SEED, seed);
}

uint64_t
random_word(void)
{
	return hash_mix(HASH_SEED, random_state++);
}

uint32_t
random_below(uint32_t limit)
{
	return (uint32_t) (random_word() % limit);
}
