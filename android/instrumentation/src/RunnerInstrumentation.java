package dev.tfliteoprunner.test;

import android.app.Instrumentation;
import android.content.Context;
import android.os.Bundle;
import dev.tfliteoprunner.Payload;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What {@code am instrument} starts. The only class here that touches Android, so that the others
 * can be tested on a JVM.
 */
public final class RunnerInstrumentation extends Instrumentation {
  private final Map<String, String> options = new HashMap<>();

  @Override
  public void onCreate(Bundle arguments) {
    super.onCreate(arguments);
    if (arguments != null) {
      for (String key : arguments.keySet()) {
        String value = arguments.getString(key);
        if (value != null) {
          options.put(key, value);
        }
      }
    }
    start();
  }

  @Override
  public void onStart() {
    StatusReporter reporter = new StatusReporter(new ActivityManagerSink());
    try {
      run(new EventTranslator(reporter));
    } catch (IOException | InterruptedException | RuntimeException e) {
      reporter.abort("The runner could not be run: " + e);
    }
  }

  private void run(EventTranslator translator) throws IOException, InterruptedException {
    Context app = getTargetContext();
    // An earlier run's file must not be pulled in place of this one's.
    File results = new File(outputFolder(app), "results.jsonl");
    if (results.exists() && !results.delete()) {
      throw new IOException("cannot replace " + results);
    }
    Options parsed = new Options(options);
    Payload payload = new Payload(app);
    List<File> archives = payload.unpackCases(parsed.archives(payload.carriedCases()));
    ProcessBuilder command = new ProcessBuilder(parsed.command(payload.runner(), archives, results));
    command.directory(app.getFilesDir());
    command.environment().put("TMPDIR", app.getCacheDir().getPath());
    RunnerProcess.run(command, translator);
  }

  /** The app writes to its media folder with no permission, and adb can read it on every API. */
  @SuppressWarnings("deprecation")
  private static File outputFolder(Context app) {
    File[] folders = app.getExternalMediaDirs();
    return folders.length > 0 && folders[0] != null ? folders[0] : app.getFilesDir();
  }

  private final class ActivityManagerSink implements StatusReporter.Sink {
    @Override
    public void status(int code, Map<String, Object> values) {
      sendStatus(code, bundle(values));
    }

    @Override
    public void result(int code, Map<String, Object> values) {
      finish(code, bundle(values));
    }

    private Bundle bundle(Map<String, Object> values) {
      Bundle bundle = new Bundle();
      for (Map.Entry<String, Object> entry : values.entrySet()) {
        if (entry.getValue() instanceof Integer) {
          bundle.putInt(entry.getKey(), (Integer) entry.getValue());
        } else {
          bundle.putString(entry.getKey(), entry.getValue().toString());
        }
      }
      return bundle;
    }
  }
}
