/*
 * The background worker that makes the backlog's tables resident. It takes a transaction for each
 * piece, so that it holds no lock and no snapshot for long.
 */
#ifndef GPUJOIN_LOADER_H
#define GPUJOIN_LOADER_H

#include "feed/backlog.h"

extern void loader_install(void);
/* A loader starts when the present statement ends, if a worker is free. */
extern void loader_request(const Load *wanted);
extern PGDLLEXPORT void gpujoin_loader_main(Datum argument);

#endif
