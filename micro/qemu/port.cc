// The port for qemu's Cortex-M4 (mps2-an386) and Cortex-M55 (mps3-an547). The Makefile gives each
// board's addresses. With SEMIHOSTING, the line is qemu's own standard input and output, which is much
// faster than its UART.
#include "port.h"

namespace {

#ifdef SEMIHOSTING

enum Call { kOpen = 1, kWrite = 5, kRead = 6 };
uint32_t input, output;

uint32_t CallHost(Call call, uintptr_t first, uintptr_t second, uintptr_t third) {
  const uintptr_t arguments[] = {first, second, third};
  register uint32_t result asm("r0") = call;
  register const uintptr_t* block asm("r1") = arguments;
  asm volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
  return result;
}

void OpenLine() {
  const auto console = reinterpret_cast<uintptr_t>(":tt");
  input = CallHost(kOpen, console, 0, 3);
  output = CallHost(kOpen, console, 4, 3);
}

// Both calls return how many bytes they did not move.
size_t Read(uint8_t* bytes, size_t size) {
  const size_t left = CallHost(kRead, input, reinterpret_cast<uintptr_t>(bytes), size);
  return left < size ? size - left : 0;
}

void Write(const uint8_t* bytes, size_t size) {
  for (size_t left = size; left > 0;) {
    left = CallHost(kWrite, output, reinterpret_cast<uintptr_t>(bytes + size - left), left);
  }
}

#else

// The registers of Arm's CMSDK UART, and of the interrupt controller.
constexpr uintptr_t kData = UART, kState = UART + 4, kControl = UART + 8, kClear = UART + 12, kDivisor = UART + 16;
constexpr uint32_t kTransmit = 1, kReceive = 2, kReceiveInterrupt = 8;
constexpr uintptr_t kEnableInterrupt = 0xE000E100 + UART_IRQ / 32 * 4, kClearPending = 0xE000E280 + UART_IRQ / 32 * 4;
constexpr uint32_t kInterruptBit = 1u << UART_IRQ % 32;

void OpenLine() {
  Register(kDivisor) = 16;
  Register(kControl) = kTransmit | kReceive | kReceiveInterrupt;
  // The interrupt is never taken. It only ends the wait below.
  asm volatile("cpsid i");
  Register(kEnableInterrupt) = kInterruptBit;
  // A read makes qemu look at its input again.
  [[maybe_unused]] const uint32_t stale = Register(kData);
}

size_t Read(uint8_t* bytes, size_t) {
  while (!(Register(kState) & kReceive)) {
    Register(kClear) = kReceive;
    Register(kClearPending) = kInterruptBit;
    if (!(Register(kState) & kReceive)) asm volatile("wfi");
  }
  *bytes = Register(kData);
  return 1;
}

void Write(const uint8_t* bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    while (Register(kState) & kTransmit) {}
    Register(kData) = bytes[i];
  }
}

#endif

void Reset() {
  constexpr uintptr_t kResetControl = 0xE000ED0C;
  Register(kResetControl) = 0x05FA0004;
}

// qemu has no DWT, whose CYCCNT a real Cortex-M would read here. This counter follows the host's clock.
uint32_t Cycles() { return Register(COUNTER); }

}  // namespace

op_server::Port OpenPort() {
  OpenLine();
  return {Read, Write, Reset, Cycles};
}
