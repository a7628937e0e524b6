package dev.sievert.maven;

import java.io.File;
import java.util.Properties;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.project.MavenProject;

/** The parameters that all goals share. */
public abstract class SievertMojo extends AbstractMojo {
  @Parameter(defaultValue = "${session}", readonly = true, required = true)
  MavenSession session;

  @Parameter(defaultValue = "${project}", readonly = true, required = true)
  MavenProject project;

  /** Turns selection off: every test runs, and nothing is recorded. */
  @Parameter(property = "ekstazi.skipme", defaultValue = "false")
  boolean skipme;

  /** As for Surefire. */
  @Parameter(property = "skipTests", defaultValue = "false")
  boolean skipTests;

  /** The folder that holds {@code .sievert}; by default, the one in which Maven was started. */
  @Parameter(property = "ekstazi.parentdir")
  File parentdir;

  /** Runs every test, and records it. */
  @Parameter(property = "ekstazi.forceall", defaultValue = "false")
  boolean forceall;

  /** Has no effect: a class that failed always runs. */
  @Parameter(property = "ekstazi.forcefailing", defaultValue = "false")
  boolean forcefailing;

  /** Keys of {@code .ekstazirc}, as {@code key=value,key=value}. */
  @Parameter(property = "ekstazi.xargs")
  String xargs;

  Choices choose() {
    Properties values = new Properties();
    values.setProperty("ekstazi.skipme", Boolean.toString(skipme));
    values.setProperty("ekstazi.forceall", Boolean.toString(forceall));
    if (parentdir != null) {
      values.setProperty("ekstazi.parentdir", parentdir.getPath());
    }
    if (xargs != null) {
      values.setProperty("ekstazi.xargs", xargs);
    }
    Choices.make(project, values);
    return new Choices(session, project);
  }
}
