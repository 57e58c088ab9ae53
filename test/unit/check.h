/*
 * What a test is made of: its registration, its checks, its memory and its random numbers.
 */
#ifndef GPUJOIN_UNIT_CHECK_H
#define GPUJOIN_UNIT_CHECK_H

#include "portable.h"

#define LENGTH(array) ((uint32_t) (sizeof(array) / sizeof((array)[0])))

#define TEST(name) \
	static void name(void); \
	static __attribute__((constructor)) void register_##name(void) \
	{ \
		test_register(#name, name); \
	} \
	static void name(void)

/* The first failure ends the program. */
#define CHECK(condition) ((condition) ? (void) 0 : check_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(got, wanted) \
	check_equal(__FILE__, __LINE__, #got, (int64_t) (got), (int64_t) (wanted))

extern void test_register(const char *name, void (*run)(void));

extern _Noreturn void check_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
extern void check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted);
/* Names the case in hand, for the message of a failure. */
extern void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed, and freed when the test ends. */
extern void *scratch_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
extern char *scratch_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern void scratch_free(void);

extern void random_seed(uint64_t seed);
extern uint64_t random_word(void);
extern uint32_t random_below(uint32_t limit);

/* Set for runs under a slow tool: fewer rows and fewer cases. */
extern bool quick;

static inline uint32_t
scaled(uint32_t amount)
{
	return quick ? amount / 8 + 1 : amount;
}

#endif
