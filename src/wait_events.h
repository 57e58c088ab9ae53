/*
 * What pg_stat_activity says that a process waits for. Before PostgreSQL 17 all are "Extension".
 */
#ifndef GPUJOIN_WAIT_EVENTS_H
#define GPUJOIN_WAIT_EVENTS_H

typedef enum Wait
{
	WAIT_RUN,
	WAIT_TRANSFER,
	WAIT_SERVICE,
	WAIT_BACKLOG,
	WAITS
} Wait;

extern uint32 wait_event(Wait wait);

#endif
