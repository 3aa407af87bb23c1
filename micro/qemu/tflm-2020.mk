# Builds the TFLM of mid-2020, with its reference kernels, from the crate that $(CRATE) names.
tree := $(CRATE)/submodules/tensorflow
lite := $(tree)/tensorflow/lite
downloads := $(lite)/micro/tools/make/downloads

name := tflm-2020-
TFLM_LIBRARY := libtflm-2020.a
TFLM_FLAGS := -I$(tree) -I$(downloads)/flatbuffers/include -I$(downloads)/gemmlowp -I$(downloads)/ruy \
  -DGEMMLOWP_ALLOW_SLOW_SCALAR_FALLBACK -fpermissive
tflm_cxx := $(CXX) $(CXXFLAGS) $(TFLM_FLAGS) -std=c++11 -w

tflm_sources := $(filter-out %_test.cc %/debug_log.cc %/test_helpers.cc %/micro_optional_debug_tools.cc, \
  $(wildcard $(addprefix $(lite)/,micro/*.cc micro/kernels/*.cc micro/memory_planner/*.cc core/api/*.cc \
    c/common.c kernels/kernel_util.cc kernels/internal/quantization_util.cc)))

$(TFLM_LIBRARY): $(tflm_sources:$(lite)/%=tflm/%.o)
	rm -f $@.part && arm-none-eabi-ar qcsD $@.part $^ && $(finish)

# Nearly every file includes these headers, and compiling them once saves most of the time.
common.h.gch:
	printf '#include "tensorflow/lite/%s.h"\n' schema/schema_generated kernels/internal/common >common.h
	$(tflm_cxx) -x c++-header common.h -o $@.part && $(finish)

tflm/%.cc.o: $(lite)/%.cc common.h.gch
	mkdir -p $(@D) && $(tflm_cxx) -include common.h -c $< -o $@.part && $(finish)

tflm/%.c.o: $(lite)/%.c
	mkdir -p $(@D) && $(CC) $(CFLAGS) -I$(tree) -w -c $< -o $@.part && $(finish)
