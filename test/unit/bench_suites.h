/*
 * The suites of the kernel benchmark, and what its command line asks of them.
 */
#ifndef GPUJOIN_UNIT_BENCH_SUITES_H
#define GPUJOIN_UNIT_BENCH_SUITES_H

#include "plan.h"

#define MILLION ((uint64_t) 1000000)

typedef struct BenchOptions
{
	uint64_t most_rows; /* of any one input */
	uint64_t radix_rows;
	char **name_parts; /* ends with NULL */
} BenchOptions;

extern BenchOptions bench_options;

/* Returns false for a case that was not chosen. */
extern bool bench_begin_case(const char *name);
/* A plan that may use the whole device. */
extern Plan *bench_plan_new(void);

extern void bench_stars(void);
/* Returns false if a join failed or gave a wrong answer. */
extern bool bench_joins(void);

#endif
