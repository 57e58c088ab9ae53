EXTENSION = gpujoin
DATA = $(wildcard sql/gpujoin--*.sql)
REGRESS = $(sort $(basename $(notdir $(filter-out $(DATA),$(wildcard sql/*.sql)))))

PG_CONFIG ?= pg_config
NVCC ?= $(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc)
# Turing to Blackwell. The last also goes in as PTX, for later cards.
CUDA_ARCHS ?= 75 80 86 90 100 120

PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
LIBRARY_DIR := .build/pg$(PG_MAJOR)
empty :=
CUDA_FLAVOUR := $(if $(NVCC),cuda-$(subst $(empty) $(empty),-,$(CUDA_ARCHS)),cpu)
SERVICE_DIR := .build/service
LIBRARY := $(LIBRARY_DIR)/gpujoin.so
SERVICE := $(SERVICE_DIR)/$(CUDA_FLAVOUR)/gpujoin_service
EXTRA_CLEAN = .build/pg[0-9]* $(SERVICE_DIR) .build/unit

.DEFAULT_GOAL := all
# A machine without PostgreSQL can still run `make test`, which installs it.
PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
-include $(PGXS)
# The server may have been built by a newer compiler.
CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

LIBRARY_SOURCES := $(wildcard src/*.c $(addprefix src/,$(addsuffix /*.c,plan compile feed exec protocol similar sql)))
SERVICE_SOURCES := $(filter-out $(addprefix src/service/,device_cuda.c device_absent.c main.c), \
	$(wildcard src/service/*.c src/protocol/*.c))
INCLUDES := -Isrc -Icuda
ERRORS := $(if $(WERROR),-Werror)

# Answers must equal PostgreSQL's, so no floating-point operations are fused.
SERVICE_FLAGS := -std=gnu11 -D_GNU_SOURCE -g -pthread -fno-strict-aliasing -ffp-contract=off \
	-Wall -Wextra -Wshadow -Wmissing-prototypes $(ERRORS) $(INCLUDES)
CPU_LEVELS := base $(if $(filter x86_64,$(shell uname -m)),avx2 avx512)
FLAGS_avx2 := -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt -mtune=haswell
FLAGS_avx512 := $(FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mtune=skylake-avx512 \
	-mprefer-vector-width=512

# The objects of everything in the service but main(), under a folder.
engine_objects = $(SERVICE_SOURCES:%.c=$(1)/%.o) $(CPU_LEVELS:%=$(1)/kernels_%.o) \
	$(CPU_LEVELS:%=$(1)/similar_%.o)
define compile_engine
$(1)/%.o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(SERVICE_FLAGS) $(2) -MMD -MP -c $$< -o $$@
$(CPU_LEVELS:%=$(1)/kernels_%.o): $(1)/kernels_%.o: cuda/kernels_cpu.c
	@mkdir -p $$(@D)
	$$(CC) $$(SERVICE_FLAGS) $(2) $$(FLAGS_$$*) -DCPU_KERNELS=cpu_kernels_$$* -MMD -MP -c $$< -o $$@
$(CPU_LEVELS:%=$(1)/similar_%.o): $(1)/similar_%.o: cuda/similar_cpu.c
	@mkdir -p $$(@D)
	$$(CC) $$(SERVICE_FLAGS) $(2) $$(FLAGS_$$*) -DCPU_KERNELS=cpu_kernels_$$* -MMD -MP -c $$< -o $$@
endef
$(eval $(call compile_engine,$(SERVICE_DIR),-O3))

CUDA_OBJECTS := $(patsubst cuda/%.cu,$(dir $(SERVICE))%.o,$(wildcard cuda/*.cu))
ifeq ($(NVCC),)
DEVICE_OBJECTS := $(SERVICE_DIR)/src/service/device_absent.o
else
CUDA_HOME := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
DEVICE_OBJECTS := $(SERVICE_DIR)/src/service/device_cuda.o $(CUDA_OBJECTS)
DEVICE_LIBRARIES := -L$(CUDA_HOME)/lib64 -lcudart_static -lstdc++ -ldl -lrt
CUDA_INCLUDES := -isystem $(CUDA_HOME)/include
$(SERVICE_DIR)/src/service/device_cuda.o: SERVICE_FLAGS += $(CUDA_INCLUDES)
endif

$(CUDA_OBJECTS): $(dir $(SERVICE))%.o: cuda/%.cu
	@mkdir -p $(@D)
	$(NVCC) -O3 -std=c++17 --fmad=false -lineinfo --threads 0 $(if $(WERROR),-Werror all-warnings) \
		$(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
		-gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS)) \
		$(NVCC_FLAGS) -MMD -MP -c $< -o $@

$(SERVICE): $(SERVICE_DIR)/src/service/main.o $(call engine_objects,$(SERVICE_DIR)) $(DEVICE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -pthread $^ $(DEVICE_LIBRARIES) -lm -o $@
	$(if $(NVCC),,@echo 'nvcc was not found: gpujoin is built with the CPU device alone.')

$(LIBRARY_DIR)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CFLAGS_SL) $(INCLUDES) $(CPPFLAGS) $(ERRORS) -MMD -MP -c $< -o $@

# The loops that touch every value are worth vectorising.
$(LIBRARY_DIR)/src/feed/%.o $(LIBRARY_DIR)/src/similar/%.o: CFLAGS += -O3

$(LIBRARY): $(LIBRARY_SOURCES:%.c=$(LIBRARY_DIR)/%.o)
	$(CC) $(CFLAGS) -shared $^ $(LDFLAGS) $(LDFLAGS_SL) -o $@

.PHONY: all install uninstall install-programs uninstall-programs deb tidy
all: $(LIBRARY) $(SERVICE)
install: install-programs
uninstall: uninstall-programs

install-programs: all
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_PROGRAM) $(LIBRARY) $(SERVICE) '$(DESTDIR)$(pkglibdir)/'

uninstall-programs:
	rm -f $(addprefix '$(DESTDIR)$(pkglibdir)'/,$(notdir $(LIBRARY) $(SERVICE)))

EXTENSION_VERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" gpujoin.control)
DEB_ROOT := $(LIBRARY_DIR)/deb
deb: all
	rm -rf $(DEB_ROOT)
	umask 022 && $(MAKE) install DESTDIR='$(abspath $(DEB_ROOT))' && mkdir $(DEB_ROOT)/DEBIAN
	printf '%s\n' 'Package: postgresql-$(PG_MAJOR)-gpujoin' 'Version: $(EXTENSION_VERSION)' \
		"Architecture: $$(dpkg --print-architecture)" 'Maintainer: The gpujoin project' \
		"Depends: postgresql-$(PG_MAJOR), libstdc++6, libc6 (>= $$(getconf GNU_LIBC_VERSION | cut -d' ' -f2))" \
		'Description: joins on the GPU for PostgreSQL' >$(DEB_ROOT)/DEBIAN/control
	dpkg-deb --root-owner-group --build $(DEB_ROOT) .build

TIDY := xargs -P $(shell nproc) -I {} clang-tidy --quiet {} --
tidy:
	printf '%s\n' $(LIBRARY_SOURCES) | \
		$(TIDY) $(INCLUDES) -D_GNU_SOURCE -isystem $(includedir_server)
	printf '%s\n' $(filter-out $(if $(NVCC),,%_cuda.c),$(wildcard src/service/*.c cuda/*.c test/unit/*.c)) | \
		$(TIDY) $(SERVICE_FLAGS) $(CUDA_INCLUDES) -DCPU_KERNELS=cpu_kernels_base

-include $(shell find $(LIBRARY_DIR) $(SERVICE_DIR) -name '*.d' 2>/dev/null)
-include test/test.mk test/unit/unit.mk test/bench/bench.mk
