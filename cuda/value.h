/*
 * The four forms that a value takes on a device, with their hashing, equality and order.
 */
#ifndef GPUJOIN_VALUE_H
#define GPUJOIN_VALUE_H

#include "portable.h"

typedef enum ValueKind
{
	VALUE_WORD,	   /* a signed 64-bit integer */
	VALUE_FLOAT,   /* the bits of a double */
	VALUE_DECIMAL, /* a scaled 128-bit integer; the scale belongs to the program */
	VALUE_BYTES	   /* the address of a Bytes */
} ValueKind;

/* Only a decimal uses the high half. */
typedef struct Value
{
	int64_t low;
	int64_t high;
} Value;

/* The head of a string. Its bytes follow, padded with zeros to a whole number of words. */
typedef struct Bytes
{
	uint32_t hash;
	uint32_t size;
} Bytes;

/* Finite decimals stay below 2^126, so sums cannot wrap and NaN sorts last, as in PostgreSQL. */
#define DECIMAL_BITS 126
#define DECIMAL_DIGITS 37
#define DECIMAL_NAN ((Wide) (~(UnsignedWide) 0 >> 1))

#define SIGN_BIT ((uint64_t) 1 << 63)
#define FLOAT_INFINITY_BITS ((int64_t) 0x7ff0000000000000)
#define FLOAT_NAN_BITS ((int64_t) 0x7ff8000000000000)

INLINE Value
word_value(int64_t word)
{
	Value value = {word, 0};

	return value;
}

INLINE Value
decimal_value(Wide decimal)
{
	Value value = {(int64_t) decimal, (int64_t) (decimal >> 64)};

	return value;
}

INLINE Wide
value_decimal(Value value)
{
	return (Wide) (((UnsignedWide) (uint64_t) value.high << 64) | (uint64_t) value.low);
}

INLINE bool
decimal_is_narrow(Value value)
{
	return value.high == value.low >> 63;
}

/* The nearest word, which orders as the decimal does against any word short of the extremes. */
INLINE int64_t
decimal_saturate(Value value)
{
	if (decimal_is_narrow(value))
		return value.low;
	return value.high < 0 ? INT64_MIN : INT64_MAX;
}

INLINE double
bits_float(int64_t bits)
{
	double number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}

INLINE int64_t
float_bits(double number)
{
	int64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

/* Maps floats to words of the same order, with NaN last and -0 just below 0. Its own inverse. */
INLINE int64_t
float_rank(int64_t bits)
{
	return bits < 0 ? bits ^ INT64_MAX : bits;
}

INLINE int64_t
float_single_nan(int64_t bits)
{
	return (bits & INT64_MAX) > FLOAT_INFINITY_BITS ? FLOAT_NAN_BITS : bits;
}

/* A word that compares as PostgreSQL compares floats: NaN equals NaN and -0 equals 0. */
INLINE int64_t
float_key(int64_t bits)
{
	return (bits & INT64_MAX) == 0 ? 0 : float_rank(float_single_nan(bits));
}

INLINE const Bytes *
value_bytes(Value value)
{
	return (const Bytes *) (uintptr_t) value.low;
}

INLINE const uint8_t *
bytes_data(const Bytes *bytes)
{
	return (const uint8_t *) (bytes + 1);
}

/* The words that a string of this size takes, with its head. */
INLINE uint32_t
bytes_words(uint32_t size)
{
	return 1 + (size + 7) / 8;
}

INLINE void
bytes_copy(void *destination, const Bytes *bytes)
{
	uint32_t words = bytes_words(bytes->size);

	for (uint32_t word = 0; word < words; word++)
		((uint64_t *) destination)[word] = ((const uint64_t *) bytes)[word];
}

INLINE bool
bytes_equal(const Bytes *a, const Bytes *b)
{
	uint32_t words;

	if (a == b)
		return true;
	/* The head is the first word, so unequal sizes stop the loop at once. */
	words = bytes_words(a->size);
	for (uint32_t word = 0; word < words; word++)
		if (((const uint64_t *) a)[word] != ((const uint64_t *) b)[word])
			return false;
	return true;
}

INLINE int
bytes_compare(const Bytes *a, const Bytes *b)
{
	uint32_t shared = LESSER(a->size, b->size);

	for (uint32_t at = 0; at < shared; at++)
		if (bytes_data(a)[at] != bytes_data(b)[at])
			return bytes_data(a)[at] < bytes_data(b)[at] ? -1 : 1;
	return (a->size > b->size) - (a->size < b->size);
}

INLINE uint64_t
hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	hash ^= hash >> 32;
	hash *= 0xd6e8feb86659fd93;
	return hash ^ (hash >> 32);
}

#define HASH_SEED 0x2545f4914f6cdd1d

/* Fills in the hash of a string whose size, bytes and padding are in place. */
INLINE void
bytes_seal(Bytes *bytes)
{
	uint64_t hash = HASH_SEED + bytes->size;
	uint32_t words = bytes_words(bytes->size);

	for (uint32_t word = 1; word < words; word++)
		hash = hash_mix(hash, ((const uint64_t *) bytes)[word]);
	bytes->hash = (uint32_t) hash;
}

INLINE uint64_t
value_hash(uint64_t hash, int kind, Value value)
{
	switch (kind)
	{
		case VALUE_FLOAT:
			return hash_mix(hash, (uint64_t) float_key(value.low));
		case VALUE_DECIMAL:
			return hash_mix(hash_mix(hash, (uint64_t) value.high), (uint64_t) value.low);
		case VALUE_BYTES:
			return hash_mix(hash, value_bytes(value)->hash);
		default:
			return hash_mix(hash, (uint64_t) value.low);
	}
}

INLINE int
word_compare(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

INLINE int
value_compare(int kind, Value a, Value b)
{
	switch (kind)
	{
		case VALUE_FLOAT:
			return word_compare(float_key(a.low), float_key(b.low));
		case VALUE_DECIMAL:
			return (value_decimal(a) > value_decimal(b)) - (value_decimal(a) < value_decimal(b));
		case VALUE_BYTES:
			return bytes_compare(value_bytes(a), value_bytes(b));
		default:
			return word_compare(a.low, b.low);
	}
}

INLINE bool
value_equal(int kind, Value a, Value b)
{
	if (kind == VALUE_BYTES)
		return bytes_equal(value_bytes(a), value_bytes(b));
	return value_compare(kind, a, b) == 0;
}

#endif
