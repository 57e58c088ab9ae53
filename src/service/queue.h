/*
 * A fair queue for a bounded number of turns. Of those that wait, the one that has had the least
 * time lately goes first, so a short query passes long ones and still cannot starve them.
 */
#ifndef GPUJOIN_QUEUE_H
#define GPUJOIN_QUEUE_H

#include <pthread.h>
#include <sys/queue.h>

#include "portable.h"

typedef struct Queue
{
	pthread_mutex_t lock;
	TAILQ_HEAD(Waiters, Waiter) waiters; /* by their tickets' `served` */
	uint32_t turns;
	uint32_t present;	/* with a turn or waiting for one */
	uint64_t clock;		/* the time that one who was always present would have had */
	uint64_t shared_at; /* when someone last came while another was present */
} Queue;

#define QUEUE_INITIALIZER(queue) \
	{ \
		.lock = PTHREAD_MUTEX_INITIALIZER, .waiters = TAILQ_HEAD_INITIALIZER((queue).waiters) \
	}

/* One user's standing. Times are in nanoseconds. */
typedef struct Ticket
{
	Queue *queue;
	uint64_t served;	 /* on the queue's clock */
	uint64_t turn_began; /* 0 between turns */
	uint64_t waited;	 /* in all */
} Ticket;

/* Waits for a turn, in which the caller must wait for nothing that needs one. */
extern void queue_enter(Ticket *ticket);
extern void queue_leave(Ticket *ticket);
/* Lets others go first once the turn has lasted a slice. Does nothing outside a turn. */
extern void queue_yield(Ticket *ticket);
/* How long a kernel may keep the device. */
extern uint32_t queue_slice_microseconds(Queue *queue);

#endif
