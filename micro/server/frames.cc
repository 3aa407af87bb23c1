#include "frames.h"

#include <string.h>

namespace op_server {
namespace {

// The special bytes of SLIP.
constexpr uint8_t kEnd = 0xC0, kEscape = 0xDB, kEscapedEnd = 0xDC, kEscapedEscape = 0xDD;
constexpr size_t kHeaderSize = 5, kChecksumSize = 4;

uint32_t LoadWord(const uint8_t* bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

void StoreWord(uint32_t word, uint8_t* bytes) {
  for (int i = 0; i < 4; i++) bytes[i] = word >> (8 * i);
}

uint32_t Crc32(uint32_t crc, const uint8_t* bytes, size_t count) {
  static uint32_t table[256];
  if (table[1] == 0) {
    for (uint32_t byte = 0; byte < 256; byte++) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; bit++) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
  }
  crc = ~crc;
  for (size_t i = 0; i < count; i++) crc = table[(crc ^ bytes[i]) & 0xFF] ^ crc >> 8;
  return ~crc;
}

uint8_t ReadByte(const Port& port) {
  static uint8_t buffer[256];
  static size_t next, filled;
  while (next == filled) {
    filled = port.read(buffer, sizeof buffer);
    next = 0;
  }
  return buffer[next++];
}

// Gathers bytes, so that the port is not called for each one.
class Writer {
 public:
  explicit Writer(const Port& port) : port_(port) {}
  ~Writer() { port_.write(buffer_, filled_); }

  void Put(uint8_t byte) {
    if (filled_ == sizeof buffer_) {
      port_.write(buffer_, filled_);
      filled_ = 0;
    }
    buffer_[filled_++] = byte;
  }

  void PutEscaped(const uint8_t* bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
      if (bytes[i] == kEnd || bytes[i] == kEscape) Put(kEscape);
      Put(bytes[i] == kEnd ? kEscapedEnd : bytes[i] == kEscape ? kEscapedEscape : bytes[i]);
    }
  }

 private:
  const Port& port_;
  uint8_t buffer_[256];
  size_t filled_ = 0;
};

}  // namespace

void Frame::Append(const void* bytes, size_t count) {
  if (count > sizeof payload - size) count = sizeof payload - size;
  if (count > 0) memcpy(payload + size, bytes, count);
  size += count;
}

void Frame::AppendWord(uint32_t word) {
  uint8_t bytes[4];
  StoreWord(word, bytes);
  Append(bytes, sizeof bytes);
}

void Frame::AppendText(const char* text) { Append(text, strlen(text)); }

uint32_t Frame::Word(size_t index) const { return 4 * index + 4 <= size ? LoadWord(payload + 4 * index) : 0; }

bool Receive(const Port& port, Frame* frame) {
  uint8_t header[kHeaderSize];
  size_t count = 0;
  bool is_escaped = false;
  for (uint8_t byte; (byte = ReadByte(port)) != kEnd || count == 0;) {
    if (byte == kEnd || byte == kEscape) {
      is_escaped = byte == kEscape;
      continue;
    }
    if (is_escaped) byte = byte == kEscapedEnd ? kEnd : kEscape;
    is_escaped = false;
    if (count < kHeaderSize) {
      header[count] = byte;
    } else if (count - kHeaderSize < sizeof frame->payload) {
      frame->payload[count - kHeaderSize] = byte;
    }
    count++;
  }
  if (count < kHeaderSize + kChecksumSize || count > kHeaderSize + sizeof frame->payload) return false;
  frame->sequence = LoadWord(header);
  frame->kind = header[4];
  frame->size = count - kHeaderSize - kChecksumSize;
  return LoadWord(frame->payload + frame->size) == Crc32(Crc32(0, header, kHeaderSize), frame->payload, frame->size);
}

void Send(const Port& port, const Frame& frame) {
  uint8_t header[kHeaderSize], checksum[kChecksumSize];
  StoreWord(frame.sequence, header);
  header[4] = frame.kind;
  StoreWord(Crc32(Crc32(0, header, kHeaderSize), frame.payload, frame.size), checksum);
  Writer writer(port);
  // The first end marker cuts off any noise that came before the frame.
  writer.Put(kEnd);
  writer.PutEscaped(header, kHeaderSize);
  writer.PutEscaped(frame.payload, frame.size);
  writer.PutEscaped(checksum, kChecksumSize);
  writer.Put(kEnd);
}

}  // namespace op_server
