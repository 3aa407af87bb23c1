/* Runs TFLite op tests inside this process, on the TFLite C API that the program links. */
#ifndef TFLITE_OP_RUNNER_H
#define TFLITE_OP_RUNNER_H

#ifdef __cplusplus
extern "C" {
#endif

/* What tflite_op_runner_run returns: the runner's exit statuses. */
enum {
  TFLITE_OP_RUNNER_GREEN = 0,       /* No verdict fails the run. */
  TFLITE_OP_RUNNER_RED = 1,         /* A verdict does. */
  TFLITE_OP_RUNNER_NOT_STARTED = 2, /* Bad arguments, or no cases. A "note" event says why. */
  TFLITE_OP_RUNNER_INCOMPLETE = 3   /* Some cases have no result. */
};

/* Takes one event: a line of a results file, in UTF-8 and without its line break. `json` is valid
 * until the function returns. It must return: no exception or longjmp may leave it. */
typedef void (*TfliteOpRunnerOnEvent)(void *context, const char *json);

/* Runs cases one at a time, and calls `on_event` with `context` on the calling thread.
 *
 * `arguments` holds `count` UTF-8 strings, with no program name: paths of cases, and the runner's flags
 * for selection, comparison and expectations. "--help" lists the flags, in a "note" event.
 *
 * There is no isolation and no deadline, so a kernel that crashes or hangs takes the process with it;
 * the last "case_start" event names the case. The function may be called any number of times. With a
 * null `on_event` it runs nothing, and returns TFLITE_OP_RUNNER_NOT_STARTED. */
int tflite_op_runner_run(int count, const char *const *arguments, TfliteOpRunnerOnEvent on_event,
                         void *context);

#ifdef __cplusplus
}
#endif

#endif
