# A short front for CMake. VARIANT=debug, sanitize (ASan and UBSan) or threads (ThreadSanitizer)
# builds the prefix build/$(VARIANT)/, and WERROR=ON makes warnings errors. The release and sanitize
# variants have Fortran if gfortran is present; FORTRAN=ON or OFF overrules that, and
# FORTRAN=flang picks that compiler. VARIANT=portable is the release, for glibc 2.28 and later.
VARIANT ?= release
WERROR ?= OFF
PREFIX_DIR := $(if $(filter release,$(VARIANT)),build,build/$(VARIANT))
CMAKE_DIR := $(PREFIX_DIR)/cmake
BUILD := cmake --build $(CMAKE_DIR) --parallel $(shell nproc)
MAKEFLAGS += --no-print-directory

ifeq ($(filter release debug sanitize threads portable,$(VARIANT)),)
$(error VARIANT is "$(VARIANT)", but must be release, debug, sanitize, threads or portable)
endif

ifeq ($(VARIANT),portable)
KIND := -DTUTTI_VARIANT=release -DCMAKE_TOOLCHAIN_FILE=packaging/portable.cmake
else
KIND := -DTUTTI_VARIANT=$(VARIANT)
endif

TEST_JOBS ?= 3
TESTS := tests
ifeq ($(VARIANT),threads)
TESTS := threaded_tests
ONLY ?= ^(network/)?threads/
endif

.PHONY: all configure install package demo bench bench-network test test-nfs test-rdma test-scale \
    test-findings test-ucc test-portable test-aarch64 binaries fuzz lint settings clean

all: configure
	@$(BUILD)

configure:
	@scripts/setup build $(filter portable,$(VARIANT))
	@test -f $(CMAKE_DIR)/Makefile && grep -qx 'TUTTI_WERROR:BOOL=$(WERROR)' $(CMAKE_DIR)/CMakeCache.txt && \
	    grep -qx 'TUTTI_FORTRAN:STRING=$(FORTRAN)' $(CMAKE_DIR)/CMakeCache.txt || \
	    cmake -S . -B $(CMAKE_DIR) -G 'Unix Makefiles' --log-level=WARNING \
	        $(KIND) -DTUTTI_WERROR=$(WERROR) -DTUTTI_FORTRAN=$(FORTRAN)

# The shell reads the path from the environment, so it may hold any characters.
PREFIX ?= /usr/local
install: export TARGET := $(DESTDIR)$(if $(filter ~/%,$(PREFIX)),$(PREFIX:~%=$(HOME)%),$(PREFIX))
install: all
	packaging/install $(PREFIX_DIR) "$$TARGET"

package: all
	@scripts/setup package
	packaging/package $(PREFIX_DIR) $(PREFIX_DIR)/dist

demo: all
	$(PREFIX_DIR)/bin/mpicc -O2 examples/conjugate_gradient.c -lm -o $(PREFIX_DIR)/conjugate_gradient
	$(PREFIX_DIR)/bin/mpiexec -n 4 $(PREFIX_DIR)/conjugate_gradient

# ONLY=regex picks tests by name, and EXCEPT=regex drops some. QUICK=ON runs each program on only
# one number of ranks. CHECK=ON runs the MPI programs as `mpiexec --check` does. Many tests mostly
# wait, so several run at once.
test: all
	@scripts/setup test
	@scripts/unpack-launchers
	@scripts/unpack-open-mpi
	@$(BUILD) --target $(TESTS)
	$(if $(CHECK),TUTTI_CHECK=on) ctest --test-dir $(CMAKE_DIR) --output-on-failure --no-tests=error \
	    --parallel $(TEST_JOBS) -R '$(or $(ONLY),.)' -E '$(or $(EXCEPT),^$$)' \
	    $(if $(QUICK),-LE again) $(if $(CHECK),-L checkable)

# Files on real NFS mounts, in an emulated machine. Once this has installed that, `make test` has the
# quick part.
test-nfs:
	@scripts/setup build test guest
	@TEST_SAMPLE=all $(MAKE) test ONLY=io/nfs

# Jobs over soft-RoCE in the same machine, whose quick part `make test` has too; and over psm3.
test-rdma:
	@scripts/setup build test guest ucx psm3
	@TEST_SAMPLE=all $(MAKE) test ONLY=network/rdma
	tests/network/on-psm3 $(abspath $(PREFIX_DIR) $(CMAKE_DIR)/tests)

# Collectives that UCC runs between test hosts. Once this has installed it, `make test` has the quick
# part.
test-ucc:
	@scripts/setup build test ucc
	@TEST_SAMPLE=all $(MAKE) test ONLY=coll/offload

# A pretended job of 100,000 ranks, and a real one on 250 test hosts. `make test` has smaller ones.
test-scale:
	@TEST_SAMPLE=all $(MAKE) test ONLY=scale/ TEST_JOBS=1

# The profile's findings for every planted cause. This needs an idle machine; `make test` has a few.
test-findings:
	@TEST_SAMPLE=all $(MAKE) test ONLY=profile/findings

PORTABLE_TESTS := coll/outstanding p2p/persistent rma/model threads/messages
test-portable:
	@$(MAKE) package VARIANT=portable
	@cmake --build build/portable/cmake --parallel $(shell nproc) --target $(addprefix test_,$(subst /,_,$(PORTABLE_TESTS)))
	tests/packaging/on-old-glibc build/portable/dist/*.tar.gz \
	    $(foreach test,$(PORTABLE_TESTS),build/portable/cmake/tests/$(dir $(test))test_$(subst /,_,$(test)))

# Packaged programs that were built for other MPIs. ONLY=Quick needs no micromamba.
binaries: all
	@scripts/setup binaries $(if $(filter Quick,$(ONLY)),,applications)
	TEST_PREFIX=$(abspath $(PREFIX_DIR)) TEST_PACKAGES=$(abspath build/packages) \
	    PYTHONPATH=tests/support python3 -B tests/binaries/packaged/check.py $(ONLY)

# The tests that need no job, built for 64-bit ARM and run under QEMU.
test-aarch64:
	@scripts/setup build aarch64
	@cmake -S . -B build/aarch64/cmake -G 'Unix Makefiles' --log-level=WARNING \
	    -DCMAKE_TOOLCHAIN_FILE=tests/aarch64.cmake -DTUTTI_WERROR=$(WERROR) -DTUTTI_FORTRAN=OFF
	@cmake --build build/aarch64/cmake --parallel $(shell nproc) --target unit_tests
	ctest --test-dir build/aarch64/cmake --output-on-failure --no-tests=error -L unit \
	    --parallel $(shell nproc) -R '$(or $(ONLY),.)'

# Coverage-guided runs of the harnesses in tests/fuzz/. Each keeps its corpus, and any input that
# breaks it, under build/fuzz/. ONLY=regex picks some.
SECONDS_EACH ?= 60
fuzz:
	@scripts/setup build fuzz
	@cmake -S . -B build/fuzz/cmake -G 'Unix Makefiles' --log-level=WARNING \
	    -DCMAKE_C_COMPILER=clang -DTUTTI_VARIANT=fuzz -DTUTTI_FORTRAN=OFF
	@cmake --build build/fuzz/cmake --parallel $(shell nproc) --target fuzzers
	cd build/fuzz && for name in $$(ls fuzzers | grep -E '$(or $(ONLY),.)'); do \
	    mkdir -p corpus/$$name && fuzzers/$$name -max_total_time=$(SECONDS_EACH) -max_len=4096 \
	        -timeout=10 -verbosity=0 -print_final_stats=1 -artifact_prefix=$$name- corpus/$$name || exit; \
	done

# Times Tutti alone. With PEERS=ON, micromamba installs four other libraries to compare it with, and
# packaged applications and the OSU benchmarks are run too.
BENCH = python3 -B bench/$(1).py --prefix $(PREFIX_DIR) $(if $(PEERS),--packages build/peers)
bench: all
	$(call BENCH,compare)
ifdef PEERS
	@scripts/setup bench applications
	$(call BENCH,applications)
	$(call BENCH,sweep) --rounds 3 --plots $(PREFIX_DIR)
endif

bench-network: all
	@scripts/setup test bench
	tests/testbed/with-hosts 2 $(call BENCH,network)

lint:
	@scripts/lint

# Rewrites the tables in docs/settings.md from src/base/settings.c.
settings: all
	sed -i '/^<!-- `make settings`/q' docs/settings.md
	$(PREFIX_DIR)/bin/tutti info --markdown >>docs/settings.md

clean:
	rm -rf build
