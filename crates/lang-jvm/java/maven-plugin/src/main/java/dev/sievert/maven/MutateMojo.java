package dev.sievert.maven;

import dev.sievert.client.Binary;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.Parameter;

/** Runs {@code sievert mutate} in the folder in which Maven was started. */
@Mojo(name = "mutate", aggregator = true, threadSafe = true)
public final class MutateMojo extends AbstractMojo {
  @Parameter(defaultValue = "${session}", readonly = true, required = true)
  MavenSession session;

  /** Its arguments. As a property, they are separated by commas. */
  @Parameter(property = "sievert.arguments")
  List<String> arguments = new ArrayList<>();

  /** Where PIT's tools look for their report. */
  @Parameter(
      property = "sievert.report",
      defaultValue = "${project.build.directory}/pit-reports/mutations.xml")
  File report;

  @Override
  public void execute() throws MojoExecutionException, MojoFailureException {
    List<String> mutate = new ArrayList<>(arguments);
    mutate.add(0, "mutate");
    int status = sievert(mutate);
    if (status > 1) {
      throw new MojoExecutionException("`sievert mutate` has ended with status " + status);
    }
    report.getParentFile().mkdirs();
    if (sievert(Arrays.asList("report", "--format", "pit", "--output", report.getPath())) > 1) {
      throw new MojoExecutionException("cannot write " + report);
    }
    if (status == 1) {
      throw new MojoFailureException("too many mutants survive");
    }
  }

  private int sievert(List<String> words) throws MojoExecutionException {
    List<String> command = new ArrayList<>(words);
    command.add(0, Binary.program());
    File root = new File(session.getExecutionRootDirectory());
    try {
      return new ProcessBuilder(command).directory(root).inheritIO().start().waitFor();
    } catch (IOException missing) {
      throw new MojoExecutionException(
          "no `sievert` binary was found; put it on the PATH or set SIEVERT_BINARY", missing);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw new MojoExecutionException("interrupted", interrupted);
    }
  }
}
