package dev.tfliteoprunner.test;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Turns the {@code -e KEY VALUE} pairs of {@code am instrument} into the runner's command line. */
final class Options {
  private static final String FLAG_PREFIX = "runner.";

  /** In the list of archives, this word stands for the cases that the runner draws itself. */
  private static final String GENERATED = "conformance";

  private final Map<String, String> options;

  Options(Map<String, String> options) {
    this.options = new TreeMap<>(options);
  }

  /** The archives to run, given those that the app carries. */
  List<String> archives(List<String> carried) {
    List<String> archives = list("cases");
    if (archives.isEmpty()) {
      return carried;
    }
    archives.remove(GENERATED);
    return archives;
  }

  List<String> command(File runner, List<File> archives, File results) {
    List<String> command = new ArrayList<>();
    command.add(runner.getPath());
    if (list("cases").contains(GENERATED)) {
      command.add(GENERATED);
    }
    command.add("--format=jsonl");
    command.add("--results=" + results.getPath());
    command.add("--gtest_filter=" + filter());
    // One without the other goes through, for the runner to refuse.
    if (options.containsKey("numShards")) {
      command.add("--total_shards=" + options.get("numShards"));
    }
    if (options.containsKey("shardIndex")) {
      command.add("--shard_index=" + options.get("shardIndex"));
    }
    for (Map.Entry<String, String> option : options.entrySet()) {
      if (option.getKey().startsWith(FLAG_PREFIX)) {
        command.add("--" + option.getKey().substring(FLAG_PREFIX.length()) + "=" + option.getValue());
      }
    }
    for (File archive : archives) {
      command.add(archive.getPath());
    }
    return command;
  }

  private String filter() {
    String included = patterns("class");
    String excluded = patterns("notClass");
    String filter = options.get("gtest_filter");
    if (filter == null) {
      filter = included.isEmpty() ? "*" : included;
    } else if (!included.isEmpty()) {
      throw new IllegalArgumentException("give either gtest_filter or class, not both");
    }
    return excluded.isEmpty() ? filter : filter + (filter.contains("-") ? ":" : "-") + excluded;
  }

  /** {@code CLASS#TEST,CLASS}, as GoogleTest's {@code CLASS.TEST:CLASS.*}. */
  private String patterns(String key) {
    StringBuilder patterns = new StringBuilder();
    for (String target : list(key)) {
      patterns.append(patterns.length() == 0 ? "" : ":");
      patterns.append(target.contains("#") ? target.replace('#', '.') : target + ".*");
    }
    return patterns.toString();
  }

  private List<String> list(String key) {
    List<String> items = new ArrayList<>();
    if (options.containsKey(key)) {
      for (String item : options.get(key).split(",")) {
        if (!item.trim().isEmpty()) {
          items.add(item.trim());
        }
      }
    }
    return items;
  }
}
