package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Has the processes that a test starts traced. Each is started through a link to the binary, which
 * then becomes the program; see src/jvm/children.rs.
 */
final class Children {
  private static final AtomicInteger count = new AtomicInteger();

  /** Null outside a step. */
  static volatile File binary;

  private Children() {}

  /** {@code command} is the JDK's own copy, so no test sees it change. */
  static void start(String[] command, String folder) {
    String name = command.length == 0 ? "" : command[0];
    String link = binary != null && Caller.find() == Caller.TEST ? link(name, folder) : null;
    if (link == null) {
      Inputs.note("untraced", "starts the process " + name);
    } else {
      Trace.write("process", link, name);
      command[0] = link;
    }
  }

  /** Null if the process must be started as it is, so that it fails as it would have. */
  private static String link(String name, String folder) {
    try {
      String program = find(name, folder);
      // JDKs differ in how they encode other names.
      if (program == null || !StandardCharsets.US_ASCII.newEncoder().canEncode(program)) {
        return null;
      }
      String stem = Trace.file().getAbsolutePath() + "-" + count.incrementAndGet();
      byte[] command = (program + '\0' + name).getBytes(StandardCharsets.US_ASCII);
      Files.write(new File(stem + ".command").toPath(), command);
      File link = new File(stem + ".sievert-child");
      Files.createSymbolicLink(link.toPath(), binary.toPath());
      return link.canExecute() ? link.getPath() : null;
    } catch (IOException | RuntimeException refused) {
      return null;
    }
  }

  /** As the JDK does, it searches the JVM's own PATH from the child's folder. */
  private static String find(String name, String folder) {
    if (name.contains("/")) {
      return isProgram(name, folder) ? name : null;
    }
    String path = System.getenv("PATH");
    for (String entry : path == null ? new String[0] : path.split(":", -1)) {
      String candidate = (entry.isEmpty() ? "." : entry) + "/" + name;
      if (isProgram(candidate, folder)) {
        return candidate;
      }
    }
    return null;
  }

  private static boolean isProgram(String path, String folder) {
    File file = path.startsWith("/") ? new File(path) : new File(folder, path);
    FileAccess.handle(Event.LOOK, file, null);
    return file.isFile() && file.canExecute();
  }
}
