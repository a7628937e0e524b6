package dev.sievert.maven;

import dev.sievert.client.Binary;
import java.io.IOException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/** Deletes this module's records, so that all its tests run next time. */
@Mojo(name = "clean", defaultPhase = LifecyclePhase.CLEAN, threadSafe = true)
public final class CleanMojo extends SievertMojo {
  @Override
  public void execute() {
    try {
      choose().binary(getLog()::info).call("", "clean", project.getBasedir().getPath());
    } catch (IOException e) {
      Binary.warn("no record was deleted: " + e.getMessage());
    } finally {
      Choices.make(project, null);
    }
  }
}
