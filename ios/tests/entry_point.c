/* Calls the entry point as an app would.
 *
 *   entry_point check GREEN.zip RED.zip   checks the header's promises, all in one process
 *   entry_point run ARGUMENT...           prints the events, and exits with the status
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tflite_op_runner.h"

typedef struct {
  int starts, cases, passes, failures, malformed;
  char last[4096];
} Seen;

static void count(void *context, const char *json) {
  Seen *seen = context;
  int is_case = strstr(json, "{\"event\":\"case\",") == json;
  seen->starts += strstr(json, "{\"event\":\"case_start\",") == json;
  seen->cases += is_case;
  seen->passes += is_case && strstr(json, "\"outcome\":\"pass\"");
  seen->failures += is_case && strstr(json, "\"fails_run\":true");
  seen->malformed += json[0] != '{' || json[strlen(json) - 1] != '}' || strchr(json, '\n');
  snprintf(seen->last, sizeof seen->last, "%s", json);
}

static void print(void *context, const char *json) {
  fprintf(context, "%s\n", json);
  fflush(context);
}

#define CHECK(condition)                                             \
  do {                                                               \
    if (!(condition)) {                                              \
      fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition); \
      exit(1);                                                       \
    }                                                                \
  } while (0)

/* Runs, and checks the status and some words of the last event. */
static Seen expect(int status, const char *words, int length, const char *const *arguments) {
  Seen seen = {0};
  int got = tflite_op_runner_run(length, arguments, count, &seen);
  if (got != status || !strstr(seen.last, words)) {
    fprintf(stderr, "expected %d and %s, got %d and %s\n", status, words, got, seen.last);
    exit(1);
  }
  CHECK(seen.malformed == 0 && seen.starts == seen.cases);
  return seen;
}

#define LIST(...) \
  (int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)), (const char *[]){__VA_ARGS__}

static void check(const char *green, const char *red) {
  const char *end = "\"event\":\"run_end\"";
  Seen first = expect(TFLITE_OP_RUNNER_GREEN, end, LIST(green));
  CHECK(first.cases > 0 && first.passes == first.cases && first.failures == 0);
  Seen failed = expect(TFLITE_OP_RUNNER_RED, end, LIST(red));
  CHECK(failed.failures == 1 && failed.passes == failed.cases - 1);
  Seen one = expect(TFLITE_OP_RUNNER_GREEN, end, LIST(green, "--total-shards=999", "--shard_index=0"));
  CHECK(one.cases == 1);
  expect(TFLITE_OP_RUNNER_GREEN, "\"full\":", LIST(green, "--kernels=xnnpack", "--num_threads=2"));

  const int refused = TFLITE_OP_RUNNER_NOT_STARTED;
  expect(refused, "no cases were given", 0, NULL);
  expect(refused, "the count of arguments is -1", -1, &green);
  expect(refused, "the array of arguments is null", 1, NULL);
  expect(refused, "argument 1 is null", LIST(green, NULL));
  expect(refused, "argument 0 is not UTF-8", LIST("\xff.zip"));
  expect(refused, "no-such.zip", LIST("no-such.zip"));
  expect(refused, "--timeout", LIST(green, "--timeout=1"));
  expect(refused, "Usage", LIST("--help"));
  CHECK(tflite_op_runner_run(1, &green, NULL, NULL) == refused);

  Seen again = expect(TFLITE_OP_RUNNER_GREEN, end, LIST(green));
  CHECK(again.passes == first.passes);
  printf("green: %d cases; red: %d cases, %d failed\n", first.cases, failed.cases, failed.failures);
}

int main(int argc, const char *const *argv) {
  if (argc >= 2 && strcmp(argv[1], "run") == 0) {
    return tflite_op_runner_run(argc - 2, argv + 2, print, stdout);
  }
  CHECK(argc == 4 && strcmp(argv[1], "check") == 0);
  check(argv[2], argv[3]);
  return 0;
}
