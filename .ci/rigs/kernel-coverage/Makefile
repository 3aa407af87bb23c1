# Builds TFLite's C API with line counters in its kernels. run.sh runs this in its cache,
# which holds the source in src/ and the unpacked Debian packages in deps/.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
LITE := src/tensorflow/lite
LIBS := deps/usr/lib/x86_64-linux-gnu

find = $(wildcard $(addprefix $(LITE)/,$(addsuffix .cc,$1)))
objects = $(patsubst $(LITE)/%.cc,obj/%.o,$(filter-out $(call find,$2),$(filter-out %_test.cc,$(call find,$1))))

CORE := $(call objects, \
  * core/* core/api/* core/c/* core/async/* core/async/c/* core/async/interop/* core/async/interop/c/* \
  core/kernels/* c/*_internal delegates/interpreter_utils delegates/nnapi/nnapi_delegate_disabled \
  nnapi/nnapi_implementation_disabled experimental/remat/metadata_util experimental/resource/* \
  profiling/platform_profiler profiling/root_profiler profiling/telemetry/* schema/schema_utils, \
  *_android *_ios *_disabled *_selected_ops *_debug_dump tflite_with_xnnpack optional_debug_tools simple_planner)
KERNELS := $(call objects, \
  kernels/* kernels/internal/* kernels/internal/*/* kernels/internal/optimized/4bit/*, \
  kernels/*test_* kernels/internal/test_* kernels/*_wrapper kernels/*_custom kernels/register_ref \
  kernels/*gru* kernels/irfft2d kernels/multinomial kernels/roll kernels/table kernels/internal/*/4bit/neon*)

# ruy multiplies the matrices, as it does on Android. SSE 4.2 turns on the NEON paths, through NEON_2_SSE.
FLAGS := -std=c++17 -O0 -w -fPIC -fvisibility-inlines-hidden -ffunction-sections -fdata-sections -pthread -msse4.2 \
  -DNDEBUG -DTFLITE_WITH_RUY -DFC_4BIT_SSE -DFLATBUFFERS_LOCALE_INDEPENDENT=0 \
  -Isrc -Ideps/usr/include -Ideps/usr/include/eigen3 -Ideps/usr/include/gemmlowp
COUNT := --coverage -fprofile-update=atomic -fprofile-filter-files=lite/kernels/

# --gc-sections drops what the builtin resolver cannot reach, and summarize.py counts only what is left.
libtensorflowlite_c.so: $(KERNELS) $(CORE) obj/glue.o
	echo '{ global: TfLite*; local: *; };' >exports
	$(CXX) -shared -o $@ --coverage -pthread -Wl,--gc-sections,--version-script=exports,-z,defs,-z,nodelete $^ \
	  -Wl,-T,$(HERE)counters.ld,--start-group $(LIBS)/libruy_*.a $(LIBS)/libfft2d_*.a $(LIBS)/libfarmhash.a -Wl,--end-group \
	  $(LIBS)/libcpuinfo.so.0 $(LIBS)/libpthreadpool.so.0 '-Wl,-rpath,$$ORIGIN/$(LIBS)'

$(CORE): obj/%.o: $(LITE)/%.cc
	mkdir -p $(@D) && $(CXX) $(FLAGS) -c $< -o $@

# Most kernels include the same two huge headers, so those are compiled once.
$(KERNELS): obj/%.o: $(LITE)/%.cc common.h.gch
	mkdir -p $(@D) && $(CXX) $(FLAGS) $(COUNT) $$(grep -qE '/(optimized|reference)_ops.h' $< && echo -include common.h) -c $< -o $@

common.h.gch:
	printf '#include "tensorflow/lite/kernels/internal/%s_ops.h"\n' optimized/optimized reference/reference >common.h
	$(CXX) $(FLAGS) $(COUNT) -x c++-header common.h -o $@

obj/glue.o: $(HERE)glue.c
	mkdir -p $(@D) && $(CC) -fPIC -c $< -o $@
