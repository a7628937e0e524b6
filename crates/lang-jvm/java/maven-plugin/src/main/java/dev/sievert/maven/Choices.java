package dev.sievert.maven;

import dev.sievert.client.Binary;
import dev.sievert.client.Launch;
import java.io.File;
import java.util.Properties;
import java.util.function.Consumer;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.project.MavenProject;

/**
 * The plugin's parameters for one project. They travel as properties, because the plugin and the
 * extension have a class loader each; a project without the plugin has the command line's.
 */
final class Choices {
  private static final String KEY = "dev.sievert.choices";

  private final MavenSession session;
  private final Properties values;

  Choices(MavenSession session, MavenProject project) {
    this.session = session;
    this.values =
        isMade(project) ? (Properties) project.getContextValue(KEY) : session.getUserProperties();
  }

  static void make(MavenProject project, Properties values) {
    project.setContextValue(KEY, values);
  }

  static boolean isMade(MavenProject project) {
    return project.getContextValue(KEY) != null;
  }

  boolean isOff() {
    return Boolean.parseBoolean(values.getProperty("ekstazi.skipme"));
  }

  Binary binary(Consumer<String> log) {
    String parent = values.getProperty("ekstazi.parentdir");
    File store = parent == null ? null : new File(parent, ".sievert").getAbsoluteFile();
    return new Binary(new File(session.getExecutionRootDirectory()), store, log);
  }

  Launch addTo(Launch launch) {
    return launch
        .flag("all", Boolean.parseBoolean(values.getProperty("ekstazi.forceall")))
        .add("ekstazi", values.getProperty("ekstazi.xargs"));
  }
}
