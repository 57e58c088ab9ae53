# make unit           tests the kernels and the service on the CPU device, under ASan and UBSan
# make unit-lanes     runs the same tests on the GPU's kernel code, with its lanes and streams emulated
# make unit-cuda      runs the same tests on the GPU
# make bench-kernels  times the kernels; DEVICE=cuda uses the GPU, ROWS limits the size, CASES
#                     chooses by parts of names, and RADIX_ROWS sets the plans' radix_rows
# make unit-programs  only builds the two programs that can use a GPU; they need no other file

UNIT_DIR := .build/unit
UNIT_TESTS := $(UNIT_DIR)/unit_tests
KERNEL_BENCH := $(UNIT_DIR)/kernel_bench
SANITIZED_DIR := $(UNIT_DIR)/sanitized
OPTIMIZED_DIR := $(UNIT_DIR)/optimized
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

UNIT_SOURCES := $(filter-out test/unit/device_lanes.c,$(wildcard test/unit/*.c))
UNIT_TEST_SOURCES := $(filter-out test/unit/kernel_bench.c test/unit/bench_%.c,$(UNIT_SOURCES))
KERNEL_BENCH_SOURCES := $(filter-out test/unit/main.c test/unit/test_%.c,$(UNIT_SOURCES))

$(eval $(call compile_engine,$(SANITIZED_DIR),-O1 $(SANITIZERS)))
$(eval $(call compile_engine,$(OPTIMIZED_DIR),-O2))

$(SANITIZED_DIR)/unit_tests: $(UNIT_TEST_SOURCES:%.c=$(SANITIZED_DIR)/%.o) \
		$(call engine_objects,$(SANITIZED_DIR)) $(SANITIZED_DIR)/src/service/device_absent.o
	$(CC) -pthread $(SANITIZERS) $^ -lm -o $@

$(OPTIMIZED_DIR)/test/unit/device_lanes.o: SERVICE_FLAGS += -Wno-unknown-pragmas -Wno-unused-parameter
$(OPTIMIZED_DIR)/unit_tests: $(UNIT_TEST_SOURCES:%.c=$(OPTIMIZED_DIR)/%.o) \
		$(call engine_objects,$(SERVICE_DIR)) $(OPTIMIZED_DIR)/test/unit/device_lanes.o
	$(CC) -pthread $^ -lm -o $@

# These link the service's own objects. They are phony because NVCC and CUDA_ARCHS choose which.
.PHONY: $(UNIT_TESTS) $(KERNEL_BENCH)
$(UNIT_TESTS): $(UNIT_TEST_SOURCES:%.c=$(OPTIMIZED_DIR)/%.o)
$(KERNEL_BENCH): $(KERNEL_BENCH_SOURCES:%.c=$(OPTIMIZED_DIR)/%.o)
$(UNIT_TESTS) $(KERNEL_BENCH): $(call engine_objects,$(SERVICE_DIR)) $(DEVICE_OBJECTS)
	$(CC) -pthread $^ $(DEVICE_LIBRARIES) -lm -o $@

.PHONY: unit unit-lanes unit-cuda unit-programs bench-kernels
unit: $(SANITIZED_DIR)/unit_tests
	$< cpu

unit-lanes: $(OPTIMIZED_DIR)/unit_tests
	$< cuda --quick --strict

unit-cuda: $(UNIT_TESTS)
	$< cuda

unit-programs: $(UNIT_TESTS) $(KERNEL_BENCH)

bench-kernels: $(KERNEL_BENCH)
	$< $(DEVICE) $(ROWS:%=--rows=%) $(RADIX_ROWS:%=--radix-rows=%) $(CASES)

-include $(shell find $(UNIT_DIR) -name '*.d' 2>/dev/null)
