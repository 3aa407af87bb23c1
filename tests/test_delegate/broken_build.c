// Stands for a user's own build of TFLite: the default library, which it links, without one builtin op.
// MISSING_OP in the environment is that op's number.
#include <stdlib.h>

void TfLiteInterpreterOptionsSetOpResolver(void *options, void *find_builtin, void *find_custom, void *resolver);
void *TfLiteInterpreterCreateWithSelectedOps(void *model, void *options);
void new_resolver(void *) __asm__("_ZN6tflite3ops7builtin17BuiltinOpResolverC1Ev");
void *find_builtin(void *, int, int) __asm__("_ZNK6tflite17MutableOpResolver6FindOpENS_15BuiltinOperatorEi");
void *find_custom(void *, const char *, int) __asm__("_ZNK6tflite17MutableOpResolver6FindOpEPKci");

static void *find(void *resolver, int op, int version) {
  return op == atoi(getenv("MISSING_OP")) ? NULL : find_builtin(resolver, op, version);
}

void *TfLiteInterpreterCreate(void *model, void *options) {
  static void *resolver;
  if (!resolver) new_resolver(resolver = calloc(1, 4096));
  TfLiteInterpreterOptionsSetOpResolver(options, find, find_custom, resolver);
  return TfLiteInterpreterCreateWithSelectedOps(model, options);
}
