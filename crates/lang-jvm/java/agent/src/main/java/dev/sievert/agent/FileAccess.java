package dev.sievert.agent;

import java.io.File;
import java.io.IOException;
import java.net.JarURLConnection;
import java.nio.file.InvalidPathException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.ZipFile;

/**
 * Writes down what each call on a file is about to find, and then what it has changed. The words
 * for both are those of src/jvm/files.rs.
 */
final class FileAccess {
  /** The flags of open(2) on Linux. */
  private static final int ACCESS_MODE = 03;

  private static final int READ_ONLY = 0;
  private static final int WRITE_ONLY = 01;
  private static final int READ_AND_WRITE = 02;
  private static final int CREATE = 0100;
  private static final int EXCLUSIVE = 0200;
  private static final int TRUNCATE = 01000;

  /** The bit for "rw" in the mode of {@code RandomAccessFile}. */
  private static final int RANDOM_ACCESS_WRITES = 2;

  private static final String TEMPORARY_FOLDER = System.getProperty("java.io.tmpdir");

  /** The thread's latest call that may change something, until the call has succeeded. */
  private static final ThreadLocal<FileCall> pending = new ThreadLocal<>();

  /** What tests have made under random names. Who works in there need not be found out. */
  private static final Set<String> temporaries = ConcurrentHashMap.newKeySet();

  private FileAccess() {}

  /** Takes from the JDK what is needed later, before a test can mock it or forbid it. */
  static void prepare() {
    PathNames.isFaithful("");
  }

  @DontInline
  static void handle(Event event, Object first, Object second) {
    FileCall earlier = pending.get();
    if (earlier != null) {
      pending.set(null);
    }
    try {
      if (event != Event.DONE) {
        begin(event, first, second);
      } else if (earlier != null && !Boolean.FALSE.equals(first)) {
        earlier.writeChanges();
      }
    } catch (IOException | InvalidPathException unfollowed) {
      Inputs.note("untraced", "uses a path that Sievert cannot follow (" + unfollowed + ")");
    }
  }

  private static void begin(Event event, Object first, Object second) throws IOException {
    switch (event) {
      case LOOK:
      case LOOK_AT_LINK:
        observe(event, "look", first);
        break;
      case CANONICALISE:
        observe(event, "look", first == null ? null : new File((String) first).getAbsolutePath());
        break;
      case CHOOSE_TEMPORARY:
        observe(event, "look", first == null ? TEMPORARY_FOLDER : first);
        break;
      case COMPARE:
        observe(event, "names", first);
        observe(event, "names", second);
        break;
      case MEASURE:
        observe(event, "measure", first);
        break;
      case STAT:
      case STAT_LINK:
        observe(event, "stat", first);
        break;
      case READ:
        observe(event, "read", first);
        break;
      case LIST:
        observe(event, "list", first);
        break;
      case USE_EXTENDED_ATTRIBUTES:
        observe(event, "extended", first);
        break;
      case READ_ARCHIVE:
        observe(Event.READ, "read", ((ZipFile) first).getName());
        break;
      case READ_ARCHIVE_ENTRY:
        readEntry((JarURLConnection) first);
        break;
      case OPEN:
        open(first, (Integer) second);
        break;
      case OPEN_FOR_OUTPUT:
        open(first, WRITE_ONLY | CREATE | ((Boolean) second ? 0 : TRUNCATE));
        break;
      case OPEN_WITH_MODE:
        if (((Integer) second & RANDOM_ACCESS_WRITES) == 0) {
          observe(Event.READ, "read", first);
        } else {
          open(first, READ_AND_WRITE | CREATE);
        }
        break;
      case TEMPORARY:
        noteTemporary(PathNames.of(first));
        break;
      default:
        change(event, PathNames.of(first), PathNames.of(second));
    }
  }

  private static void readEntry(JarURLConnection connection) throws IOException {
    if (connection.getEntryName() != null) {
      Inputs.noteResource(connection.getEntryName());
    }
    observe(Event.READ, "read", Transformer.toFile(connection.getJarFileURL()));
  }

  /** For a call that changes nothing. */
  @DontInline
  private static void observe(Event event, String access, Object operand) throws IOException {
    String path = PathNames.of(operand);
    if (path == null) {
      return;
    }
    String key = event.name().concat(path);
    if (Trace.hasFile(key)) {
      return;
    }
    Caller caller = callerFor(path);
    if (caller == Caller.TOOL) {
      return;
    }
    if (caller == Caller.LOADER) {
      // Loaders try many paths, and the binary knows those of the class path as they are given.
      String found = new File(path).exists() ? "present" : "absent";
      Trace.write("file", event == Event.OPEN ? "read" : access, path, found, caller.label);
      return;
    }
    boolean isRead = access.equals("read");
    if (isRead && Scanners.isClassFile(path) && Scanners.isReading()) {
      Trace.touch("scanned-file", path, caller);
      return;
    }
    boolean isListed = access.equals("stat") && Scanners.isClassFile(path) && Scanners.isListing();
    FileCall call = new FileCall(caller);
    boolean staysAtLink = event == Event.LOOK_AT_LINK || event == Event.STAT_LINK;
    Walk.Stop end = staysAtLink ? call.reachEntry(path) : call.reach(path);
    if (end != null && end.isFolder() && event == Event.OPEN) {
      // The descriptor gives its entries and its attributes.
      call.finds("list", end);
      call.finds("stat", end);
    } else if (end != null) {
      call.finds(isListed ? "look" : access, end);
    }
    // A link may yet appear at a path that leads nowhere, and a child process can make it unseen.
    call.writeFindings(end == null || end.isAbsent() || isListed ? null : key);
  }

  private static void open(Object operand, int flags) throws IOException {
    if ((flags & ACCESS_MODE) == READ_ONLY) {
      observe(Event.OPEN, "read", operand);
      return;
    }
    String path = PathNames.of(operand);
    if (path == null) {
      return;
    }
    boolean creates = (flags & CREATE) != 0;
    if (creates && (flags & EXCLUSIVE) != 0) {
      change(Event.CREATE, path, null);
      return;
    }
    FileCall call = new FileCall(callerFor(path));
    Walk.Stop file = call.reach(path);
    if (file != null) {
      call.findsFolderOf(file);
      if ((flags & TRUNCATE) != 0) {
        call.finds(creates ? "replace" : "look", file);
        if (!creates) {
          call.finds("names", file);
        }
        call.mayChange("emptied", file);
      } else {
        // The channel of a file that is open for writing alone still tells its size.
        call.finds((flags & ACCESS_MODE) == WRITE_ONLY ? "measure" : "read", file);
        call.mayChange(file.isAbsent() ? "made" : "altered", file);
      }
    }
    start(call);
  }

  private static void change(Event event, String path, String otherPath) throws IOException {
    boolean takesTwo = event == Event.RENAME || event == Event.LINK;
    if (path == null || takesTwo && otherPath == null) {
      return;
    }
    FileCall call = new FileCall(callerFor(path));
    Walk.Stop entry = event == Event.ALTER ? call.reach(path) : call.reachEntry(path);
    if (takesTwo) {
      giveName(event, call, entry, call.reachEntry(otherPath));
    } else if (entry != null && event == Event.CREATE) {
      call.findsFolderOf(entry);
      call.finds("look", entry);
      call.mayChange("made", entry);
    } else if (entry != null && event == Event.REMOVE) {
      call.findsRemovable(entry);
      call.mayChange("removed", entry);
    } else if (entry != null) {
      call.finds("look", entry);
      call.finds("names", entry);
      call.mayChange("altered", entry);
    }
    start(call);
  }

  /** A rename or a hard link. Which error it gives depends on both paths. */
  private static void giveName(Event event, FileCall call, Walk.Stop source, Walk.Stop target) {
    if (source != null) {
      call.findsFolderOf(source);
      call.finds(target == null ? "look" : "move", source);
    }
    if (target != null) {
      call.findsRemovable(target);
    }
    if (source != null && target != null && !source.path.equals(target.path)) {
      call.mayChange(event == Event.RENAME ? "removed" : "altered", source);
      call.mayChange("made", target);
      call.redirectsPaths();
    }
  }

  private static void start(FileCall call) {
    call.writeFindings(null);
    pending.set(call);
  }

  /** The JDK tries names until one is free, so the outcome does not depend on this one. */
  private static void noteTemporary(String path) throws IOException {
    if (path == null) {
      return;
    }
    Caller caller = callerFor(path);
    Trace.write("temporary", Walk.toEntry(path).end.path, caller.label);
    if (caller == Caller.TEST || caller == Caller.FRAMEWORK) {
      temporaries.add(path);
    }
  }

  private static Caller callerFor(String path) {
    if (!temporaries.isEmpty()) {
      for (int end = path.length(); end > 0; end = path.lastIndexOf('/', end - 1)) {
        if (temporaries.contains(path.substring(0, end))) {
          return Caller.TEST;
        }
      }
    }
    return Caller.find();
  }
}
