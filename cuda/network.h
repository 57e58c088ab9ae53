/*
 * inet and cidr: a byte for the family, one for the length of the prefix, and the address.
 */
#ifndef GPUJOIN_NETWORK_H
#define GPUJOIN_NETWORK_H

#include "program.h"

#define NETWORK_HEAD 2
#define IPV4_BYTES 4

/* Whether the shorter prefix begins the other, and their lengths compare as one of the outcomes. */
INLINE bool
networks_nest(const Bytes *first, const Bytes *second, int outcomes)
{
	const uint8_t *a = bytes_data(first);
	const uint8_t *b = bytes_data(second);
	int bits = LESSER(a[1], b[1]);

	if (a[0] != b[0] || (outcomes >> (1 + word_compare(a[1], b[1])) & 1) == 0)
		return false;
	for (int at = NETWORK_HEAD; bits > 0; at++, bits -= 8)
		if ((a[at] ^ b[at]) >> GREATER(8 - bits, 0) != 0)
			return false;
	return true;
}

/* The first or last address, cut short to a word. Those of IPv4 are the negative ones. */
INLINE int64_t
network_end(const Bytes *network, bool upper)
{
	const uint8_t *data = bytes_data(network);
	uint32_t size = network->size - NETWORK_HEAD;
	uint64_t hosts = data[1] < 64 ? UINT64_MAX >> data[1] : 0;
	uint64_t address = 0;

	for (uint32_t at = 0; at < sizeof(address); at++)
		address = address << 8 | (at < size ? data[NETWORK_HEAD + at] : 0);
	address = (upper ? address | hosts : address & ~hosts) >> 1;
	return (int64_t) (size == IPV4_BYTES ? address | SIGN_BIT : address);
}

#endif
