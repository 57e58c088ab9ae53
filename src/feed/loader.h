/*
 * The background worker that makes the backlog's tables resident. It takes a transaction for each
 * piece, so that it holds no lock and no snapshot for long.
 */
#ifndef GPUJOIN_LOADER_H
#define GPUJOIN_LOADER_H

/* Starts one if the backlog needs it, and a worker is free. */
extern void loader_launch(void);
extern PGDLLEXPORT void gpujoin_loader_main(Datum argument);

#endif
