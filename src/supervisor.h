/*
 * The background worker that starts the service, and starts it again when it dies.
 */
#ifndef GPUJOIN_SUPERVISOR_H
#define GPUJOIN_SUPERVISOR_H

extern void supervisor_register(void);
extern PGDLLEXPORT void gpujoin_supervisor_main(Datum argument);

#endif
