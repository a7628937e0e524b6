package dev.sievert.client;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The folder through which {@code sievert mutate} and its hook in a build tool speak. If it holds
 * the file {@code left-out}, the tests are to judge a mutant. Otherwise the build is to be
 * described.
 */
public final class MutationOrders {
  private static final AtomicInteger WRITTEN = new AtomicInteger();

  private final File folder;

  public MutationOrders(File folder) {
    this.folder = folder;
  }

  public boolean areToDescribe() {
    return !new File(folder, "left-out").exists();
  }

  /** The test classes that must not run. */
  public List<String> leftOut() throws IOException {
    return Files.readAllLines(new File(folder, "left-out").toPath());
  }

  /** Whether an argument of javac makes it refuse code that is valid. */
  public static boolean isStrict(String argument) {
    String text = String.valueOf(argument).trim();
    return text.equals("-Werror")
        || text.startsWith("-Xplugin:ErrorProne")
        || text.startsWith("-Xep");
  }

  /** Tells Sievert something through the build's output. */
  public static void say(String key, Object value) {
    System.out.println("\n[sievert] " + key + " " + value);
  }

  public File newFolder() throws IOException {
    return Files.createTempDirectory(folder.toPath(), "fork").toFile();
  }

  /** Saves a description. The names of the files sort as they were written. */
  public void write(String kind, Launch description) {
    long now = System.currentTimeMillis();
    String name = String.format(Locale.ROOT, "%015d-%06d.%s", now, WRITTEN.incrementAndGet(), kind);
    try {
      byte[] bytes = description.toString().getBytes(StandardCharsets.UTF_8);
      Files.write(new File(folder, name).toPath(), bytes);
    } catch (IOException fault) {
      throw new UncheckedIOException(fault);
    }
  }
}
