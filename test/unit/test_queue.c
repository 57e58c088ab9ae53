/*
 * The queue bounds how many work at once, and serves first whoever has had least.
 */
#include <sched.h>

#include "check.h"
#include "service/queue.h"

#define USERS 12
#define HOUR ((uint64_t) 3600 * 1000000000)

typedef struct User
{
	pthread_t thread;
	Ticket ticket;
	uint32_t place; /* in the order of service */
} User;

static uint32_t served_count;
static uint32_t working;

static uint32_t
present(Queue *queue)
{
	uint32_t count;

	pthread_mutex_lock(&queue->lock);
	count = queue->present;
	pthread_mutex_unlock(&queue->lock);
	return count;
}

static void *
take_one_turn(void *argument)
{
	User *user = argument;

	queue_enter(&user->ticket);
	user->place = served_count++;
	queue_leave(&user->ticket);
	return NULL;
}

TEST(queue_serves_the_least_served_first_and_equals_by_arrival)
{
	static const uint32_t hours[] = {3, 0, 2, 0, 1, 2};
	static const uint32_t places[] = {5, 0, 3, 1, 2, 4};
	Queue queue = QUEUE_INITIALIZER(queue);
	Ticket holder = {.queue = &queue};
	User users[LENGTH(hours)];

	queue.turns = 1;
	queue_enter(&holder);
	for (uint32_t at = 0; at < LENGTH(users); at++)
	{
		users[at].ticket = (Ticket){.queue = &queue, .served = hours[at] * HOUR};
		CHECK(pthread_create(&users[at].thread, NULL, take_one_turn, &users[at]) == 0);
		while (present(&queue) < at + 2)
			sched_yield();
	}
	queue_leave(&holder);
	for (uint32_t at = 0; at < LENGTH(users); at++)
	{
		pthread_join(users[at].thread, NULL);
		CHECK_EQUAL(users[at].place, places[at]);
		CHECK(users[at].ticket.waited > 0);
	}
	CHECK_EQUAL(holder.waited, 0);

	/* Having been away, it starts just ahead of the last that was served. */
	queue_enter(&holder);
	CHECK(holder.served > 2 * HOUR && holder.served < 3 * HOUR);
	queue_leave(&holder);
}

static void *
take_many_turns(void *argument)
{
	Ticket *ticket = &((User *) argument)->ticket;

	for (uint32_t turn = 0; turn < scaled(400); turn++)
	{
		queue_enter(ticket);
		CHECK(__atomic_add_fetch(&working, 1, __ATOMIC_SEQ_CST) <= ticket->queue->turns);
		sched_yield();
		__atomic_sub_fetch(&working, 1, __ATOMIC_SEQ_CST);
		queue_leave(ticket);
	}
	return NULL;
}

TEST(queue_gives_out_no_more_than_its_turns)
{
	Queue queue = QUEUE_INITIALIZER(queue);
	User users[USERS];

	queue.turns = 3;
	for (User *user = users; user < users + USERS; user++)
	{
		user->ticket = (Ticket){.queue = &queue};
		CHECK(pthread_create(&user->thread, NULL, take_many_turns, user) == 0);
	}
	for (User *user = users; user < users + USERS; user++)
		pthread_join(user->thread, NULL);
	CHECK_EQUAL(queue.present, 0);
}
