// The test firmware: every builtin op that TFLM has, and a few custom ones that misbehave on purpose.
#include <assert.h>

#include "port.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tflm.h"

#ifdef OP_SERVER_TFLM_2020
#include "tensorflow/lite/micro/kernels/all_ops_resolver.h"
using Resolver = tflite::ops::micro::AllOpsResolver;
using Registration = TfLiteRegistration;
#else
using Resolver = tflite::MicroMutableOpResolver<128>;
using Registration = TFLMRegistration;
#endif

// The linker gives the server all the RAM that is left.
extern "C" uint8_t free_ram_start[], free_ram_end[];

namespace {

using Kernel = TfLiteStatus (*)(TfLiteContext*, TfLiteNode*);

TfLiteStatus FailAssertion(TfLiteContext* context, TfLiteNode*) {
  assert(context == nullptr && "this op asserts on purpose");
  return kTfLiteOk;
}

TfLiteStatus ReadNowhere(TfLiteContext*, TfLiteNode*) {
  op_server::Log("this op faults on purpose");
  return static_cast<TfLiteStatus>(Register(0xF0000000));
}

TfLiteStatus OverflowStack(TfLiteContext* context, TfLiteNode* node) {
  volatile bool goes_deeper = true;
  return goes_deeper && OverflowStack(context, node) == kTfLiteOk && goes_deeper ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus Hang(TfLiteContext*, TfLiteNode*) {
  for (volatile bool hangs = true; hangs;) {}
  return kTfLiteOk;
}

void AddDrill(Resolver* ops, const char* name, Kernel kernel) {
  Registration registration = {};
  registration.invoke = kernel;
  ops->AddCustom(name, &registration);
}

}  // namespace

void RunFirmware() {
  static Resolver ops;
#ifndef OP_SERVER_TFLM_2020
#include "ops.inc"
#endif
  AddDrill(&ops, "DRILL_ASSERT", FailAssertion);
  AddDrill(&ops, "DRILL_FAULT", ReadNowhere);
  AddDrill(&ops, "DRILL_STACK", OverflowStack);
  AddDrill(&ops, "DRILL_HANG", Hang);
  const size_t free_ram = free_ram_end - free_ram_start;
  op_server::Serve(OpenPort(), {&ops, free_ram_start, free_ram, BOARD_NAME, KERNELS, BUILD_ID});
}
