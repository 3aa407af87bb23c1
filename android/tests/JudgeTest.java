package dev.tfliteoprunner.test;

import static com.android.ddmlib.testrunner.TestResult.TestStatus.FAILURE;
import static com.android.ddmlib.testrunner.TestResult.TestStatus.PASSED;
import static dev.tfliteoprunner.test.TestdataTest.assertAborted;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.util.List;
import org.junit.BeforeClass;
import org.junit.Test;

/** The instrumentation on judge.zip, where the first word of a case's name is its outcome. */
public class JudgeTest {
  private static final File ZIP = new File(System.getProperty("judge"));

  private static Farm whole;

  @BeforeClass
  public static void runEverything() throws Exception {
    whole = Farm.run(ZIP, "runner.timeout", "5");
  }

  @Test
  public void eachCaseGetsItsStatus() {
    assertFalse(whole.log.toString(), whole.run.isRunFailure());
    assertFalse(whole.saysOk());
    assertEquals(28, whole.run.getNumTests());
    whole
        .tests()
        .forEach(
            (name, result) -> {
              String outcome = name.split("_")[1];
              assertEquals(name, outcome.equals("pass") ? PASSED : FAILURE, result.getStatus());
              if (result.getStatus() == FAILURE) {
                String stack = result.getStackTrace();
                assertTrue(stack, stack.startsWith(outcome + ": ") && stack.contains("rerun: "));
              }
            });
  }

  @Test
  public void outputCutAnywhereFailsTheRun() {
    String output = String.join("\n", whole.events);
    for (int length = 0; length < output.length(); length += 37) {
      assertAborted(Farm.replay(output.substring(0, length).lines().toList(), 0), "The runner");
    }
  }

  @Test(timeout = 120_000)
  public void aKilledRunnerNamesTheCaseThatWasRunning() throws Exception {
    // With --foreground only the runner is killed, as the low-memory killer would do it.
    List<String> killer = List.of("timeout", "--foreground", "--signal=KILL", "5");
    Farm farm = Farm.runUnder(killer, ZIP, "runner.timeout", "600");
    assertAborted(farm, "still running: judge/timeout_endless_loop");
  }
}
