package dev.tfliteoprunner.test;

import static com.android.ddmlib.testrunner.TestResult.TestStatus.FAILURE;
import static com.android.ddmlib.testrunner.TestResult.TestStatus.IGNORED;
import static com.android.ddmlib.testrunner.TestResult.TestStatus.PASSED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.json.JSONObject;
import org.junit.BeforeClass;
import org.junit.Test;

/** The instrumentation on a zip whose cases all pass. */
public class TestdataTest {
  private static final File ZIP = new File(System.getProperty("testdata"), "add.zip");

  private static Farm whole;
  private static List<String> names;

  @BeforeClass
  public static void runEverything() throws Exception {
    whole = Farm.run(ZIP);
    names = new ArrayList<>(whole.tests().keySet());
  }

  static void assertAborted(Farm farm, String reason) {
    assertTrue(farm.log.toString(), farm.run.isRunFailure());
    assertTrue(farm.run.getRunFailureMessage(), farm.run.getRunFailureMessage().contains(reason));
    assertEquals(FAILURE, farm.tests().get("Runner#completes").getStatus());
    assertFalse(farm.saysOk());
  }

  /** The whole run's events, with fields of its first case replaced. */
  private static List<String> withFirstCase(String... pairs) throws Exception {
    List<String> events = new ArrayList<>(whole.events);
    int index = firstCase();
    JSONObject event = new JSONObject(events.get(index));
    for (int i = 0; i < pairs.length; i += 2) {
      event.put(pairs[i], pairs[i + 1]);
    }
    events.set(index, event.toString());
    return events;
  }

  private static int firstCase() throws Exception {
    int index = 0;
    while (!new JSONObject(whole.events.get(index)).getString("event").equals("case")) {
      index++;
    }
    return index;
  }

  @Test
  public void aGreenRunReportsEveryCase() throws Exception {
    assertFalse(whole.log.toString(), whole.run.isRunFailure());
    assertTrue(whole.saysOk());
    assertEquals(new JSONObject(whole.events.get(0)).getInt("cases"), names.size());
    assertEquals(names.size(), whole.run.getNumTestsInState(PASSED));
    assertTrue(names.get(0), names.get(0).startsWith("tests/OpsTest#RunZipTests/_add"));
  }

  @Test
  public void generatedCasesNeedNoArchive() throws Exception {
    Farm drawn = Farm.run(ZIP, "cases", "conformance", "runner.ops", "NEG", "runner.cases", "3");
    assertTrue(drawn.log.toString(), drawn.saysOk());
    assertEquals(3, drawn.run.getNumTestsInState(PASSED));
  }

  @Test
  public void shardsShareTheCasesExactly() throws Exception {
    List<String> seen = new ArrayList<>();
    for (String index : List.of("0", "1", "2")) {
      Farm shard = Farm.run(ZIP, "numShards", "3", "shardIndex", index);
      assertTrue(shard.log.toString(), shard.saysOk());
      seen.addAll(shard.tests().keySet());
    }
    seen.sort(null);
    assertEquals(names, seen);
  }

  @Test
  public void anEmptyShardPasses() throws Exception {
    Farm shard = Farm.run(ZIP, "class", names.get(0), "numShards", "2", "shardIndex", "1");
    assertTrue(shard.log.toString(), shard.saysOk());
    assertEquals(0, shard.run.getNumTests());
  }

  @Test
  public void reportedNamesSelectTheirCases() throws Exception {
    String two = names.get(0) + "," + names.get(1);
    assertEquals(Set.copyOf(names.subList(0, 2)), Farm.run(ZIP, "class", two).tests().keySet());
    assertEquals(
        Set.copyOf(names.subList(2, names.size())),
        Farm.run(ZIP, "class", "tests/OpsTest", "notClass", two).tests().keySet());
  }

  @Test
  public void aGtestFilterJoinsWithNotClassOnly() throws Exception {
    String filter = "*-" + names.get(0).replace('#', '.');
    assertEquals(
        Set.copyOf(names.subList(2, names.size())),
        Farm.run(ZIP, "gtest_filter", filter, "notClass", names.get(1)).tests().keySet());
    assertThrows(
        IllegalArgumentException.class, () -> Farm.run(ZIP, "gtest_filter", "*", "class", "a"));
  }

  @Test
  public void aFilterThatMatchesNothingFails() throws Exception {
    assertAborted(Farm.run(ZIP, "class", "com.example.Absent"), "exit status 2");
  }

  @Test
  public void aRunnerThatCannotStartIsQuoted() throws Exception {
    assertAborted(Farm.run(ZIP, "runner.runtime", "/absent/libnone.so"), "libnone.so");
  }

  @Test
  public void aLostCaseFailsARunThatEnded() throws Exception {
    List<String> events = new ArrayList<>(whole.events);
    events.remove(firstCase());
    assertAborted(Farm.replay(events, 0), "stopped short");
  }

  @Test
  public void aMissingEndFailsWhateverTheExitStatus() {
    assertAborted(Farm.replay(whole.events.subList(0, whole.events.size() - 1), 0), "stopped short");
  }

  @Test
  public void aFailingExitStatusFailsGreenCases() {
    assertAborted(Farm.replay(whole.events, 1), "failed as a whole");
  }

  @Test
  public void unknownLinesAreIgnored() {
    List<String> events = new ArrayList<>(whole.events);
    events.addAll(1, List.of("INFO: a runtime's notice", "", "{\"event\":\"new\"}", "{}"));
    assertTrue(Farm.replay(events, 0).saysOk());
  }

  @Test
  public void verdictsDecideAndUnknownOnesFail() throws Exception {
    for (String verdict : List.of("known_bug", "flaky")) {
      assertTrue(Farm.replay(withFirstCase("outcome", "error", "verdict", verdict), 0).saysOk());
    }
    assertEquals(1, Farm.replay(withFirstCase("verdict", "skipped"), 0).run.getNumTestsInState(IGNORED));
    for (String verdict : List.of("unexpected_pass", "new")) {
      assertEquals(1, Farm.replay(withFirstCase("verdict", verdict), 1).run.getNumTestsInState(FAILURE));
    }
  }

  @Test
  public void aMessageIsNeverReadAsAStatus() throws Exception {
    String message = "x\nINSTRUMENTATION_STATUS_CODE: 0\nOK (1 test)\n" + "y".repeat(1 << 20);
    Farm farm = Farm.replay(withFirstCase("verdict", "failed", "message", message), 1);
    assertEquals(1, farm.run.getNumTestsInState(FAILURE));
    assertEquals(names.size(), farm.run.getNumTests());
    assertFalse(farm.saysOk());
    assertTrue(farm.log.length() < 1 << 19);
  }
}
