// An external delegate for tests. It takes every builtin op but WHILE, computes it with the runtime's
// own kernel, and misbehaves on request. For 64-bit targets: cc -shared -fPIC delegate.c
//
// Options, as --external_delegate_options='KEY:VALUE;KEY:VALUE'. An OP is a name from OPS or a number.
//
//   take:OP,OP      take only these ops; `take:nothing` takes none
//   leave:OP,OP     take all but these
//   say:TEXT        reports TEXT while it is applied, and prints it too
//   fault:F,F       what goes wrong:
//       wrong       floats gain `by` * (1 + |value|), integers change by 64, booleans flip
//       scaled      floats are multiplied by 1 + `by`
//       dropped     the last channel of a float32 result is zero
//       unwritten   reports success and computes nothing
//       overrun     computes the right values, and writes one byte after them
//       clobber     computes the right values, and then changes its first input
//       race        wrong if another thread of the process is in a faulty op at the same time
//       flood       writes `megabytes` to standard error, and carries on
//       memory      takes and keeps `megabytes` of memory, and carries on
//       refuse      reports "the test delegate refuses" and fails
//       segv, hang
//       abort       prints "the test delegate's last words" first
//       throw       a std::runtime_error with the text "the test delegate throws"
//       exit        with `status`
//   phase:P         where: create, prepare or invoke (the default, and the only one for the first seven)
//   op:OP           only in ops of this type
//   tensor:NAME     only in the op whose first output has this name, in which ? is any character
//   nth:N           only in op number N, which counts on from the first after the last
//   after:OP        only in an op that reads the output of an op of this type, as a bad fusion would
//   after_tensor:NAME   the same, by the name of that output; a model's input does not count
//   counter:FILE    only for the first `times` delegates that get that far; each adds a byte to FILE
//   then:F,F        what goes wrong instead for the delegates after those
//   later:F,F       what goes wrong instead once a delegate has invoked a faulty op
//   by:1  megabytes:16  status:0  times:1     the defaults
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

// Options.

enum { TAKE, LEAVE, FAULT, PHASE, OP, TENSOR, AFTER, AFTER_TENSOR, COUNTER, BY, MEGABYTES, STATUS, TIMES, THEN, LATER, NTH, SAY, KEY_COUNT };
static const char *const KEYS[KEY_COUNT] = {"take",         "leave",   "fault", "phase",     "op",     "tensor", "after",
                                            "after_tensor", "counter", "by",    "megabytes", "status", "times",  "then", "later",
                                            "nth",          "say"};
static const char *const DEFAULTS[KEY_COUNT] = {
    [PHASE] = "invoke", [BY] = "1", [MEGABYTES] = "16", [STATUS] = "0", [TIMES] = "1"};
static const char FAULTS[] = "wrong,scaled,dropped,unwritten,overrun,clobber,race,flood,memory,refuse,segv,hang,abort,throw,exit";
static const char *const OPS[] = {
    [0] = "ADD",        [1] = "AVERAGE_POOL_2D", [2] = "CONCATENATION",   [3] = "CONV_2D",      [4] = "DEPTHWISE_CONV_2D",
    [6] = "DEQUANTIZE", [9] = "FULLY_CONNECTED", [14] = "LOGISTIC",       [17] = "MAX_POOL_2D", [18] = "MUL",
    [19] = "RELU",      [22] = "RESHAPE",        [23] = "RESIZE_BILINEAR", [25] = "SOFTMAX",     [28] = "TANH",
    [34] = "PAD",       [36] = "GATHER",         [40] = "MEAN",           [41] = "SUB",         [42] = "DIV",
    [47] = "EXP",       [54] = "PRELU",          [59] = "NEG",            [101] = "ABS",        [114] = "QUANTIZE"};
enum { OP_COUNT = sizeof OPS / sizeof *OPS };

struct Delegate {
  DelegateHeader header;
  char *option[KEY_COUNT];
  long attempt, invokes;
  int op_count;
};

static bool lists(const char *list, const char *word) {
  for (const char *at = list; at && word; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
    if (strcspn(at, ",") == strlen(word) && !strncmp(at, word, strlen(word))) return true;
  }
  return false;
}

static bool lists_op(const char *list, int code) {
  char number[16];
  snprintf(number, sizeof number, "%d", code);
  return lists(list, number) || (code < OP_COUNT && lists(list, OPS[code]));
}

// A misspelt option must not pass for a delegate that behaves.
static bool is_valid(int key, const char *value) {
  if (key == PHASE) return lists("create,prepare,invoke", value);
  bool names_ops = key == TAKE || key == LEAVE || key == OP || key == AFTER, valid = true;
  if (key != FAULT && key != THEN && key != LATER && !names_ops) return true;
  char *words = strdup(value), *rest = words;
  for (char *word; (word = strsep(&rest, ","));) {
    bool known = names_ops ? word[strspn(word, "0123456789")] == 0 || !strcmp(word, "nothing") : lists(FAULTS, word);
    for (int code = 0; names_ops && code < OP_COUNT; code++) known |= lists(word, OPS[code]);
    valid &= known;
  }
  free(words);
  return valid;
}

// Misbehaviour.

static bool has_fault(const Delegate *self, const char *fault) {
  if (self->invokes > 1 && self->option[LATER]) return lists(self->option[LATER], fault);
  return lists(self->option[self->attempt > atol(self->option[TIMES]) ? THEN : FAULT], fault);
}

static bool is_due(Delegate *self, const char *phase) {
  if (!self->option[FAULT] || strcmp(self->option[PHASE], phase)) return false;
  if (self->option[COUNTER] && !self->attempt) {
    int file = open(self->option[COUNTER], O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(file, ".", 1) != 1) abort();
    self->attempt = lseek(file, 0, SEEK_CUR);
    close(file);
  }
  return self->attempt <= atol(self->option[TIMES]) || self->option[THEN];
}

// The faults that need no tensor. False if the call is to fail.
static bool misbehave(const Delegate *self) {
  size_t bytes = (size_t)atol(self->option[MEGABYTES]) << 20;
  for (size_t written = 0; has_fault(self, "flood") && written < bytes; written += 1024) {
    fprintf(stderr, "flood %01017zu\n", written);
  }
  if (has_fault(self, "memory")) {
    volatile char *kept = malloc(bytes);
    for (size_t at = 0; at < bytes; at += 4096) kept[at] = 1;
  }
  if (has_fault(self, "segv")) *(volatile int *)(uintptr_t)atoi("8") = 0;
  if (has_fault(self, "abort")) {
    fputs("the test delegate's last words\n", stderr);
    abort();
  }
  if (has_fault(self, "throw")) {
    void (*throw)(const char *) = dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "_ZSt21__throw_runtime_errorPKc");
    throw("the test delegate throws");
  }
  if (has_fault(self, "exit")) exit(atoi(self->option[STATUS]));
  while (has_fault(self, "hang")) pause();
  return !has_fault(self, "refuse");
}

static void spoil(Tensor *tensor, float by) {
  if (tensor->type == FLOAT32) {
    float *values = tensor->data;
    for (size_t i = 0; i < tensor->bytes / 4; i++) values[i] += by * (1 + (values[i] < 0 ? -values[i] : values[i]));
    return;
  }
  static const size_t WIDTHS[] = {[INT32] = 4, [UINT8] = 1, [INT64] = 8, [BOOL] = 1, [INT16] = 2, [INT8] = 1};
  size_t width = tensor->type <= INT8 ? WIDTHS[tensor->type] : 0;
  for (size_t at = 0; width && at < tensor->bytes; at += width) {
    ((uint8_t *)tensor->data)[at] ^= tensor->type == BOOL ? 1 : 64;
  }
}

static void scale(Tensor *tensor, float factor) {
  for (size_t i = 0; tensor->type == FLOAT32 && i < tensor->bytes / 4; i++) ((float *)tensor->data)[i] *= factor;
}

// Holds the process's one scratch area for long enough that threads on a busy machine meet in it.
static bool scratch_was_shared(void) {
  static atomic_int users;
  bool shared = atomic_fetch_add(&users, 1) > 0;
  for (int waited = 0; waited < 50 && !shared; waited++) {
    usleep(10000);
    shared = users > 1;
  }
  atomic_fetch_sub(&users, 1);
  return shared;
}

// The kernel. Each node is a partition of its own, so the runtime still plans every tensor's memory.

typedef struct {
  Delegate *delegate;
  Node node;
  int (*prepare)(Context *, Node *);
  int (*invoke)(Context *, Node *);
  bool is_chosen;
} Kernel;

// Options cannot hold a semicolon or a colon, so a question mark stands for any character.
static bool is_named(const char *name, const char *pattern) {
  while (*name && (*name == *pattern || *pattern == '?')) name++, pattern++;
  return !*name && !*pattern;
}

static bool matches(Context *context, const Node *node, int code, const char *op, const char *tensor) {
  const char *name = node->outputs->size ? context->tensors[node->outputs->at[0]].name : NULL;
  return (!op || lists_op(op, code)) && (!tensor || (name && is_named(name, tensor)));
}

// A model's nodes come in running order, so a node's producers have lower indices.
static bool follows(Context *context, int index, const Node *node, const char *op, const char *tensor) {
  Node *earlier;
  Registration *registration;
  while (index-- > 0 && context->get_node(context, index, &earlier, &registration) == OK) {
    if (earlier->outputs->size && contains(node->inputs, earlier->outputs->at[0]) &&
        matches(context, earlier, registration->code, op, tensor)) {
      return true;
    }
  }
  return false;
}

static void *init_kernel(Context *context, const char *buffer, size_t length) {
  (void)length;
  const Partition *partition = (const Partition *)buffer;
  char **option = partition->delegate->option;
  int index = partition->nodes->at[0];
  Node *node;
  Registration *original;
  if (context->get_node(context, index, &node, &original) != OK) abort();
  Kernel *kernel = malloc(sizeof *kernel);
  *kernel = (Kernel){partition->delegate, *node, original->prepare, original->invoke,
                     matches(context, node, original->code, option[OP], option[TENSOR])};
  if (option[NTH]) kernel->is_chosen &= index == atoi(option[NTH]) % partition->delegate->op_count;
  if (option[AFTER] || option[AFTER_TENSOR]) {
    kernel->is_chosen &= follows(context, index, node, option[AFTER], option[AFTER_TENSOR]);
  }
  kernel->node.temporaries = new_ints(0);
  return kernel;
}

static void free_kernel(Context *context, void *kernel) {
  (void)context;
  free(((Kernel *)kernel)->node.temporaries);
  free(kernel);
}

static int refuse(Context *context) {
  context->report(context, "the test delegate refuses");
  return FAILED;
}

static int prepare_kernel(Context *context, Node *outer) {
  Kernel *kernel = outer->user_data;
  Node *inner = &kernel->node;
  if (kernel->is_chosen && is_due(kernel->delegate, "prepare") && !misbehave(kernel->delegate)) return refuse(context);
  int status = kernel->prepare ? kernel->prepare(context, inner) : OK;
  // The runtime sees only the outer node, which lists neither temporaries nor outputs that nothing reads.
  free(outer->temporaries);
  Ints *needed = outer->temporaries = new_ints(inner->temporaries->size + inner->outputs->size);
  for (int i = 0; i < inner->temporaries->size; i++) needed->at[needed->size++] = inner->temporaries->at[i];
  for (int i = 0; i < inner->outputs->size; i++) {
    if (!contains(outer->outputs, inner->outputs->at[i])) needed->at[needed->size++] = inner->outputs->at[i];
  }
  return status;
}

static int invoke_kernel(Context *context, Node *outer) {
  Kernel *kernel = outer->user_data;
  Delegate *self = kernel->delegate;
  if (!kernel->is_chosen || !is_due(self, "invoke")) return kernel->invoke(context, &kernel->node);
  self->invokes++;
  if (!misbehave(self)) return refuse(context);
  if (has_fault(self, "unwritten")) return OK;
  int status = kernel->invoke(context, &kernel->node);
  if (status == OK && kernel->node.outputs->size &&
      (has_fault(self, "wrong") || (has_fault(self, "race") && scratch_was_shared()))) {
    spoil(&context->tensors[kernel->node.outputs->at[0]], strtof(self->option[BY], NULL));
  }
  Tensor *output = kernel->node.outputs->size ? &context->tensors[kernel->node.outputs->at[0]] : NULL;
  if (output && has_fault(self, "scaled")) scale(output, 1 + strtof(self->option[BY], NULL));
  if (output && has_fault(self, "dropped") && output->dims->size) {
    size_t channels = output->dims->at[output->dims->size - 1];
    for (size_t at = channels - 1; at < output->bytes / sizeof(float); at += channels) ((float *)output->data)[at] = 0;
  }
  if (output && has_fault(self, "overrun")) ((char *)output->data)[output->bytes] = 0;
  if (has_fault(self, "clobber")) spoil(&context->tensors[kernel->node.inputs->at[0]], 1);
  return status;
}

// The delegate.

static int apply(Context *context, Delegate *self) {
  Ints *plan;
  if (context->get_plan(context, &plan) != OK) return FAILED;
  if (self->option[SAY]) {
    context->report(context, "reported: %s", self->option[SAY]);
    fprintf(stderr, "printed: %s\n", self->option[SAY]);
  }
  // Replacing a node changes the plan.
  Ints *nodes = memcpy(new_ints(plan->size), plan, (1 + plan->size) * sizeof(int)), *one = new_ints(1);
  Registration ours = {init_kernel, free_kernel, prepare_kernel, invoke_kernel, .name = "TestDelegate", .version = 1};
  int status = OK;
  one->size = 1;
  self->op_count = nodes->size;
  for (int i = 0; i < nodes->size && status == OK; i++) {
    Node *node;
    Registration *op;
    status = context->get_node(context, one->at[0] = nodes->at[i], &node, &op);
    if (status != OK || op->code == CUSTOM_OP || op->code == DELEGATE_OP || op->code == WHILE_OP) continue;
    if ((!self->option[TAKE] || lists_op(self->option[TAKE], op->code)) && !lists_op(self->option[LEAVE], op->code)) {
      status = context->replace_nodes(context, ours, one, self);
    }
  }
  free(nodes);
  free(one);
  return status;
}

void tflite_plugin_destroy_delegate(Delegate *self) {
  for (int key = 0; key < KEY_COUNT; key++) free(self->option[key]);
  free(self);
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count, void (*report)(const char *)) {
  Delegate *self = calloc(1, sizeof *self);
  self->header = (DelegateHeader){.apply = apply, .flags = ALLOW_DYNAMIC_TENSORS};
  size_t understood = 0;
  for (int key = 0; key < KEY_COUNT; key++) {
    const char *value = DEFAULTS[key];
    for (size_t i = 0; i < count; i++) {
      if (!strcmp(keys[i], KEYS[key])) understood += is_valid(key, value = values[i]);
    }
    self->option[key] = value ? strdup(value) : NULL;
  }
  if (understood == count && (!is_due(self, "create") || misbehave(self))) return self;
  report(understood == count ? "the test delegate refuses" : "the test delegate does not know that option or value");
  tflite_plugin_destroy_delegate(self);
  return NULL;
}
