#include "service/queue.h"

#include "protocol/channel.h"

#define LONE_SLICE_MICROSECONDS 5000
/* A short query makes some tens of launches, and each can wait for a slice of another's. */
#define SHARED_SLICE_MICROSECONDS 1000
/* Spans the gaps between one query's requests. */
#define STAYS_SHARED_NANOSECONDS 100000000
/* Time away earns up to this, so that all the turns of a short query come first. */
#define CREDIT_NANOSECONDS 50000000

typedef struct Waiter
{
	TAILQ_ENTRY(Waiter) link;
	uint64_t served;
	pthread_cond_t called;
	bool has_turn;
} Waiter;

/* The lock is held. Equals go in order of arrival. */
static void
wait_in_line(Queue *queue, uint64_t served)
{
	Waiter waiter = {.served = served, .called = PTHREAD_COND_INITIALIZER};
	Waiter *ahead = TAILQ_LAST(&queue->waiters, Waiters);

	while (ahead != NULL && ahead->served > served)
		ahead = TAILQ_PREV(ahead, Waiters, link);
	if (ahead == NULL)
		TAILQ_INSERT_HEAD(&queue->waiters, &waiter, link);
	else
		TAILQ_INSERT_AFTER(&queue->waiters, ahead, &waiter, link);
	while (!waiter.has_turn)
		pthread_cond_wait(&waiter.called, &queue->lock);
	/* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): its caller took it off the list. */
	pthread_cond_destroy(&waiter.called);
}

void
queue_enter(Ticket *ticket)
{
	Queue *queue = ticket->queue;
	uint64_t arrived = ticket->turn_began = clock_nanoseconds();

	pthread_mutex_lock(&queue->lock);
	ticket->served =
		GREATER(ticket->served, queue->clock - LESSER(queue->clock, CREDIT_NANOSECONDS));
	if (queue->present > 0)
		queue->shared_at = arrived;
	if (queue->present++ >= queue->turns)
	{
		wait_in_line(queue, ticket->served);
		ticket->turn_began = clock_nanoseconds();
	}
	queue->clock = GREATER(queue->clock, ticket->served);
	pthread_mutex_unlock(&queue->lock);
	ticket->waited += ticket->turn_began - arrived;
}

void
queue_leave(Ticket *ticket)
{
	Queue *queue = ticket->queue;
	uint64_t held = clock_nanoseconds() - ticket->turn_began;
	Waiter *next;

	ticket->served += held;
	ticket->turn_began = 0;
	pthread_mutex_lock(&queue->lock);
	queue->clock += held / queue->present--;
	if ((next = TAILQ_FIRST(&queue->waiters)) != NULL)
	{
		TAILQ_REMOVE(&queue->waiters, next, link);
		next->has_turn = true;
		pthread_cond_signal(&next->called);
	}
	pthread_mutex_unlock(&queue->lock);
}

void
queue_yield(Ticket *ticket)
{
	if (ticket == NULL || ticket->turn_began == 0 ||
		(clock_nanoseconds() - ticket->turn_began) / 1000 < SHARED_SLICE_MICROSECONDS)
		return;
	queue_leave(ticket);
	queue_enter(ticket);
}

uint32_t
queue_slice_microseconds(Queue *queue)
{
	bool is_shared;

	pthread_mutex_lock(&queue->lock);
	is_shared =
		queue->present > 1 || clock_nanoseconds() - queue->shared_at < STAYS_SHARED_NANOSECONDS;
	pthread_mutex_unlock(&queue->lock);
	return is_shared ? SHARED_SLICE_MICROSECONDS : LONE_SLICE_MICROSECONDS;
}
