// Frames on the line, as docs/micro-protocol.md describes them.
#ifndef OP_SERVER_FRAMES_H_
#define OP_SERVER_FRAMES_H_

#include "op_server.h"

namespace op_server {

// The most bytes of a model or a tensor that one frame carries.
constexpr size_t kChunkSize = 1024;

struct Frame {
  uint32_t sequence;
  uint8_t kind;
  size_t size;
  // A chunk follows at most two words, and a received frame also holds its checksum.
  uint8_t payload[kChunkSize + 12];

  // What does not fit is left out.
  void Append(const void* bytes, size_t count);
  void AppendWord(uint32_t word);
  void AppendText(const char* text);
  // The payload's word number `index`, or 0 if it has none.
  uint32_t Word(size_t index) const;
};

// Waits for the next frame. Returns false if it is damaged.
bool Receive(const Port& port, Frame* frame);

void Send(const Port& port, const Frame& frame);

}  // namespace op_server

#endif  // OP_SERVER_FRAMES_H_
