// The runtime's structures, as far as the test delegates use them. For 64-bit targets.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { OK, FAILED };
enum { FLOAT32 = 1, INT32 = 2, UINT8 = 3, INT64 = 4, BOOL = 6, INT16 = 7, INT8 = 9 };
enum { CUSTOM_OP = 32, DELEGATE_OP = 51, WHILE_OP = 119, ALLOW_DYNAMIC_TENSORS = 1, CONSTANT_DATA = 1 };

typedef struct Context Context;
typedef struct Delegate Delegate;

typedef struct {
  int size, at[];
} Ints;

typedef struct {
  int type;
  void *data;
  Ints *dims;
  float scale;
  int zero_point, allocation_type;
  size_t bytes;
  void *allocation;
  const char *name;
  void *rest[6];
} Tensor;

typedef struct {
  Ints *inputs, *outputs, *intermediates, *temporaries;
  void *user_data, *builtin_data, *custom_data;
  int custom_data_size;
  Delegate *delegate;
  bool has_side_effect;
} Node;

typedef struct {
  void *(*init)(Context *, const char *, size_t);
  void (*free)(Context *, void *);
  int (*prepare)(Context *, Node *);
  int (*invoke)(Context *, Node *);
  void *profiling_string;
  int code;
  const char *name;
  int version;
  void *newer_fields[8];
} Registration;

struct Context {
  size_t tensor_count;
  int (*get_plan)(Context *, Ints **);
  Tensor *tensors;
  void *subgraph;
  int (*resize_tensor)(Context *, Tensor *, Ints *);
  void (*report)(Context *, const char *, ...);
  void *add_tensors;
  int (*get_node)(Context *, int, Node **, Registration **);
  int (*replace_nodes)(Context *, Registration, const Ints *, Delegate *);
};

typedef struct {
  Delegate *delegate;
  Ints *nodes;
} Partition;

// The start of a delegate. The runtime reads no further.
typedef struct {
  void *data;
  int (*apply)(Context *, Delegate *);
  void *buffer_functions[3];
  int64_t flags;
  void *newer_fields[8];
} DelegateHeader;

static inline Ints *new_ints(int room) { return calloc(1 + room, sizeof(int)); }

static inline bool contains(const Ints *ints, int value) {
  for (int i = 0; i < ints->size; i++) {
    if (ints->at[i] == value) return true;
  }
  return false;
}
