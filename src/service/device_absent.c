/*
 * Stands in for the CUDA device in a build without nvcc.
 */
#include "service/device.h"

const char *
device_open_cuda(uint32_t count)
{
	(void) count;
	return "gpujoin was built without CUDA";
}
