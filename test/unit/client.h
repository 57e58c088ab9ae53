/*
 * Plays a backend. The service's own session runs on a thread, at the other end of a socket pair.
 */
#ifndef GPUJOIN_UNIT_CLIENT_H
#define GPUJOIN_UNIT_CLIENT_H

#include "packing.h"
#include "service/device.h"

#define NO_PAYLOAD ((Message){0})

extern void open_named_device(const char *name, uint32_t cpu_threads);
/* Uses at most this many warps, and no more than the device has, until the test ends. */
extern void limit_warps(uint32_t warps);
/* On all devices. */
extern uint64_t memory_in_use(void);

extern void client_connect(void);
/* Returns once the session has freed what it held. */
extern void client_disconnect(void);
/* Reconnects with this many logical devices, for the rest of the test. */
extern void use_devices(uint32_t count);
extern int client_socket(void);

/* Sets the request's size from the payload, if there is one. */
extern Reply client_request(Request request, Message payload);
/* The last reply's payload. */
extern void *client_payload(void);

extern uint64_t client_begin(Message spec);
extern void client_end(void);
extern uint64_t client_forget(TableKey pattern);

#endif
