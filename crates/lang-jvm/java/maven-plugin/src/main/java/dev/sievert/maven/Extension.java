package dev.sievert.maven;

import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;

/** The way in for {@code sievert test -- mvn}, which leaves the POM alone. */
public final class Extension extends AbstractMavenLifecycleParticipant {
  @Override
  public void afterProjectsRead(MavenSession session) {
    Selector.install(session, true);
  }
}
