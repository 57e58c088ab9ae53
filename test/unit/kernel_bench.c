/*
 * Times the kernels through the service's own code, without PostgreSQL.
 *
 *   kernel_bench cpu|cuda [--rows=MOST] [--radix-rows=COUNT] [PART_OF_A_NAME...]
 *
 * It runs the cases whose names contain any of the parts, or else all. A count may end in M.
 */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "bench_sides.h"
#include "bench_suites.h"
#include "client.h"
#include "service/support.h"

#define USAGE "usage: kernel_bench cpu|cuda [--rows=MOST] [--radix-rows=COUNT] [PART_OF_A_NAME...]"
#define DEFAULT_GPU_ROWS (500 * MILLION)
#define DEFAULT_CPU_ROWS ((uint64_t) 1 << 25)

BenchOptions bench_options;

static uint32_t cases_begun;

bool
bench_begin_case(const char *name)
{
	bool chosen = bench_options.name_parts[0] == NULL;

	for (char **part = bench_options.name_parts; *part != NULL; part++)
		chosen |= strstr(name, *part) != NULL;
	describe_case("%s", name);
	cases_begun += chosen;
	return chosen;
}

Plan *
bench_plan_new(void)
{
	Plan *plan = plan_new();

	plan->work_mem = device.report.memory_total;
	plan->radix_rows = bench_options.radix_rows;
	return plan;
}

static uint64_t
parse_count(const char *text, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t count = strtoull(text, &end, 10);
	uint64_t unit = strcmp(end, "M") == 0 ? MILLION : 1;

	if (end == text || (unit == 1 && *end != '\0') || count > most / unit || count * unit < least)
		service_fail("\"%s\" is not a count from %" PRIu64 " to %" PRIu64, text, least, most);
	return count * unit;
}

/* Returns the device's name. */
static const char *
parse_options(int count, char **arguments)
{
	const struct option options[] = {
		{"rows", required_argument, NULL, 'r'}, {"radix-rows", required_argument, NULL, 'x'}, {0}};
	int option;

	while ((option = getopt_long(count, arguments, "", options, NULL)) != -1)
		if (option == 'r')
			bench_options.most_rows = parse_count(optarg, 1, MOST_SIDE_ROWS);
		else if (option == 'x')
			bench_options.radix_rows = parse_count(optarg, 0, UINT32_MAX);
		else
			service_fail(USAGE);
	if (optind == count)
		service_fail(USAGE);
	bench_options.name_parts = arguments + optind + 1;
	return arguments[optind];
}

int
main(int count, char **arguments)
{
	bool right;

	/* A run that is cut short still shows the cases that it finished. */
	(void) setvbuf(stdout, NULL, _IOLBF, 0);
	open_named_device(parse_options(count, arguments), 0);
	if (bench_options.most_rows == 0)
		bench_options.most_rows = device.report.is_cuda ? DEFAULT_GPU_ROWS : DEFAULT_CPU_ROWS;
	printf("%s\n", device.report.name);
	client_connect();
	bench_stars();
	right = bench_joins();
	client_disconnect();
	if (cases_begun == 0)
		service_fail("no case of at most %" PRIu64 " rows has such a name",
					 bench_options.most_rows);
	return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
