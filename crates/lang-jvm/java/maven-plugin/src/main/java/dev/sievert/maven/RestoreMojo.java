package dev.sievert.maven;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.maven.model.Plugin;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * Strips the lines that Ekstazi left in Surefire's {@code excludesFile}. Sievert never writes to
 * that file.
 */
@Mojo(name = "restore", defaultPhase = LifecyclePhase.TEST, threadSafe = true)
public final class RestoreMojo extends SievertMojo {
  private static final String MARKER = "# Ekstazi excluded";

  @Override
  public void execute() throws MojoExecutionException {
    Path file = excludesFile(project.getPlugin("org.apache.maven.plugins:maven-surefire-plugin"));
    if (skipme || file == null || !Files.exists(file)) {
      return;
    }
    try {
      List<String> lines = Files.readAllLines(file);
      if (lines.contains(MARKER)) {
        Files.write(file, lines.subList(0, lines.indexOf(MARKER)));
      }
    } catch (IOException e) {
      throw new MojoExecutionException("cannot restore " + file, e);
    }
  }

  private Path excludesFile(Plugin surefire) {
    Xpp3Dom configuration = surefire == null ? null : (Xpp3Dom) surefire.getConfiguration();
    Xpp3Dom file = configuration == null ? null : configuration.getChild("excludesFile");
    return file == null ? null : project.getBasedir().toPath().resolve(file.getValue());
  }
}
