package dev.sievert.maven;

import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/** Has the Surefire and Failsafe executions that follow run only the affected tests. */
@Mojo(name = "select", defaultPhase = LifecyclePhase.PROCESS_TEST_CLASSES, threadSafe = true)
public final class SelectMojo extends SievertMojo {
  @Override
  public void execute() {
    if (!choose().isOff() && !skipTests) {
      Selector.install(session, false);
    }
  }
}
