// Answers the host's requests, as docs/micro-protocol.md describes them.
#include "op_server.h"

#include <string.h>

#include <initializer_list>

#include "frames.h"
#include "tflm.h"

namespace op_server {
namespace {

constexpr uint32_t kProtocolVersion = 1;

enum Request : uint8_t {
  kHello = 1,
  kWriteModel,
  kLoad,
  kClearOutputs,
  kWriteInput,
  kInvoke,
  kDescribeOutput,
  kReadOutput,
};

enum Reply : uint8_t { kOk = 0x80, kFailed, kCrashed, kDamaged, kOutOfSequence };

// Memory that no kernel has written holds this byte, so that it cannot pass for a right answer.
constexpr uint8_t kPoison = 0x6B;
constexpr uintptr_t kAlignment = 16;

#if defined(__arm__)
constexpr char kArchitecture[] = "arm";
#elif defined(__riscv)
constexpr char kArchitecture[] = "riscv";
#elif defined(__XTENSA__)
constexpr char kArchitecture[] = "xtensa";
#else
constexpr char kArchitecture[] = "other";
#endif

Port port;
Firmware firmware;
tflite::MicroInterpreter* interpreter;
uint8_t* arena;
Frame request;
// The last reply is kept, so that a request which is sent again is answered without being run again.
Frame reply;
// The end of what was logged during the current request.
char log_text[768];
size_t log_size;

uint8_t* AlignUp(uint8_t* pointer) { return pointer + (-reinterpret_cast<uintptr_t>(pointer) % kAlignment); }

uint8_t* MemoryEnd() { return firmware.memory + firmware.memory_size; }

bool Fail(const char* why) {
  Log(why);
  return false;
}

bool Fits(size_t offset, size_t count, size_t size) { return offset <= size && count <= size - offset; }

bool Hello() {
  interpreter = nullptr;
  reply.AppendWord(kProtocolVersion);
  reply.AppendWord(firmware.memory_size);
  reply.AppendWord(kChunkSize);
  for (const char* text : {firmware.board, kArchitecture, firmware.kernels, firmware.build}) {
    reply.AppendText(text);
    reply.AppendText("\n");
  }
  return true;
}

// Copies the request's bytes, which follow `word_count` words, to the offset that the last word gives.
bool CopyChunk(size_t word_count, uint8_t* target, size_t target_size) {
  const size_t offset = request.Word(word_count - 1), count = request.size - 4 * word_count;
  if (!Fits(offset, count, target_size)) return Fail("the data does not fit its buffer");
  // TFLM may give no memory to an input that no op reads.
  if (target != nullptr) memcpy(target + offset, request.payload + 4 * word_count, count);
  return true;
}

bool WriteModel() {
  interpreter = nullptr;
  return CopyChunk(1, firmware.memory, firmware.memory_size);
}

bool Load() {
  if (request.Word(0) >= firmware.memory_size) return Fail("the model leaves no room for an arena");
  arena = AlignUp(firmware.memory + request.Word(0));
  // A small C library's memset goes byte by byte, which is slow for a whole arena.
  auto* words = reinterpret_cast<volatile uint32_t*>(arena);
  for (size_t i = 0, count = (MemoryEnd() - arena) / 4; i < count; i++) words[i] = kPoison * 0x01010101u;
  interpreter = NewInterpreter(firmware.memory, *firmware.ops, arena, MemoryEnd() - arena, request.Word(1));
  if (interpreter == nullptr) return false;
  reply.AppendWord(interpreter->arena_used_bytes());
  return true;
}

// An output may share its memory with an input, so the host asks for this before it writes the inputs.
bool ClearOutputs() {
  for (size_t i = 0; i < interpreter->outputs_size(); i++) {
    const TfLiteTensor& output = *interpreter->output(i);
    const bool is_computed = output.data.uint8 >= arena && output.allocation_type == kTfLiteArenaRw && !output.is_variable;
    if (is_computed) memset(output.data.uint8, kPoison, output.bytes);
  }
  return true;
}

bool WriteInput() {
  const TfLiteTensor* input = interpreter->input(request.Word(0));
  return input != nullptr && CopyChunk(2, input->data.uint8, input->bytes);
}

bool Invoke() {
  const uint32_t start = port.cycles ? port.cycles() : 0;
  if (interpreter->Invoke() != kTfLiteOk) return false;
  if (port.cycles) reply.AppendWord(port.cycles() - start);
  return true;
}

bool DescribeOutput() {
  const TfLiteTensor* output = interpreter->output(request.Word(0));
  if (output == nullptr) return false;
  reply.AppendWord(output->bytes);
  for (int axis = 0; output->dims != nullptr && axis < output->dims->size && reply.size < kChunkSize; axis++) {
    reply.AppendWord(output->dims->data[axis]);
  }
  return true;
}

bool ReadOutput() {
  const TfLiteTensor* output = interpreter->output(request.Word(0));
  const size_t offset = request.Word(1), count = request.Word(2);
  if (output == nullptr || output->data.uint8 == nullptr || !Fits(offset, count, output->bytes)) {
    return Fail("the output does not have those bytes");
  }
  reply.Append(output->data.uint8 + offset, count);
  return true;
}

bool Handle() {
  if (request.kind > kLoad && interpreter == nullptr) return Fail("no model is loaded");
  switch (request.kind) {
    case kHello: return Hello();
    case kWriteModel: return WriteModel();
    case kLoad: return Load();
    case kClearOutputs: return ClearOutputs();
    case kWriteInput: return WriteInput();
    case kInvoke: return Invoke();
    case kDescribeOutput: return DescribeOutput();
    case kReadOutput: return ReadOutput();
    default: return Fail("there is no such request");
  }
}

void BeginReply(Reply kind) {
  reply.sequence = request.sequence;
  reply.kind = kind;
  reply.size = 0;
}

// The request's own frame is reused, because the last reply must be kept.
void Refuse(Reply kind) {
  request.kind = kind;
  request.size = 0;
  Send(port, request);
}

}  // namespace

void Log(const char* text) {
  size_t count = strlen(text);
  if (count > sizeof log_text) count = sizeof log_text;
  if (count > sizeof log_text - log_size) {
    const size_t kept = sizeof log_text - count;
    memmove(log_text, log_text + log_size - kept, kept);
    log_size = kept;
  }
  memcpy(log_text + log_size, text, count);
  log_size += count;
}

void Crash(const char* what, uintptr_t address) {
  BeginReply(kCrashed);
  reply.AppendWord(address);
  reply.AppendText(what);
  reply.AppendText("\n");
  reply.Append(log_text, log_size < sizeof log_text ? log_size : sizeof log_text);
  // The host cannot ask for this frame again, so it is sent a few times in case the line is noisy.
  for (int copy = 0; copy < 3 && port.write != nullptr; copy++) Send(port, reply);
  if (port.reset != nullptr) port.reset();
  for (volatile bool waits = true; waits;) {}
  __builtin_unreachable();
}

void Serve(const Port& given_port, const Firmware& given_firmware) {
  port = given_port;
  firmware = given_firmware;
  firmware.memory = AlignUp(given_firmware.memory);
  firmware.memory_size = (given_firmware.memory + given_firmware.memory_size - firmware.memory) / kAlignment * kAlignment;
  bool is_greeted = false;
  for (;;) {
    if (!Receive(port, &request)) {
      Refuse(kDamaged);
    } else if (request.kind >= kOk) {
      // A line that echoes has returned a reply. Answering it would never end.
    } else if (is_greeted && request.sequence == reply.sequence) {
      Send(port, reply);
    } else if (request.kind == kHello || (is_greeted && request.sequence == reply.sequence + 1)) {
      is_greeted = true;
      log_size = 0;
      BeginReply(kOk);
      if (!Handle()) {
        BeginReply(kFailed);
        reply.Append(log_text, log_size);
      }
      Send(port, reply);
    } else {
      Refuse(kOutOfSequence);
    }
  }
}

}  // namespace op_server
