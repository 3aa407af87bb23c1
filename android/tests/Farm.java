package dev.tfliteoprunner.test;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.android.ddmlib.testrunner.InstrumentationResultParser;
import com.android.ddmlib.testrunner.TestResult;
import com.android.ddmlib.testrunner.TestRunResult;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a farm sees of one run. Statuses are printed as {@code am instrument -r} prints them, and
 * read back by ddmlib's parser, which Tradefed and Android's Gradle plugin use.
 */
final class Farm implements StatusReporter.Sink {
  static final File RUNNER = new File(System.getProperty("runner"));

  final TestRunResult run = new TestRunResult();
  final StringBuilder log = new StringBuilder();
  /** The lines of the results file. */
  List<String> events;

  /** Runs the real runner, with the keys and values of {@code -e}. */
  static Farm run(File cases, String... pairs) throws Exception {
    return runUnder(List.of(), cases, pairs);
  }

  static Farm runUnder(List<String> wrapper, File cases, String... pairs) throws Exception {
    Map<String, String> options = new HashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      options.put(pairs[i], pairs[i + 1]);
    }
    File results = new File(Files.createTempDirectory("farm").toFile(), "results.jsonl");
    List<String> command = new ArrayList<>(wrapper);
    Options parsed = new Options(options);
    List<File> archives = parsed.archives(List.of(cases.getPath())).stream().map(File::new).toList();
    command.addAll(parsed.command(RUNNER, archives, results));
    Farm farm = new Farm();
    RunnerProcess.run(new ProcessBuilder(command), new EventTranslator(new StatusReporter(farm)));
    farm.events = results.exists() ? Files.readAllLines(results.toPath()) : List.of();
    return farm;
  }

  static Farm replay(List<String> events, int exitStatus) {
    Farm farm = new Farm();
    EventTranslator translator = new EventTranslator(new StatusReporter(farm));
    events.forEach(translator::line);
    translator.end(exitStatus, "");
    return farm;
  }

  /** Results by {@code CLASS#TEST}. */
  Map<String, TestResult> tests() {
    Map<String, TestResult> tests = new TreeMap<>();
    run.getTestResults().forEach((id, result) -> tests.put(id.toString(), result));
    return tests;
  }

  /** The line that scripts look for, since {@code am instrument} has no exit status. */
  boolean saysOk() {
    return log.toString().lines().anyMatch(line -> line.matches("OK \\([0-9]+ tests?\\).*"));
  }

  @Override
  public void status(int code, Map<String, Object> values) {
    print("INSTRUMENTATION_STATUS", values, "INSTRUMENTATION_STATUS_CODE", code);
  }

  @Override
  public void result(int code, Map<String, Object> values) {
    print("INSTRUMENTATION_RESULT", values, "INSTRUMENTATION_CODE", code);
    InstrumentationResultParser parser = new InstrumentationResultParser("ops", run);
    // This version of ddmlib expects the line ends of a terminal.
    byte[] bytes = log.toString().replace("\n", "\r\n").getBytes(UTF_8);
    parser.addOutput(bytes, 0, bytes.length);
    parser.flush();
  }

  private void print(String prefix, Map<String, Object> values, String codePrefix, int code) {
    values.forEach((key, value) -> log.append(prefix + ": " + key + "=" + value + "\n"));
    log.append(codePrefix + ": " + code + "\n");
  }
}
