package dev.sievert.maven;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/**
 * An agent for a JVM that Surefire forks. It keeps all that Surefire has told that JVM, and ends it
 * before any test runs.
 */
public final class ForkWitness {
  private ForkWitness() {}

  /** The {@code folder} has the file {@code source}, with the path of Surefire's own files. */
  public static void premain(String folder) throws IOException {
    Path into = Paths.get(folder);
    File source = new File(Files.readAllLines(into.resolve("source")).get(0));
    for (File file : source.listFiles(File::isFile)) {
      Files.copy(file.toPath(), into.resolve(file.getName()));
    }
    Files.copy(Paths.get("/proc/self/environ"), into.resolve("environ"));
    Files.copy(Paths.get("/proc/self/cmdline"), into.resolve("cmdline"));
    Runtime.getRuntime().halt(0);
  }
}
