package dev.sievert.agent;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Follows a path as the kernel is about to, and keeps each folder and link on the way.
 *
 * <p>It asks the provider itself, because tests mock the static methods of {@code Files}.
 */
final class Walk {
  static final FileSystem DISK = FileSystems.getDefault();

  private static final int MOST_LINKS = 40;
  private static final int LONGEST_NAME = 255;
  private static final LinkOption[] NO_FOLLOWING = {LinkOption.NOFOLLOW_LINKS};

  /** A path with no link above it, and what was there. */
  static final class Stop {
    final String path;

    /** Null if nothing was there. */
    private final PosixFileAttributes attributes;

    /** Null unless it is a link. */
    private final String linkText;

    private String description;

    private Stop(String path, PosixFileAttributes attributes, String linkText) {
      this.path = path;
      this.attributes = attributes;
      this.linkText = linkText;
    }

    boolean isAbsent() {
      return attributes == null;
    }

    boolean isFolder() {
      return attributes != null && attributes.isDirectory();
    }

    boolean isLink() {
      return linkText != null;
    }

    /** As src/jvm/files/found.rs reads it. */
    String describe() {
      if (description == null) {
        description = describeAnew();
      }
      return description;
    }

    private String describeAnew() {
      if (attributes == null) {
        return "absent";
      }
      if (linkText != null) {
        return "link ".concat(linkText);
      }
      int mode = 0;
      for (PosixFilePermission permission : attributes.permissions()) {
        mode |= 0400 >> permission.ordinal();
      }
      if (attributes.isRegularFile()) {
        return "file " + mode + " " + attributes.size();
      }
      return (attributes.isDirectory() ? "folder " : "special ") + mode;
    }
  }

  /** The folders and links that were passed. */
  final List<Stop> way = new ArrayList<>();

  /** What the path names or, if the walk was cut short, what stopped it. */
  Stop end;

  /** Whether {@link #end} is what the path names. Otherwise any call with the path must fail. */
  boolean arrived;

  private Walk() {}

  /** To what the absolute {@code path} leads to. */
  static Walk following(String path) throws IOException {
    return new Walk().go(path, true);
  }

  /** To the last entry of the absolute {@code path}, even if that is a link. */
  static Walk toEntry(String path) throws IOException {
    return new Walk().go(path, false);
  }

  static String linkText(String path) throws IOException {
    return DISK.provider().readSymbolicLink(DISK.getPath(path)).toString();
  }

  private Walk go(String path, boolean followsLast) throws IOException {
    Deque<String> names = new ArrayDeque<>();
    pushNames(path, names);
    Deque<Stop> folders = new ArrayDeque<>();
    int links = 0;
    while (!names.isEmpty()) {
      String name = names.pop();
      if (name.equals("..")) {
        folders.poll();
        continue;
      }
      if (name.equals(".")) {
        continue;
      }
      Stop stop = entryOf(folders.peek(), name);
      if (stop == null) {
        return stopAt(innermost(folders), false);
      }
      if (stop.isLink() && (followsLast || !names.isEmpty())) {
        if (++links > MOST_LINKS) {
          return stopAt(stop, false);
        }
        if (stop.linkText.startsWith("/")) {
          folders.clear();
        }
        pushNames(stop.linkText, names);
      } else if (names.isEmpty() || !stop.isFolder()) {
        return stopAt(stop, names.isEmpty());
      } else {
        folders.push(stop);
      }
      way.add(stop);
    }
    return stopAt(innermost(folders), true);
  }

  private Walk stopAt(Stop stop, boolean isNamed) {
    end = stop;
    arrived = isNamed;
    return this;
  }

  private static Stop innermost(Deque<Stop> folders) throws IOException {
    return folders.isEmpty() ? at("/") : folders.peek();
  }

  /** Null if the folder cannot be searched for that name. No folder stands for the root. */
  private static Stop entryOf(Stop folder, String name) throws IOException {
    if (name.length() > LONGEST_NAME) {
      return null;
    }
    try {
      return at((folder == null ? "" : folder.path) + "/" + name);
    } catch (AccessDeniedException unsearchable) {
      return null;
    }
  }

  private static Stop at(String path) throws IOException {
    PosixFileAttributes attributes;
    try {
      attributes =
          DISK.provider()
              .readAttributes(DISK.getPath(path), PosixFileAttributes.class, NO_FOLLOWING);
    } catch (NoSuchFileException absent) {
      return new Stop(path, null, null);
    }
    return new Stop(path, attributes, attributes.isSymbolicLink() ? linkText(path) : null);
  }

  private static void pushNames(String path, Deque<String> names) {
    String[] parts = path.split("/");
    for (int i = parts.length - 1; i >= 0; i--) {
      if (!parts[i].isEmpty()) {
        names.push(parts[i]);
      }
    }
  }
}
