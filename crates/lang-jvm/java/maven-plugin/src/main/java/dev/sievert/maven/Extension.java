package dev.sievert.maven;

import java.io.File;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;

/** The way in for {@code sievert test -- mvn} and {@code sievert mutate}. The POM is left alone. */
public final class Extension extends AbstractMavenLifecycleParticipant {
  @Override
  public void afterProjectsRead(MavenSession session) {
    String folder = System.getenv("SIEVERT_MUTATION");
    if (folder == null) {
      Selector.install(session, true);
    } else {
      MutationHook.install(session, new File(folder));
    }
  }
}
