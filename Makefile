# A short front for CMake. VARIANT=debug or VARIANT=sanitize builds the prefix build/$(VARIANT)/.
VARIANT ?= release
PREFIX_DIR := $(if $(filter release,$(VARIANT)),build,build/$(VARIANT))
CMAKE_DIR := $(PREFIX_DIR)/cmake
BUILD := cmake --build $(CMAKE_DIR) --parallel $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all configure test clean

all: configure
	@$(BUILD)

configure:
	@test -f $(CMAKE_DIR)/Makefile || \
	    cmake -S . -B $(CMAKE_DIR) -G 'Unix Makefiles' -DTUTTI_VARIANT=$(VARIANT) --log-level=WARNING

# ONLY=regex picks tests by name.
test: all
	@$(BUILD) --target tests
	ctest --test-dir $(CMAKE_DIR) --output-on-failure --no-tests=error -R '$(or $(ONLY),.)'

clean:
	rm -rf build
