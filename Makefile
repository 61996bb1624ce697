# make            builds build/darkfield and build/libdarkfield.so
# make GPU=0      the same without OpenCL
# make MPI=1      the same with MPI; build/darkfield-mpi is that program under a name of its own
# make HDF5=0     the same without FCLib files, as when libhdf5-dev is missing
# make UNITY=0    compiles each source by itself: slower, but it finds missing includes
# make tests      builds the test programs; scripts/test runs them
# make SANITIZE=1 builds in build/sanitized with clang, under ASan and UBSan; `fuzz` is then a goal
# make tidy       runs clang-tidy on every source that changed since it last passed

ifeq ($(SANITIZE),1)
BUILD ?= build/sanitized
CXX := clang++
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
CXXFLAGS ?= -O1 -gline-tables-only -Wno-pass-failed -D_GLIBCXX_ASSERTIONS -DHWY_COMPILE_ONLY_STATIC $(SANITIZERS)
# The shared runtime lets Python and the tests' own programs load the library.
LDFLAGS ?= $(SANITIZERS) -shared-libasan -Wl,-rpath,$(shell $(CXX) -print-runtime-dir)
endif

GPU ?= 1
UNITY ?= 1
BUILD ?= build
CXXFLAGS ?= -O2
CCACHE ?= $(shell command -v ccache)
VERSION := 0.1.0

ifeq ($(filter -j%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:

OBJ := $(BUILD)/obj
# What is installed or packaged is the program as it was last built.
MPI ?= $(or $(if $(filter install deb,$(MAKECMDGOALS)),$(shell cat $(OBJ)/mpi.stamp 2>/dev/null)),0)
FLAGS := -std=c++20 -fopenmp -fno-math-errno -fPIC -fno-semantic-interposition -Wall -Wextra -Wshadow -Isrc -Itests
FLAGS += -DDARKFIELD_OPENCL=$(GPU)
LIBS := -fopenmp -lfmt -lhwy -lstb -lz

# OpenBLAS's default build starts threads that fight OpenMP's, so ask for its OpenMP build.
MULTIARCH := $(shell $(CXX) -print-multiarch)
BLAS := /usr/lib/$(MULTIARCH)/openblas-openmp
FLAGS += -isystem /usr/include/$(MULTIARCH)/openblas-openmp
LIBS += -L$(BLAS) -Wl,-rpath,$(BLAS) -lopenblas

# gemmi 0.5 is all headers; later versions keep some functions in a library.
GEMMI := $(foreach kind,so a,$(shell $(CXX) -print-file-name=libgemmi_cpp.$(kind)))
LIBS := $(if $(findstring /,$(GEMMI)),-lgemmi_cpp) $(LIBS)

sources_in = $(sort $(shell find $(1) -name '*.cpp'))
SOURCES := $(filter-out src/api/% src/cli/%,$(call sources_in,src))
TEST_SOURCES := $(filter-out $(addprefix tests/,api/% fuzz/% preload/% installed/% released/%),$(call sources_in,tests))
NO_OPENCL := src/device/opencl/absent.cpp
ifeq ($(GPU),0)
SOURCES := $(filter-out src/device/opencl/% %_opencl.cpp,$(SOURCES)) $(NO_OPENCL)
TEST_SOURCES := $(filter-out tests/device/opencl_%,$(TEST_SOURCES))
else
SOURCES := $(filter-out $(NO_OPENCL),$(SOURCES))
LIBS += -lclblast -lOpenCL -ldl
endif
HDF5 ?= $(if $(shell pkg-config --exists hdf5 2>/dev/null && echo yes),1,0)
ifeq ($(HDF5),0)
SOURCES := $(filter-out src/contacts/io/hdf5_file.cpp,$(SOURCES))
else
SOURCES := $(filter-out src/contacts/io/hdf5_absent.cpp,$(SOURCES))
# The library is loaded on first use, by the name that linking it would record.
HDF5_DIRS := $(patsubst -L%,-B%,$(shell pkg-config --libs-only-L hdf5))
HDF5_FILE := $(shell $(CXX) $(HDF5_DIRS) -print-file-name=libhdf5.so)
HDF5_NAME := $(shell objdump -p $(HDF5_FILE) | sed -n 's/^ *SONAME *//p')
$(OBJ)/src/contacts/io/hdf5_file.%: EXTRA := -DHDF5_LIBRARY=\"$(HDF5_NAME)\" \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags hdf5))
endif
API_SOURCES := $(wildcard src/api/*.cpp)
CLI_SOURCES := $(filter-out src/cli/mpi%,$(wildcard src/cli/*.cpp))
# The command has one of these two. Only it knows of MPI, so switching does no more than link.
MPI_SOURCES := src/cli/mpi.cpp src/cli/mpi_absent.cpp
MPICC ?= mpicc
HAS_MPI := $(shell command -v $(MPICC))
ask_mpicc = $(if $(HAS_MPI),$(shell $(MPICC) --showme:$(1)),$(error MPI needs $(MPICC): install libopenmpi-dev and openmpi-bin))
MPI_CFLAGS ?= $(patsubst -I%,-isystem %,$(call ask_mpicc,compile))
MPI_LIBS ?= $(call ask_mpicc,link)
$(OBJ)/src/cli/mpi.o $(OBJ)/src/cli/mpi.tidy: EXTRA = $(MPI_CFLAGS)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.cpp)
ifeq ($(SANITIZE),1)
# Coverage for libFuzzer, which would only slow the SIMD kernels.
$(OBJ)/src/%.o: UNIT_FLAGS := -fsanitize=fuzzer-no-link
# With every SIMD target and every check of a pointer, one unrolled kernel takes minutes to compile.
# ASan still sees each access.
$(OBJ)/src/%_cpu.o: UNIT_FLAGS := -march=native -U_GLIBCXX_ASSERTIONS \
    -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr -fno-sanitize-address-use-after-scope
# gemmi shifts a negative number, which C++20 allows.
$(OBJ)/src/io/molecules/cif_parser.o: UNIT_FLAGS += -fno-sanitize=shift-base
endif

# Files built into the program, as NAME=PATH or as a path that is its own name.
EMBEDDED := $(wildcard kernels/*.cl kernels/*/*.cl kernels/*/*/*.cl cfg/*.cfg data/tuning.cfg)
EMBEDDED += font.ttf=/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf

# Parsing headers dominates compiling and clang-tidy, so each of these folders is one unity build,
# with its unlisted subfolders. The larger subfolders are listed, which keeps their rebuilds short.
# The sources in APART need a translation unit of their own, or like nn.cpp include every operator.
UNITY_FOLDERS := src/nn/ops src/nn/convolution src/contacts/solver src/field/points \
                 src/field/profile src/field/periodic src/field/pb src/field/solvation \
                 src/field/apbs $(wildcard src/*) \
                 tests/nn tests/field tests/contacts tests/fuzz tests
ABSENT := $(NO_OPENCL) $(wildcard src/*/io/hdf5_absent.cpp)
ALL_SOURCES := $(SOURCES) $(API_SOURCES) $(CLI_SOURCES) $(TEST_SOURCES) $(FUZZ_SOURCES)
APART := $(shell grep -lE 'foreach_target|_IMPLEMENTATION' $(ALL_SOURCES)) $(filter %_cpu.cpp,$(if $(SANITIZERS),$(SOURCES))) \
         src/cli/spinning.cpp src/cli/arguments.cpp src/io/molecules/cif_parser.cpp \
         src/contacts/io/hdf5_file.cpp src/nn/nn.cpp $(ABSENT)
APART += $(MPI_SOURCES)
APART += $(if $(filter 0,$(UNITY)),$(ALL_SOURCES))
unity_of = $(firstword $(foreach folder,$(UNITY_FOLDERS),$(if $(filter $(folder)/%,$(1)),$(folder))))
units = $(patsubst %.cpp,$(OBJ)/%,$(filter $(APART),$(1))) \
        $(sort $(foreach source,$(filter-out $(APART),$(1)),$(OBJ)/$(call unity_of,$(source))/unity))
objects = $(addsuffix .o,$(call units,$(1)))
LIBRARY := $(BUILD)/libdarkfield.a

.PHONY: all tests fuzz tidy clean FORCE
all: $(BUILD)/darkfield $(BUILD)/libdarkfield.so
tests: all $(BUILD)/unit_tests $(BUILD)/disk_faults.so $(BUILD)/small_blas.so
tests: $(if $(filter 0,$(GPU)),,$(BUILD)/cl_faults.so $(BUILD)/no_doubles.so $(BUILD)/posing.so)
tests: $(if $(HAS_MPI),$(BUILD)/darkfield-mpi)

$(BUILD)/darkfield: $(call objects,$(CLI_SOURCES)) $(OBJ)/mpi.stamp \
                    $(OBJ)/src/cli/$(if $(filter 0,$(MPI)),mpi_absent,mpi).o $(LIBRARY)
	$(CXX) $(LDFLAGS) -o $@ $(filter-out %.stamp,$^) $(LIBS) $(if $(filter 0,$(MPI)),,$(MPI_LIBS))

$(BUILD)/darkfield-mpi: $(call objects,$(CLI_SOURCES)) $(OBJ)/src/cli/mpi.o $(LIBRARY)
	$(CXX) $(LDFLAGS) -o $@ $^ $(LIBS) $(MPI_LIBS)

# It is never unloaded, since OpenMP's threads and the OpenCL drivers outlive any call.
$(BUILD)/libdarkfield.so: $(call objects,$(API_SOURCES)) $(LIBRARY) src/api/exports.map
	$(CXX) $(LDFLAGS) -shared -o $@.0 -Wl,-soname,$(@F).0,-z,defs,-z,nodelete \
	    -Wl,--version-script=src/api/exports.map $(filter-out %.map,$^) $(LIBS)
	@ln -sf $(@F).0 $@

$(BUILD)/unit_tests: $(call objects,$(TEST_SOURCES)) $(LIBRARY)
	$(CXX) $(LDFLAGS) -o $@ $^ -lgmock -lgtest_main -lgtest $(LIBS)

fuzz: $(BUILD)/fuzz
$(BUILD)/fuzz: $(call objects,$(FUZZ_SOURCES)) $(LIBRARY)
	$(CXX) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/%.so: tests/preload/%.cpp tests/preload/faults.hpp
	$(CXX) $(FLAGS) -O2 -shared -o $@ $< -ldl

$(LIBRARY): $(call objects,$(SOURCES)) $(OBJ)/embedded.o $(OBJ)/contents.stamp
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

$(OBJ)/%.o: %.cpp $(OBJ)/flags.stamp
	@mkdir -p $(@D)
	@echo "CXX $<"
	@$(CCACHE) $(CXX) $(FLAGS) $(CPPFLAGS) $(CXXFLAGS) $(UNIT_FLAGS) $(EXTRA) -MMD -MP -c -o $@ $<

$(OBJ)/%/unity.o: $(OBJ)/%/unity.cpp $(OBJ)/flags.stamp
	@echo "CXX $*"
	@$(CCACHE) $(CXX) $(FLAGS) -I. $(CPPFLAGS) $(CXXFLAGS) $(UNIT_FLAGS) $(EXTRA) -MMD -MP -c -o $@ $<

$(OBJ)/%/unity.cpp: FORCE
	@mkdir -p $(@D)
	@printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' \
	    $(foreach source,$(filter-out $(APART),$(filter $*/%,$(ALL_SOURCES))),$(if $(filter $*,$(call unity_of,$(source))),$(source))) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(OBJ)/src/api/%: EXTRA := -Iinclude
# The kernels that are also C++.
$(OBJ)/src/field/pb/%: EXTRA := -Ikernels
$(OBJ)/tests/%.o: EXTRA := -O1
# clang 14 cannot compile gemmi 0.5's CIF headers as C++20.
$(OBJ)/src/io/molecules/cif_parser.%: EXTRA := -std=c++17

$(OBJ)/embedded.cpp: scripts/embed $(foreach e,$(EMBEDDED),$(lastword $(subst =, ,$(e)))) \
                     $(OBJ)/contents.stamp
	@scripts/embed $(VERSION) $(EMBEDDED) >$@

$(OBJ)/embedded.o: $(OBJ)/embedded.cpp
	@$(CXX) $(FLAGS) $(CXXFLAGS) -c -o $@ $<

# A stamp is rewritten only when its text changes, so switching GPU or CXXFLAGS rebuilds.
$(OBJ)/flags.stamp: TEXT := $(CXX) $(FLAGS) $(CPPFLAGS) $(CXXFLAGS)
$(OBJ)/contents.stamp: TEXT := $(VERSION) $(UNITY) $(SOURCES) $(EMBEDDED)
$(OBJ)/mpi.stamp: TEXT := $(MPI)
$(OBJ)/flags.stamp $(OBJ)/contents.stamp $(OBJ)/mpi.stamp: FORCE
	@mkdir -p $(@D)
	@echo '$(TEXT)' | cmp -s - $@ || echo '$(TEXT)' >$@

tidy: $(addsuffix .tidy,$(call units,$(sort $(ALL_SOURCES) $(ABSENT))))
tidy: $(patsubst %.cpp,$(OBJ)/%.tidy,$(wildcard tests/preload/*.cpp))
tidy: $(OBJ)/src/cli/mpi_absent.tidy $(if $(HAS_MPI),$(OBJ)/src/cli/mpi.tidy)
# Programs against the public headers alone.
PROGRAMS := $(wildcard examples/*.cpp tests/api/*.cpp scripts/peers/*.cpp)
$(patsubst %.cpp,$(OBJ)/%.tidy,$(PROGRAMS)) $(patsubst %.cpp,$(OBJ)/%.o,$(PROGRAMS)): EXTRA := -Iinclude
tidy: $(patsubst %.cpp,$(OBJ)/%.tidy,$(PROGRAMS))
define TIDY
@echo "TIDY $*"
@clang-tidy --quiet --config-file=.clang-tidy $< -- $(FLAGS) -I. $(EXTRA) 2>/dev/null
@touch $@
endef
$(OBJ)/%/unity.tidy: $(OBJ)/%/unity.cpp $(OBJ)/%/unity.o .clang-tidy
	$(TIDY)
$(OBJ)/%.tidy: %.cpp $(OBJ)/%.o .clang-tidy
	$(TIDY)

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)

include scripts/install.mk
