package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.net.JarURLConnection;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.zip.ZipFile;

/** Writes down the files that are read, looked for, listed and written. */
final class FileAccess {
  /** The kernel refuses a longer path, whatever is on disk. */
  private static final int LONGEST_PATH = 4096;

  private FileAccess() {}

  @DontInline
  static void handle(Event event, Object first, Object second) {
    if (event == Event.READ_ARCHIVE) {
      observe("read", new File(((ZipFile) first).getName()));
      return;
    }
    if (event == Event.READ_ARCHIVE_ENTRY) {
      readEntry((JarURLConnection) first);
      return;
    }
    File file = toFile(first);
    if (file == null || file.getPath().length() > LONGEST_PATH) {
      return;
    }
    switch (event) {
      case READ:
        observe("read", file);
        break;
      case STAT:
        observe("stat", file);
        break;
      case LIST:
        observe("list", file);
        break;
      case WRITE:
        change(file, true);
        break;
      case MAKE:
        change(file, false);
        break;
      case MADE:
        Trace.write("create", file.getAbsolutePath());
        break;
      case OPEN_FOR_OUTPUT:
        change(file, !(Boolean) second);
        break;
      case OPEN_WITH_MODE:
        open(file, true, String.valueOf(second).contains("w"), false);
        break;
      case OPEN_WITH_OPTIONS:
        openWith(file, (Set<?>) second);
        break;
      default:
        observe("read", file);
        if (event == Event.MOVE) {
          change(file, true);
        }
        if (toFile(second) != null) {
          change(toFile(second), true);
        }
    }
  }

  private static void openWith(File file, Set<?> options) {
    if (options != null) {
      boolean writes =
          options.contains(StandardOpenOption.WRITE) || options.contains(StandardOpenOption.APPEND);
      boolean reads = !writes || options.contains(StandardOpenOption.READ);
      open(file, reads, writes, options.contains(StandardOpenOption.TRUNCATE_EXISTING));
    }
  }

  private static void open(File file, boolean reads, boolean writes, boolean truncates) {
    if (writes) {
      change(file, truncates);
    }
    if (reads) {
      observe("read", file);
    }
  }

  /** The JDK keeps such jars open, so a later reader opens no file. */
  private static void readEntry(JarURLConnection connection) {
    if (connection.getEntryName() != null) {
      Inputs.note("resource", connection.getEntryName());
    }
    File jar = Transformer.toFile(connection.getJarFileURL());
    if (jar != null) {
      observe("read", jar);
    }
  }

  @DontInline
  private static void observe(String event, File file) {
    String path = file.getAbsolutePath();
    if (Trace.has(event, path)) {
      return;
    }
    Caller caller = Caller.find();
    if (caller == Caller.TOOL) {
      return;
    }
    if (!file.exists()) {
      Trace.touch("miss", path, caller);
      return;
    }
    Trace.touch(event, path, caller);
    if (caller != Caller.LOADER) {
      // A link may be the test's own while its target is not.
      try {
        String target = file.getCanonicalPath();
        if (!target.equals(path)) {
          Trace.touch(event, target, caller);
        }
      } catch (IOException unresolvable) {
        // Then the test cannot open it either.
      }
    }
  }

  /** Notes a file whose content, from now on, owes nothing to what it held before the run. */
  private static void change(File file, boolean discardsContent) {
    if (!file.exists()) {
      Trace.write("create", file.getAbsolutePath());
      File parent = file.getAbsoluteFile().getParentFile();
      if (parent != null) {
        observe("stat", parent);
      }
    } else if (discardsContent) {
      Trace.write("write", file.getAbsolutePath());
    } else if (file.isDirectory()) {
      observe("stat", file);
    }
  }

  private static File toFile(Object subject) {
    if (subject instanceof File) {
      // A subclass or a mock may override what the agent would call.
      String path = ((File) subject).getPath();
      return path == null || path.indexOf(0) >= 0 ? null : new File(path);
    }
    boolean onDisk =
        subject instanceof Path && ((Path) subject).getFileSystem() == FileSystems.getDefault();
    return onDisk ? new File(subject.toString()) : null;
  }
}
