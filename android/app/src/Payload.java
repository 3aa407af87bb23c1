package dev.tfliteoprunner;

import android.content.Context;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The runner and the cases that this app carries, as files. */
public final class Payload {
  private final Context app;

  public Payload(Context app) {
    this.app = app;
  }

  /** The runtime is in the same folder, where the runner looks for it. */
  public File runner() {
    return new File(app.getApplicationInfo().nativeLibraryDir, "librunner.so");
  }

  public List<String> carriedCases() throws IOException {
    return Arrays.asList(app.getAssets().list("cases"));
  }

  /** Copies the named archives out of the APK. */
  public List<File> unpackCases(List<String> names) throws IOException {
    List<String> carried = carriedCases();
    List<File> archives = new ArrayList<>();
    for (String name : names) {
      if (!carried.contains(name)) {
        throw new IOException("the app has no archive named " + name + "; it has " + carried);
      }
      archives.add(unpack(name));
    }
    return archives;
  }

  private File unpack(String name) throws IOException {
    File archive = new File(app.getFilesDir(), name);
    try (InputStream in = app.getAssets().open("cases/" + name);
        OutputStream out = new FileOutputStream(archive)) {
      byte[] buffer = new byte[1 << 16];
      for (int length; (length = in.read(buffer)) != -1; ) {
        out.write(buffer, 0, length);
      }
    }
    return archive;
  }
}
