/*
 * The backend of a task, as the work on a REQUEST_RUN sees it.
 */
#ifndef GPUJOIN_PEER_H
#define GPUJOIN_PEER_H

#include "protocol/protocol.h"
#include "service/buffer.h"
#include "service/queue.h"

typedef struct Peer
{
	int socket;
	SharedBuffer *buffer;
	uint64_t flags; /* of the latest REQUEST_RUN */
	int file;		/* of the latest REQUEST_FILE, until something takes it */
	Ticket ticket;
	uint64_t waited_nanoseconds; /* for the backend */
	uint64_t asked_at;			 /* the time of its latest request for work */
	/*
	 * Replies in the midst of the work, and serves the backend until it asks to go on. Returns
	 * false if it has dropped the task instead; the buffer is then not the caller's to write.
	 */
	bool (*exchange)(struct Peer *peer, Reply reply);
} Peer;

#endif
