# make unit           tests the kernels and the service on the CPU device, under ASan and UBSan
# make unit-cuda      runs the same tests on the GPU
# make bench-kernels  times the pipeline kernel; DEVICE=cuda uses the GPU, and ROWS sets the size
# make unit-programs  only builds the two programs that can use a GPU; they need no other file

UNIT_DIR := .build/unit
UNIT_TESTS := $(UNIT_DIR)/unit_tests
KERNEL_BENCH := $(UNIT_DIR)/kernel_bench
SANITIZED_DIR := $(UNIT_DIR)/sanitized
OPTIMIZED_DIR := $(UNIT_DIR)/optimized
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

UNIT_TEST_SOURCES := $(filter-out test/unit/kernel_bench.c,$(wildcard test/unit/*.c))
KERNEL_BENCH_SOURCES := $(filter-out test/unit/main.c test/unit/test_%.c,$(wildcard test/unit/*.c))

$(eval $(call compile_engine,$(SANITIZED_DIR),-O1 $(SANITIZERS)))
$(eval $(call compile_engine,$(OPTIMIZED_DIR),-O2))

$(SANITIZED_DIR)/unit_tests: $(UNIT_TEST_SOURCES:%.c=$(SANITIZED_DIR)/%.o) \
		$(call engine_objects,$(SANITIZED_DIR)) $(SANITIZED_DIR)/src/service/device_absent.o
	$(CC) -pthread $(SANITIZERS) $^ -lm -o $@

# These link the service's own objects. They are phony because NVCC and CUDA_ARCHS choose which.
.PHONY: $(UNIT_TESTS) $(KERNEL_BENCH)
$(UNIT_TESTS): $(UNIT_TEST_SOURCES:%.c=$(OPTIMIZED_DIR)/%.o)
$(KERNEL_BENCH): $(KERNEL_BENCH_SOURCES:%.c=$(OPTIMIZED_DIR)/%.o)
$(UNIT_TESTS) $(KERNEL_BENCH): $(call engine_objects,$(SERVICE_DIR)) $(DEVICE_OBJECTS)
	$(CC) -pthread $^ $(DEVICE_LIBRARIES) -lm -o $@

.PHONY: unit unit-cuda unit-programs bench-kernels
unit: $(SANITIZED_DIR)/unit_tests
	$< cpu

unit-cuda: $(UNIT_TESTS)
	$< cuda

unit-programs: $(UNIT_TESTS) $(KERNEL_BENCH)

bench-kernels: $(KERNEL_BENCH)
	$< $(DEVICE) $(ROWS)

-include $(shell find $(UNIT_DIR) -name '*.d' 2>/dev/null)
