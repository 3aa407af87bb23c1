// Stands for a user's own build of TFLite: the default library, which it links, with one builtin kernel spoilt.
// The environment says how:
//   BROKEN_OP    the op's number
//   BROKEN_HOW   missing, wrong or crash
//   BROKEN_TYPE  a TfLiteType; only ops with such an input or result are spoilt
#include <signal.h>
#include <stddef.h>
#include <string.h>

#include "runtime.h"

void TfLiteInterpreterOptionsSetOpResolver(void *options, void *find_builtin, void *find_custom, void *resolver);
void *TfLiteInterpreterCreateWithSelectedOps(void *model, void *options);
void new_resolver(void *) __asm__("_ZN6tflite3ops7builtin17BuiltinOpResolverC1Ev");
Registration *find_builtin(void *, int, int) __asm__("_ZNK6tflite17MutableOpResolver6FindOpENS_15BuiltinOperatorEi");
Registration *find_custom(void *, const char *, int) __asm__("_ZNK6tflite17MutableOpResolver6FindOpEPKci");

static int (*healthy_invoke)(Context *, Node *);

static bool is_broken(const char *how) { return !strcmp(getenv("BROKEN_HOW"), how); }

static bool has_broken_type(Context *context, Node *node) {
  const char *type = getenv("BROKEN_TYPE");
  for (int i = 0; type && i < node->inputs->size; i++)
    if (node->inputs->at[i] >= 0 && context->tensors[node->inputs->at[i]].type == atoi(type)) return true;
  return !type || context->tensors[node->outputs->at[0]].type == atoi(type);
}

static int broken_invoke(Context *context, Node *node) {
  int status = healthy_invoke(context, node);
  if (!has_broken_type(context, node)) return status;
  if (is_broken("crash")) raise(SIGSEGV);
  Tensor *output = &context->tensors[node->outputs->at[0]];
  for (size_t i = 0; !status && i < output->bytes; i++) ((char *)output->data)[i] ^= output->type == BOOL ? 1 : 0x40;
  return status;
}

static Registration *find(void *resolver, int op, int version) {
  static Registration of_version[32];
  Registration *healthy = find_builtin(resolver, op, version);
  if (!healthy || op != atoi(getenv("BROKEN_OP"))) return healthy;
  if (is_broken("missing")) return NULL;
  healthy_invoke = healthy->invoke;
  // The default library has four of the newer fields.
  memcpy(&of_version[version], healthy, offsetof(Registration, newer_fields[4]));
  of_version[version].invoke = broken_invoke;
  return &of_version[version];
}

void *TfLiteInterpreterCreate(void *model, void *options) {
  static void *resolver;
  if (!resolver) new_resolver(resolver = calloc(1, 4096));
  TfLiteInterpreterOptionsSetOpResolver(options, find, find_custom, resolver);
  return TfLiteInterpreterCreateWithSelectedOps(model, options);
}
