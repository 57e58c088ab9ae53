/*
 * Sends and receives one message, with at most one descriptor, on a SOCK_SEQPACKET socket.
 */
#ifndef GPUJOIN_CHANNEL_H
#define GPUJOIN_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#define NO_DESCRIPTOR (-1)

typedef enum Received
{
	RECEIVED_MESSAGE,
	RECEIVED_NOTHING_YET,
	RECEIVED_END /* closed, broken, or a message of the wrong size */
} Received;

extern struct sockaddr_un channel_address(void);
extern bool channel_send(int socket, const void *message, size_t size, int descriptor);
/* Polls for a few microseconds, which is cheaper than sleeping when the peer is about to speak. */
extern Received channel_receive(int socket, void *message, size_t size, int *descriptor);
extern uint64_t clock_nanoseconds(void);

#endif
