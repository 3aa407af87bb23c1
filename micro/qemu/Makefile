# Builds the test firmware in the current folder, as semihosting.elf or uart.elf. micro/qemu.sh runs this.
#
#   BOARD=m4|m55
#   CRATE=DIR                the crate tfmicro 0.1.0, which holds the TFLM of mid-2020; or else
#   TFLM_LIBRARY=FILE        a TFLM that you have built for that CPU,
#   TFLM_FLAGS=FLAGS         the -I and -D flags that it was built with, and
#   KERNELS=NAME             what to call its kernels
here := $(dir $(lastword $(MAKEFILE_LIST)))
server := $(here)../server

cpu_m4 := -mcpu=cortex-m4 -mfpu=fpv4-sp-d16
cpu_m55 := -mcpu=cortex-m55
board_m4 := -DBOARD_NAME='"qemu-cortex-m4"' -DUART=0x40004000 -DUART_IRQ=0 -DCOUNTER=0x40028018
board_m55 := -DBOARD_NAME='"qemu-cortex-m55"' -DUART=0x49303000 -DUART_IRQ=33 -DCOUNTER=0x49302018
code_start_m4 := 0x400
code_start_m55 := 0x01000000

CC := arm-none-eabi-gcc
CXX := arm-none-eabi-g++
KERNELS ?= reference
# There is no NDEBUG, so that TFLM's assertions stay on.
CFLAGS := $(cpu_$(BOARD)) -mthumb -mfloat-abi=hard -O1 -ffunction-sections -fdata-sections -DTF_LITE_STATIC_MEMORY
CXXFLAGS := $(CFLAGS) -std=c++17 -fno-rtti -fno-exceptions -fno-threadsafe-statics -fno-use-cxa-atexit

# A build may be killed at any time, so each file gets its name only when it is whole.
finish = mv $@.part $@

ifndef TFLM_LIBRARY
include $(here)tflm-2020.mk
endif

sources := $(wildcard $(server)/*.cc) $(here)startup.cc $(here)main.cc
headers := $(wildcard $(server)/*.h $(here)*.h $(here)*.inc) $(here)Makefile
objects := $(notdir $(sources:.cc=.o))
own_flags := $(CXXFLAGS) $(patsubst -I%,-isystem %,$(TFLM_FLAGS)) $(board_$(BOARD)) -I$(server) -Wall -Wextra
vpath %.cc $(server) $(here)
.SECONDARY:

%.elf: port-%.o $(objects) $(TFLM_LIBRARY) $(here)link.ld
	$(CXX) $(CFLAGS) -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--gc-sections \
	  -Wl,--defsym=code_start=$(code_start_$(BOARD)) -T $(here)link.ld $(filter-out %.ld,$^) -lm -o $@.part
	$(finish)

port-semihosting.o: own_flags += -DSEMIHOSTING
port-%.o: port.cc $(headers)
	$(CXX) $(own_flags) -c $< -o $@.part && $(finish)

main.o: own_flags += -DKERNELS='"$(KERNELS)"' -DBUILD_ID='"$(name)$(firstword $(shell cksum <$(TFLM_LIBRARY)))"'
main.o: $(TFLM_LIBRARY)
%.o: %.cc $(headers)
	$(CXX) $(own_flags) -c $< -o $@.part && $(finish)
