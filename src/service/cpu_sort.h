/*
 * The CPU device's sort: by digits from the lowest up, with each thread taking a part of the rows.
 */
#ifndef GPUJOIN_CPU_SORT_H
#define GPUJOIN_CPU_SORT_H

#include "service/device.h"

extern bool cpu_sort(Stream *stream, RowSort *sorting);

#endif
