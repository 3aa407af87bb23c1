// Hides the differences between today's TFLM and that of mid-2020.
#ifndef OP_SERVER_TFLM_H_
#define OP_SERVER_TFLM_H_

#include <new>

#include "tensorflow/lite/micro/micro_interpreter.h"

#if __has_include("tensorflow/lite/micro/micro_log.h")
#include "tensorflow/lite/micro/micro_resource_variable.h"
#else
#define OP_SERVER_TFLM_2020
#include "tensorflow/lite/micro/micro_error_reporter.h"
#endif

namespace op_server {

// Returns an interpreter whose tensors are allocated, or null. It replaces the one before, which is not
// destroyed: that one owns nothing outside the arena, and after a failed Prepare its destructor is not safe.
inline tflite::MicroInterpreter* NewInterpreter(const uint8_t* model, const tflite::MicroOpResolver& ops,
                                                uint8_t* arena, size_t arena_size, uint32_t variable_count) {
  alignas(tflite::MicroInterpreter) static uint8_t slot[sizeof(tflite::MicroInterpreter)];
#ifdef OP_SERVER_TFLM_2020
  (void)variable_count;
  static tflite::MicroErrorReporter reporter;
  auto* made = ::new (slot) tflite::MicroInterpreter(tflite::GetModel(model), ops, arena, arena_size, &reporter);
  const bool is_ready = made->initialization_status() == kTfLiteOk && made->AllocateTensors() == kTfLiteOk &&
                        made->ResetVariableTensors() == kTfLiteOk;
#else
  auto* allocator = tflite::MicroAllocator::Create(arena, arena_size);
  auto* variables = variable_count ? tflite::MicroResourceVariables::Create(allocator, variable_count) : nullptr;
  auto* made = ::new (slot) tflite::MicroInterpreter(tflite::GetModel(model), ops, allocator, variables);
  const bool is_ready = made->initialization_status() == kTfLiteOk && made->AllocateTensors() == kTfLiteOk;
#endif
  return is_ready ? made : nullptr;
}

}  // namespace op_server

#endif  // OP_SERVER_TFLM_H_
