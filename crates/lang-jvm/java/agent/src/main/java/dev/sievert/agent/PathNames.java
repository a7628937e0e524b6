package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** The absolute path that an operand of a file hook stands for. */
final class PathNames {
  /** The kernel refuses a longer path, whatever is on disk. */
  private static final int LONGEST_PATH = 4096;

  private static final char UNDECODED = '\uFFFD';
  private static final boolean NAMES_ARE_UTF_8 =
      "UTF-8".equalsIgnoreCase(System.getProperty("sun.jnu.encoding"));

  /** Where java.io starts a relative path, whatever the property user.dir says. */
  private static final String WORKING_FOLDER = workingFolder();

  private PathNames() {}

  /**
   * The operand is a text or a {@code File} of java.io, a {@code Path}, a descriptor, or an array
   * of a folder's descriptor and a name. Null if no call can reach the disk with it.
   */
  static String of(Object operand) throws IOException {
    String path;
    if (operand instanceof String) {
      path = resolve(WORKING_FOLDER, (String) operand);
    } else if (operand instanceof File) {
      return of(((File) operand).getPath());
    } else if (operand instanceof Path && ((Path) operand).getFileSystem() == Walk.DISK) {
      path = ((Path) operand).toAbsolutePath().toString();
    } else if (operand instanceof Integer) {
      path = ofDescriptor((Integer) operand);
    } else if (operand instanceof Object[]) {
      Object[] pair = (Object[]) operand;
      path = inFolder((Integer) pair[0], pair[1]);
    } else {
      return null;
    }
    boolean isRefused =
        path.indexOf(0) >= 0 || path.length() > LONGEST_PATH + WORKING_FOLDER.length();
    return isRefused ? null : path;
  }

  /** Whether the trace, which is UTF-8, would name the same bytes as the JVM gives the kernel. */
  static boolean isFaithful(String path) {
    for (int i = 0; i < path.length(); i++) {
      char letter = path.charAt(i);
      if (letter == UNDECODED || letter > Byte.MAX_VALUE && !NAMES_ARE_UTF_8) {
        return false;
      }
    }
    return true;
  }

  private static String inFolder(int descriptor, Object name) throws IOException {
    // A negative descriptor stands for the working folder.
    if (descriptor < 0 && name instanceof Path) {
      return ((Path) name).toAbsolutePath().toString();
    }
    String text =
        name instanceof byte[]
            ? new String((byte[]) name, StandardCharsets.UTF_8)
            : String.valueOf(name);
    return resolve(descriptor < 0 ? WORKING_FOLDER : ofDescriptor(descriptor), text);
  }

  private static String ofDescriptor(int descriptor) throws IOException {
    return Walk.linkText("/proc/self/fd/" + descriptor);
  }

  private static String resolve(String folder, String path) {
    return path.startsWith("/") ? path : folder + "/" + path;
  }

  private static String workingFolder() {
    try {
      return Walk.linkText("/proc/self/cwd");
    } catch (IOException noProcFolder) {
      return System.getProperty("user.dir");
    }
  }
}
