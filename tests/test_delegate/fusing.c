// An external delegate for tests, which computes for itself as a real one does. It takes some float32 ops, joins
// neighbours into one partition, and keeps the tensors inside a partition in memory of its own.
// For 64-bit targets: cc -shared -fPIC fusing.c
//
// It is healthy unless --external_delegate_options='bug:NAME' plants one of these:
//
//   tail        ADD leaves out its second operand in the elements after the last whole vector
//   padding     CONV_2D puts the odd row and column of SAME padding first, and not last
//   precision   FULLY_CONNECTED keeps only 11 bits of each product
//   stale       DEPTHWISE_CONV_2D reads its weights in the first invoke only
//   overrun     RELU stores a whole last vector
//   inner       an output that an op of the same partition reads is not written
//   fusion      a PAD before MAX_POOL_2D is taken for the pool's own padding, so its zeros do not count
//
// These options make it more like real hardware:
//
//   shapes:static   it allows only static shapes, as TFLite's SimpleDelegate does by default
//   floats:half     it rounds every value, product and partial sum to float16, and flushes denormals
//   gain:1.01       every result of an op that computes is multiplied by this
//   takes:little    it takes only constant weights, no broadcasting, and up to 4 axes
//   speed:slow      it takes 50 ms to create, and 200 ms to compile a partition
//   uses:1          after so many graphs it declines everything
//   leaks:100       a process can create only so many
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

enum { NONE, TAIL, PADDING, PRECISION, STALE, OVERRUN, INNER, FUSION, BUG_COUNT };
static const char *const BUGS[BUG_COUNT] = {"none", "tail", "padding", "precision", "stale", "overrun", "inner", "fusion"};

enum {
  ADD = 0, CONV_2D = 3, DEPTHWISE_CONV_2D = 4, FULLY_CONNECTED = 9, MAX_POOL_2D = 17, MUL = 18, RELU = 19, RELU6 = 21,
  RESHAPE = 22, PAD = 34, SUB = 41
};
enum { SAME = 1 };
enum { FUSED_RELU = 1, FUSED_RELU_N1_TO_1, FUSED_RELU6 };
enum { VECTOR = 16, MOST_AXES = 6 };

// The runtime's structures for options.
typedef struct { int padding, stride_w, stride_h, activation, dilation_w, dilation_h; } ConvOptions;
typedef struct { int padding, stride_w, stride_h, multiplier, activation, dilation_w, dilation_h; } DepthwiseOptions;
typedef struct { int padding, stride_w, stride_h, filter_w, filter_h, activation; } PoolOptions;
typedef struct { int activation, weights_format; bool keeps_axes; } DenseOptions;

struct Delegate {
  DelegateHeader header;
  int bug, uses_left;
};

// All the delegates of a process have the same options.
static bool is_half, takes_little, is_slow;
static float gain = 1;

static float rounded(float x) {
  if (!is_half || !isfinite(x)) return x;
  int exponent;
  float fraction = frexpf(x, &exponent), near = ldexpf(rintf(fraction * 2048), exponent - 11);
  return fabsf(near) > 65504 ? x * INFINITY : fabsf(near) < 0x1p-14f ? 0 * x : near;
}

static float add_product(float total, float x, float weight) { return rounded(total + rounded(rounded(x) * rounded(weight))); }

typedef struct {
  int rank, shape[MOST_AXES];
  float *data;
} Array;

typedef struct {
  int code;
  Node node;
  Array result;
  float *first_weights;
} Step;

typedef struct {
  int bug, step_count;
  Step steps[];
} Kernel;

// Shapes.

static int count(const Array *array) {
  int product = 1;
  for (int axis = 0; axis < array->rank; axis++) product *= array->shape[axis];
  return product;
}

static int from_end(const Array *array, int axis) { return axis < array->rank ? array->shape[array->rank - 1 - axis] : 1; }

// Where element `at` of `result` comes from in an operand that is broadcast.
static float broadcast(const Array *operand, const Array *result, int at) {
  int position = 0, stride = 1;
  for (int axis = 0; axis < result->rank; axis++) {
    position += at % from_end(result, axis) % from_end(operand, axis) * stride;
    stride *= from_end(operand, axis);
    at /= from_end(result, axis);
  }
  return rounded(operand->data[position]);
}

// A window's size and steps along rows and columns.
typedef struct {
  int padding, size[2], stride[2], dilation[2];
} Window;

static Window window_of(const Step *step, const Array *weights) {
  const ConvOptions *conv = step->node.builtin_data;
  const DepthwiseOptions *depthwise = step->node.builtin_data;
  const PoolOptions *pool = step->node.builtin_data;
  Window window = {conv->padding, {weights->shape[1], weights->shape[2]}, {conv->stride_h, conv->stride_w}, {1, 1}};
  if (step->code == CONV_2D) memcpy(window.dilation, (int[]){conv->dilation_h, conv->dilation_w}, sizeof(int[2]));
  if (step->code == DEPTHWISE_CONV_2D) memcpy(window.dilation, (int[]){depthwise->dilation_h, depthwise->dilation_w}, sizeof(int[2]));
  if (step->code == MAX_POOL_2D) memcpy(window.size, (int[]){pool->filter_h, pool->filter_w}, sizeof(int[2]));
  return window;
}

static int span(const Window *window, int axis) { return (window->size[axis] - 1) * window->dilation[axis] + 1; }

static void infer_shape(Step *step, const Array *in) {
  Array *out = &step->result;
  const int *numbers = (const int *)in[1].data;
  out->rank = in[0].rank;
  memcpy(out->shape, in[0].shape, sizeof out->shape);
  if (step->code == ADD || step->code == SUB || step->code == MUL) {
    out->rank = in[0].rank > in[1].rank ? in[0].rank : in[1].rank;
    for (int axis = 0; axis < out->rank; axis++) {
      out->shape[out->rank - 1 - axis] = from_end(&in[from_end(&in[0], axis) == 1], axis);
    }
  } else if (step->code == RESHAPE) {
    out->rank = count(&in[1]);
    for (int axis = 0; axis < out->rank; axis++) out->shape[axis] = abs(numbers[axis]);
    for (int axis = 0; axis < out->rank; axis++) {
      if (numbers[axis] < 0) out->shape[axis] = count(&in[0]) / count(out);
    }
  } else if (step->code == PAD) {
    for (int axis = 0; axis < out->rank; axis++) out->shape[axis] += numbers[2 * axis] + numbers[2 * axis + 1];
  } else if (step->code == FULLY_CONNECTED) {
    if (!((DenseOptions *)step->node.builtin_data)->keeps_axes) out->rank = 2, out->shape[0] = count(&in[0]) / in[1].shape[1];
    out->shape[out->rank - 1] = in[1].shape[0];
  } else if (step->code != RELU && step->code != RELU6) {
    Window window = window_of(step, &in[1]);
    for (int axis = 0; axis < 2; axis++) {
      int least = window.padding == SAME ? 1 : span(&window, axis);
      out->shape[1 + axis] = (in[0].shape[1 + axis] - least + window.stride[axis]) / window.stride[axis];
    }
    if (step->code != MAX_POOL_2D) out->shape[3] = in[1].shape[step->code == CONV_2D ? 0 : 3];
  }
}

// Kernels. Each gives one element of its result.

static float slide(const Step *step, const Array *in, int at, int bug) {
  const Array *image = &in[0], *out = &step->result;
  Window window = window_of(step, &in[1]);
  int channel = at % out->shape[3], depth = image->shape[3], pixel = at / out->shape[3];
  int start[2] = {pixel / out->shape[2] % out->shape[1], pixel % out->shape[2]}, batch = pixel / out->shape[2] / out->shape[1];
  for (int axis = 0; axis < 2; axis++) {
    int border = (out->shape[1 + axis] - 1) * window.stride[axis] + span(&window, axis) - image->shape[1 + axis];
    int before = border > 0 ? (border + (bug == PADDING && step->code == CONV_2D)) / 2 : 0;
    start[axis] = start[axis] * window.stride[axis] - before;
  }
  int taps = window.size[0] * window.size[1];
  float total = step->code == MAX_POOL_2D ? -INFINITY : in[2].data ? in[2].data[channel] : 0;
  for (int tap = 0; tap < taps; tap++) {
    int row = start[0] + tap / window.size[1] * window.dilation[0], column = start[1] + tap % window.size[1] * window.dilation[1];
    if (row < 0 || column < 0 || row >= image->shape[1] || column >= image->shape[2]) continue;
    const float *x = &image->data[((batch * image->shape[1] + row) * image->shape[2] + column) * depth];
    if (step->code == MAX_POOL_2D) {
      total = x[channel] > total || isnan(x[channel]) ? x[channel] : total;
    } else if (step->code == DEPTHWISE_CONV_2D) {
      total = add_product(total, x[channel / (out->shape[3] / depth)], in[1].data[tap * out->shape[3] + channel]);
    } else {
      for (int i = 0; i < depth; i++) total = add_product(total, x[i], in[1].data[(channel * taps + tap) * depth + i]);
    }
  }
  return total;
}

static float dense(const Array *in, int at, int bug) {
  int units = in[1].shape[0], depth = in[1].shape[1];
  float total = in[2].data ? in[2].data[at % units] : 0;
  for (int i = 0; i < depth; i++) {
    union { float real; uint32_t bits; } product = {add_product(0, in[0].data[at / units * depth + i], in[1].data[at % units * depth + i])};
    if (bug == PRECISION && isfinite(product.real)) product.bits = (product.bits + 0x1000) & ~0x1fffu;
    total = rounded(total + product.real);
  }
  return total;
}

static float padded(const Array *in, const Array *out, int at, float border) {
  int position = 0, stride = 1;
  for (int axis = out->rank - 1; axis >= 0; axis--) {
    int index = at % out->shape[axis] - ((const int *)in[1].data)[2 * axis];
    if (index < 0 || index >= in[0].shape[axis]) return border;
    position += index * stride;
    stride *= in[0].shape[axis];
    at /= out->shape[axis];
  }
  return in[0].data[position];
}

static float activate(int activation, float x) {
  float least = activation == FUSED_RELU_N1_TO_1 ? -1 : 0;
  float greatest = activation == FUSED_RELU ? INFINITY : activation == FUSED_RELU6 ? 6 : 1;
  return !activation ? x : x < least ? least : x > greatest ? greatest : x;
}

static const Step *reader(const Kernel *kernel, int tensor) {
  for (int i = 0; i < kernel->step_count; i++) {
    if (contains(kernel->steps[i].node.inputs, tensor)) return &kernel->steps[i];
  }
  return NULL;
}

static float element(const Kernel *kernel, const Step *step, const Array *in, int at) {
  const Array *out = &step->result;
  const void *options = step->node.builtin_data;
  const Step *next;
  switch (step->code) {
    case ADD: {
      bool is_tail = count(out) > VECTOR && at >= count(out) / VECTOR * VECTOR;
      float addend = kernel->bug == TAIL && is_tail ? 0 : broadcast(&in[1], out, at);
      return activate(*(const int *)options, broadcast(&in[0], out, at) + addend);
    }
    case SUB: return activate(*(const int *)options, broadcast(&in[0], out, at) - broadcast(&in[1], out, at));
    case MUL: return activate(*(const int *)options, broadcast(&in[0], out, at) * broadcast(&in[1], out, at));
    case RELU: return activate(FUSED_RELU, in[0].data[at]);
    case RELU6: return activate(FUSED_RELU6, in[0].data[at]);
    case RESHAPE: return in[0].data[at];
    case PAD:
      next = reader(kernel, step->node.outputs->at[0]);
      return padded(in, out, at, kernel->bug == FUSION && next && next->code == MAX_POOL_2D ? -1e30f : 0);
    case FULLY_CONNECTED: return activate(((const DenseOptions *)options)->activation, dense(in, at, kernel->bug));
    case CONV_2D: return activate(((const ConvOptions *)options)->activation, slide(step, in, at, kernel->bug));
    case DEPTHWISE_CONV_2D: return activate(((const DepthwiseOptions *)options)->activation, slide(step, in, at, kernel->bug));
    default: return activate(((const PoolOptions *)options)->activation, slide(step, in, at, kernel->bug));
  }
}

// A partition.

static Array operand(Context *context, const Kernel *kernel, const Step *step, int position) {
  int index = position < step->node.inputs->size ? step->node.inputs->at[position] : -1;
  if (index < 0) return (Array){0};
  for (const Step *earlier = kernel->steps; earlier < step; earlier++) {
    if (earlier->node.outputs->at[0] == index) return earlier->result;
  }
  const Tensor *tensor = &context->tensors[index];
  Array array = {.rank = tensor->dims->size, .data = tensor->data};
  memcpy(array.shape, tensor->dims->at, array.rank * sizeof(int));
  return array;
}

static void *init_kernel(Context *context, const char *buffer, size_t length) {
  (void)length;
  if (is_slow) usleep(200000);
  const Partition *partition = (const Partition *)buffer;
  Kernel *kernel = calloc(1, sizeof *kernel + partition->nodes->size * sizeof(Step));
  *kernel = (Kernel){partition->delegate->bug, partition->nodes->size};
  for (int i = 0; i < kernel->step_count; i++) {
    Node *node;
    Registration *op;
    if (context->get_node(context, partition->nodes->at[i], &node, &op) != OK) abort();
    kernel->steps[i] = (Step){.code = op->code, .node = *node};
  }
  return kernel;
}

static void free_kernel(Context *context, void *data) {
  (void)context;
  Kernel *kernel = data;
  for (int i = 0; i < kernel->step_count; i++) free(kernel->steps[i].result.data), free(kernel->steps[i].first_weights);
  free(kernel);
}

static int prepare_kernel(Context *context, Node *node) {
  Kernel *kernel = node->user_data;
  for (Step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    infer_shape(step, (Array[]){operand(context, kernel, step, 0), operand(context, kernel, step, 1)});
    free(step->result.data);
    step->result.data = calloc(count(&step->result) + VECTOR, sizeof(float));
    if (!contains(node->outputs, step->node.outputs->at[0])) continue;
    Ints *shape = new_ints(step->result.rank);
    memcpy(shape->at, step->result.shape, (shape->size = step->result.rank) * sizeof(int));
    if (context->resize_tensor(context, &context->tensors[step->node.outputs->at[0]], shape) != OK) return FAILED;
  }
  return OK;
}

static int invoke_kernel(Context *context, Node *node) {
  Kernel *kernel = node->user_data;
  for (Step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    Array in[3];
    for (int position = 0; position < 3; position++) in[position] = operand(context, kernel, step, position);
    if (kernel->bug == STALE && step->code == DEPTHWISE_CONV_2D) {
      size_t bytes = count(&in[1]) * sizeof(float);
      if (!step->first_weights) step->first_weights = memcpy(malloc(bytes), in[1].data, bytes);
      in[1].data = step->first_weights;
    }
    int elements = count(&step->result), tensor = step->node.outputs->at[0];
    float factor = step->code == RESHAPE || step->code == PAD ? 1 : gain;
    for (int at = 0; at < elements; at++) step->result.data[at] = rounded(factor * element(kernel, step, in, at));
    if (!contains(node->outputs, tensor) || (kernel->bug == INNER && reader(kernel, tensor))) continue;
    if (kernel->bug == OVERRUN && step->code == RELU) elements = (elements + VECTOR - 1) / VECTOR * VECTOR;
    memcpy(context->tensors[tensor].data, step->result.data, elements * sizeof(float));
  }
  return OK;
}

// The delegate.

static bool takes(Context *context, const Node *node, const Registration *op) {
  static const int CODES[] = {ADD, CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, MAX_POOL_2D, MUL, RELU, RELU6, RESHAPE, PAD, SUB};
  bool is_known = false, has_numbers = op->code == RESHAPE || op->code == PAD;
  for (size_t i = 0; i < sizeof CODES / sizeof *CODES; i++) is_known |= op->code == CODES[i];
  if (!is_known || (has_numbers && node->inputs->size != 2)) return false;
  for (int i = 0; i < node->inputs->size; i++) {
    if (node->inputs->at[i] < 0) continue;
    const Tensor *tensor = &context->tensors[node->inputs->at[i]];
    bool fits = has_numbers && i == 1 ? tensor->type == INT32 && tensor->allocation_type == CONSTANT_DATA : tensor->type == FLOAT32;
    if (!fits || tensor->bytes == 0 || tensor->dims->size > (takes_little ? 4 : MOST_AXES)) return false;
    // A sparse tensor has fewer bytes than its shape asks for. One that happens to store every block is also dense.
    size_t bytes = sizeof(float);
    for (int axis = 0; axis < tensor->dims->size; axis++) bytes *= tensor->dims->at[axis];
    if (tensor->bytes != bytes) return false;
    bool is_elementwise = op->code == ADD || op->code == SUB || op->code == MUL;
    bool is_plain = is_elementwise ? tensor->bytes == context->tensors[node->outputs->at[0]].bytes : i != 1 || tensor->allocation_type == CONSTANT_DATA;
    if (takes_little && !is_plain) return false;
  }
  const Tensor *first = &context->tensors[node->inputs->at[0]];
  bool has_groups = op->code == CONV_2D && first->dims->at[3] != context->tensors[node->inputs->at[1]].dims->at[3];
  return !has_groups && context->tensors[node->outputs->at[0]].dims->size <= MOST_AXES;
}

static int apply(Context *context, Delegate *self) {
  Ints *plan;
  if (self->uses_left == 0) return OK;
  self->uses_left--;
  if (context->get_plan(context, &plan) != OK) return FAILED;
  Ints *taken = new_ints(plan->size);
  for (int i = 0; i < plan->size; i++) {
    Node *node;
    Registration *op;
    if (context->get_node(context, plan->at[i], &node, &op) == OK && takes(context, node, op)) taken->at[taken->size++] = plan->at[i];
  }
  Registration ours = {init_kernel, free_kernel, prepare_kernel, invoke_kernel, .name = "FusingDelegate", .version = 1};
  int status = context->replace_nodes(context, ours, taken, self);
  free(taken);
  return status;
}

void tflite_plugin_destroy_delegate(Delegate *self) { free(self); }

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t options, void (*report)(const char *)) {
  static int created;
  int bug = NONE, uses = -1, most_created = -1;
  bool is_static = false, is_known = true;
  for (size_t i = 0; i < options; i++) {
    const char *key = keys[i], *value = values[i];
    if (!strcmp(key, "bug")) {
      while (bug < BUG_COUNT && strcmp(value, BUGS[bug])) bug++;
      is_known &= bug < BUG_COUNT;
    } else if (!strcmp(key, "gain")) gain = atof(value);
    else if (!strcmp(key, "uses")) uses = atoi(value);
    else if (!strcmp(key, "leaks")) most_created = atoi(value);
    else if (!strcmp(key, "floats")) is_known &= is_half = !strcmp(value, "half");
    else if (!strcmp(key, "takes")) is_known &= takes_little = !strcmp(value, "little");
    else if (!strcmp(key, "speed")) is_known &= is_slow = !strcmp(value, "slow");
    else is_known &= is_static = !strcmp(key, "shapes") && !strcmp(value, "static");
  }
  if (is_slow) usleep(50000);
  if (most_created >= 0 && created++ >= most_created) {
    report("too many open files");
    return NULL;
  }
  // A misspelt option must not pass for a delegate that behaves.
  if (!is_known) {
    report("the fusing delegate does not know that option or value");
    return NULL;
  }
  Delegate *self = malloc(sizeof *self);
  *self = (Delegate){{.apply = apply, .flags = is_static ? 0 : ALLOW_DYNAMIC_TENSORS}, bug, uses};
  return self;
}
