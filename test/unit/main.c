/*
 * Runs the tests of the kernels and the service, or those whose names contain a word.
 *
 *   unit_tests cpu|cuda [--quick] [--strict] [--seed NUMBER] [WORD]
 */
#include <stdio.h>
#include <unistd.h>

#include "client.h"
#include "protocol/channel.h"
#include "service/cache.h"
#include "service/support.h"
#include "strict.h"

/* More threads than cores, so that warps are interrupted at arbitrary points. */
#define CPU_THREADS 8
/* A kernel that makes no progress must not hang the suite. */
#define MOST_SECONDS_A_TEST 300

typedef struct Test
{
	const char *name;
	void (*run)(void);
} Test;

static Test *tests;
static uint32_t test_count;

void
test_register(const char *name, void (*run)(void))
{
	APPEND(tests, test_count, ((Test){name, run}));
}

static void
run_test(const Test *test, uint64_t seed)
{
	Device before = device;
	uint64_t started = clock_nanoseconds();

	printf("%-64s", test->name);
	(void) fflush(stdout);
	alarm(MOST_SECONDS_A_TEST);
	random_seed(seed);
	cache_open(device.default_cache_size);
	client_connect();
	test->run();
	client_forget((TableKey){0});
	client_disconnect();
	CHECK_EQUAL(cache_used(0), 0);
	CHECK_EQUAL(memory_in_use(), 0);
	device = before;
	scratch_free();
	printf("ok %6.0f ms\n", (double) (clock_nanoseconds() - started) / 1e6);
}

int
main(int count, char **arguments)
{
	const char *word = "";
	uint64_t seed = 1;
	uint32_t passed = 0;
	bool strict = false;

	if (count < 2)
		service_fail("usage: %s cpu|cuda [--quick] [--strict] [--seed NUMBER] [WORD]",
					 arguments[0]);
	for (int at = 2; at < count; at++)
		if (strcmp(arguments[at], "--quick") == 0)
			quick = true;
		else if (strcmp(arguments[at], "--strict") == 0)
			strict = true;
		else if (strcmp(arguments[at], "--seed") == 0 && at + 1 < count)
			seed = strtoull(arguments[++at], NULL, 10);
		else
			word = arguments[at];
	open_named_device(arguments[1], CPU_THREADS);
	if (strict)
		make_device_strict();

	for (uint32_t at = 0; at < test_count; at++)
		if (strstr(tests[at].name, word) != NULL)
		{
			run_test(&tests[at], seed);
			passed++;
		}
	printf("%u tests passed on %s\n", passed, device.report.name);
	return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
