package dev.tfliteoprunner.test;

import java.util.LinkedHashMap;
import java.util.Map;

/** Speaks the instrumentation status protocol, in the shape that farms know from JUnit runners. */
final class StatusReporter {
  /** Where statuses go: {@code Instrumentation.sendStatus} and {@code finish}. */
  interface Sink {
    void status(int code, Map<String, Object> values);

    void result(int code, Map<String, Object> values);
  }

  /** The test that fails when the run as a whole does, for farms that only count tests. */
  static final String WHOLE_RUN = "Runner.completes";

  private static final int START = 1;
  private static final int PASS = 0;
  private static final int FAILURE = -2;
  private static final int IGNORED = -3;
  private static final int RESULT_OK = -1;
  private static final int RESULT_CANCELED = 0;

  /** A status crosses Binder, whose buffer is 1 MB for the whole process. */
  private static final int MAX_TEXT_CHARS = 16_000;

  private final Sink sink;
  private int total;
  private int current;
  private int failures;

  StatusReporter(Sink sink) {
    this.sink = sink;
  }

  void announce(int tests) {
    total = tests;
  }

  void passed(String test) {
    report(test, PASS, null);
  }

  void ignored(String test) {
    report(test, IGNORED, null);
  }

  void failed(String test, String text) {
    failures++;
    report(test, FAILURE, plain(text));
  }

  /** Ends a run in which every case was reported. */
  void finish() {
    sink.result(RESULT_OK, summary());
  }

  /** Ends a run whose cases do not tell the whole story. */
  void abort(String reason) {
    failed(WHOLE_RUN, reason);
    Map<String, Object> values = summary();
    values.put("shortMsg", plain(reason));
    sink.result(RESULT_CANCELED, values);
  }

  /** Cases run in parallel and statuses may not interleave, so a start is sent with its end. */
  private void report(String test, int code, String stack) {
    current++;
    int dot = test.indexOf('.');
    Map<String, Object> values = new LinkedHashMap<>();
    values.put("id", "tflite-op-runner");
    values.put("class", plain(dot < 0 ? test : test.substring(0, dot)));
    values.put("test", plain(test.substring(dot + 1)));
    values.put("current", current);
    values.put("numtests", Math.max(total, current));
    values.put("stream", "");
    sink.status(START, values);
    if (stack == null) {
      values.put("stream", code == PASS ? "." : "");
    } else {
      values.put("stack", stack);
      values.put("stream", "\nError in " + plain(test) + ":\n  " + stack + "\n");
    }
    sink.status(code, values);
  }

  private Map<String, Object> summary() {
    Map<String, Object> values = new LinkedHashMap<>();
    values.put(
        "stream",
        failures == 0
            ? "\n\nOK (" + current + (current == 1 ? " test)\n" : " tests)\n")
            : "\n\nFAILURES!!!\nTests run: " + current + ",  Failures: " + failures + "\n");
    return values;
  }

  /**
   * {@code am instrument} prints values unescaped, and its readers give some lines a meaning. Marking
   * each line after the first keeps a runtime's words from being read as a status. Spaces alone
   * would not do, since the readers trim them.
   */
  private static String plain(String text) {
    String kept = text.length() > MAX_TEXT_CHARS ? text.substring(0, MAX_TEXT_CHARS) + "..." : text;
    return kept.trim().replaceAll("\r\n?|\n", "\n| ").replaceAll("[\\p{Cntrl}&&[^\n\t]]", "?");
  }
}
