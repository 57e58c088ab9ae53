/*
 * Holds the CPU device to a GPU's rules. Work on a stream is put off until something waits for it,
 * new memory holds leftovers, and only a device's own work can touch its memory.
 */
#ifndef GPUJOIN_UNIT_STRICT_H
#define GPUJOIN_UNIT_STRICT_H

/* Before the device is first used. */
extern void make_device_strict(void);

#endif
