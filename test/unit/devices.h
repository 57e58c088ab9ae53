/*
 * Several logical devices for the rest of a test.
 */
#ifndef GPUJOIN_UNIT_DEVICES_H
#define GPUJOIN_UNIT_DEVICES_H

#include <stdint.h>

/*
 * Reconnects with this many. On the CPU, a kernel or a copy that touches the memory of another
 * device then crashes, as it would between cards.
 */
extern void use_devices(uint32_t count);

#endif
