package dev.sievert.maven;

import org.apache.maven.plugins.annotations.Execute;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/**
 * Builds up to the {@code test} phase with {@code select} bound in. It needs no change to the POM.
 */
@Mojo(name = "sievert", defaultPhase = LifecyclePhase.TEST, threadSafe = true)
@Execute(phase = LifecyclePhase.TEST, lifecycle = "select")
public class TestMojo extends SievertMojo {
  @Override
  public void execute() {
    // The forked lifecycle has done the work.
  }
}
