/*
 * The GPU's sort, which is CUB's. It is apart from the kernels because it compiles slowly.
 */
#include <cub/device/device_radix_sort.cuh>

#include "kernels.h"

int
cuda_sort(void *stream, RowSort *sorting, void *scratch, size_t *scratch_size)
{
	cub::DoubleBuffer<uint64_t> keys(sorting->keys, sorting->spare_keys);
	cub::DoubleBuffer<uint32_t> rows(sorting->rows, sorting->spare_rows);
	cudaError_t error =
		cub::DeviceRadixSort::SortPairs(scratch, *scratch_size, keys, rows, sorting->count, 0,
										sorting->bits, (cudaStream_t) stream);

	sorting->keys = keys.Current();
	sorting->spare_keys = keys.Alternate();
	sorting->rows = rows.Current();
	sorting->spare_rows = rows.Alternate();
	return error;
}
