// The firmware's side of `runner --micro_port`. It loads a model, takes inputs, invokes and returns
// outputs. It judges nothing, and uses no heap. docs/micro.md says how to add it to a firmware.
#ifndef OP_SERVER_H_
#define OP_SERVER_H_

#include <stddef.h>
#include <stdint.h>

namespace tflite {
class MicroOpResolver;
}

namespace op_server {

// What a board supplies. `write` and `reset` must also work in a fault handler.
struct Port {
  // Waits for at least one byte, stores at most `size`, and returns how many it stored.
  size_t (*read)(uint8_t* bytes, size_t size);
  // Returns once all the bytes are sent.
  void (*write)(const uint8_t* bytes, size_t size);
  // Restarts the board.
  void (*reset)();
  // A counter of cycles, which may wrap around. It may be null.
  uint32_t (*cycles)();
};

// What is under test. Each text is one short line.
struct Firmware {
  const tflite::MicroOpResolver* ops;
  // Holds each model, and after it the tensor arena.
  uint8_t* memory;
  size_t memory_size;
  const char* board;
  // Such as "reference" or "cmsis-nn".
  const char* kernels;
  // It should change whenever the kernels do, so that a run is never resumed on another build.
  const char* build;
};

// Answers the host for ever.
[[noreturn]] void Serve(const Port& port, const Firmware& firmware);

// Keeps text for the host, which gets it if the current request fails or crashes.
void Log(const char* text);

// Tells the host where the firmware has crashed, and resets the board. Call it from `abort` and from
// fault handlers. An `address` of 0 means that the place is unknown.
[[noreturn]] void Crash(const char* what, uintptr_t address);

}  // namespace op_server

#endif  // OP_SERVER_H_
