package dev.tfliteoprunner.test;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Runs the runner to its end, and hands its output to a translator. */
final class RunnerProcess {
  private static final int STDERR_CHARS = 4000;
  private static final int STDERR_WAIT_MS = 5000;

  private RunnerProcess() {}

  static void run(ProcessBuilder command, EventTranslator translator)
      throws IOException, InterruptedException {
    Process process = command.start();
    try (BufferedReader events = reader(process.getInputStream())) {
      process.getOutputStream().close();
      Tail stderr = new Tail(process.getErrorStream());
      stderr.start();
      for (String line; (line = events.readLine()) != null; ) {
        translator.line(line);
      }
      int exitStatus = process.waitFor();
      stderr.join(STDERR_WAIT_MS);
      translator.end(exitStatus, stderr.text.toString());
    } finally {
      process.destroy();
    }
  }

  private static BufferedReader reader(InputStream stream) {
    return new BufferedReader(new InputStreamReader(stream, StandardCharsets.UTF_8));
  }

  /** Keeps the end of a stream. Reading it also stops the runner from blocking on a full pipe. */
  private static final class Tail extends Thread {
    final StringBuffer text = new StringBuffer();
    private final InputStream stream;

    Tail(InputStream stream) {
      this.stream = stream;
      setDaemon(true);
    }

    @Override
    public void run() {
      try (BufferedReader lines = reader(stream)) {
        for (String line; (line = lines.readLine()) != null; ) {
          text.append(line).append('\n');
          text.delete(0, Math.max(0, text.length() - STDERR_CHARS));
        }
      } catch (IOException e) {
        text.append(e);
      }
    }
  }
}
