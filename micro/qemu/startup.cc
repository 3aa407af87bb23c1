// Starts a Cortex-M, and passes every way of crashing on to the server.
#include <string.h>

#include "port.h"

extern "C" {

extern uint8_t stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
extern void (*constructors_start[])(), (*constructors_end[])();

// An address in the call instruction, so that addr2line names the caller and not the function after it.
#define CALLER (reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 3)

void abort() { op_server::Crash("an abort", CALLER); }

void __assert_func(const char*, int, const char* function, const char* condition) {
  op_server::Log(function ? function : "");
  op_server::Log(": ");
  op_server::Log(condition);
  op_server::Crash("a failed assertion", CALLER);
}

void* _sbrk(ptrdiff_t) { op_server::Crash("a use of the heap", CALLER); }

__attribute__((used)) void ReportFault(const uint32_t* saved_registers) {
  constexpr uintptr_t kFaultStatus = 0xE000ED28;
  constexpr uint32_t kStackingFailed = 0x1010;
  constexpr int kSavedPc = 6;
  if (Register(kFaultStatus) & kStackingFailed) op_server::Crash("a stack overflow", 0);
  op_server::Crash("a hard fault", saved_registers[kSavedPc]);
}

// It takes a fresh stack, since the old one may have overflowed.
__attribute__((naked)) static void OnFault() { asm("mov r0, sp\n ldr r1, =stack_top\n mov sp, r1\n b ReportFault"); }

// All below RAM becomes read-only, so that a stack overflow or a stray write to the code is a fault.
static void ProtectCode() {
  constexpr uintptr_t kControl = 0xE000ED94, kRegion = 0xE000ED98, kBase = 0xE000ED9C, kLimit = 0xE000EDA0;
  Register(kRegion) = 0;
#if __ARM_ARCH >= 8
  constexpr uintptr_t kAttributes = 0xE000EDC0;
  Register(kAttributes) = 0x44;
  Register(kBase) = 4;
  Register(kLimit) = 0x1FFFFFE0 | 1;
#else
  Register(kBase) = 0;
  Register(kLimit) = 6 << 24 | 1 << 17 | 28 << 1 | 1;
#endif
  Register(kControl) = 5;
}

void OnReset() {
  // The FPU and Helium must be on before any other code runs.
  constexpr uintptr_t kCoprocessorAccess = 0xE000ED88;
  Register(kCoprocessorAccess) = Register(kCoprocessorAccess) | 0xF << 20;
  asm volatile("dsb\n isb" ::: "memory");
  memcpy(data_start, data_in_flash, data_end - data_start);
  memset(bss_start, 0, bss_end - bss_start);
  ProtectCode();
  for (auto* constructor = constructors_start; constructor < constructors_end; constructor++) (*constructor)();
  RunFirmware();
}

// No destructor ever runs, so none is registered.
int atexit(void (*)()) { return 0; }

}  // extern "C"

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*handlers[7])();
} kVectors = {stack_top, {OnReset, OnFault, OnFault, OnFault, OnFault, OnFault, OnFault}};
