package dev.tfliteoprunner.test;

import java.util.LinkedHashSet;
import java.util.Set;
import org.json.JSONException;
import org.json.JSONObject;

/** Reads the runner's events, reports each case, and decides whether the run was whole. */
final class EventTranslator {
  private static final int FORMAT = 1;

  private final StatusReporter reporter;
  private final Set<String> inFlight = new LinkedHashSet<>();
  private int format = FORMAT;
  private boolean started;
  private boolean ended;
  private int announced;
  private int finished;
  private boolean anyFailed;

  EventTranslator(StatusReporter reporter) {
    this.reporter = reporter;
  }

  void line(String line) {
    try {
      event(new JSONObject(line));
    } catch (JSONException e) {
      // A runtime's own output, or a line cut short. If it was a case, the count shows it.
    }
  }

  private void event(JSONObject event) throws JSONException {
    switch (event.getString("event")) {
      case "run_start":
        format = event.getInt("format");
        announced = event.getInt("cases");
        started = true;
        reporter.announce(announced);
        break;
      case "case_start":
        inFlight.add(caseId(event));
        break;
      case "case":
        report(event);
        inFlight.remove(caseId(event));
        break;
      case "run_end":
        ended = true;
        break;
      default:
        break;
    }
  }

  private void report(JSONObject event) throws JSONException {
    String test = event.getString("test");
    String verdict = event.getString("verdict");
    switch (verdict) {
      case "ok":
      case "known_bug":
      case "flaky":
        reporter.passed(test);
        break;
      case "skipped":
        reporter.ignored(test);
        break;
      default:
        anyFailed = true;
        String heading = verdict.equals("failed") ? event.optString("outcome") : verdict;
        reporter.failed(
            test, heading + field(event, "message", ": ") + field(event, "rerun", "\nrerun: "));
        break;
    }
    finished++;
  }

  /** Call once, when the runner has exited. */
  void end(int exitStatus, String stderr) {
    String problem = problem(exitStatus);
    if (problem == null) {
      reporter.finish();
      return;
    }
    StringBuilder text = new StringBuilder(problem + " (exit status " + exitStatus + ")");
    for (String name : inFlight) {
      text.append("\nstill running: ").append(name);
    }
    reporter.abort(text + "\n" + stderr);
  }

  private String problem(int exitStatus) {
    if (!started) {
      return "The runner did not start its run";
    }
    if (format != FORMAT) {
      return "The runner writes format " + format + "; build both APKs from the same sources";
    }
    if (!ended || finished < announced) {
      return "The runner stopped short, after " + finished + " of " + announced + " cases";
    }
    if (exitStatus != (anyFailed ? 1 : 0)) {
      // Such as a run in which every case was skipped, or a mismatch that passed on a retry.
      return "The run failed as a whole; see the results file";
    }
    return null;
  }

  private static String caseId(JSONObject event) {
    return event.optString("suite") + "/" + event.optString("name");
  }

  private static String field(JSONObject event, String key, String prefix) {
    return event.isNull(key) ? "" : prefix + event.optString(key);
  }
}
