package dev.sievert.agent;

import static dev.sievert.agent.Hook.OWNER;
import static dev.sievert.agent.Hook.RESULT;

import java.util.HashMap;
import java.util.Map;

/**
 * The table of the JDK's ways to the file system. All of its file API ends in the native methods of
 * a few classes, so the hooks lie just above those.
 *
 * <p>Those classes are <em>guarded</em>: each of their native methods is either listed as harmless,
 * or called from a hooked method. {@link Guard} makes any other call a reason to always run.
 */
final class FileHooks {
  private static final String PATH = "Lsun/nio/fs/UnixPath;";
  private static final String DISPATCHER = "sun/nio/fs/UnixNativeDispatcher";
  private static final String LINUX_DISPATCHER = "sun/nio/fs/LinuxNativeDispatcher";

  /** They work on what has been opened, and opening it was recorded. */
  private static final String ON_STREAMS =
      "initIDs read readBytes write writeBytes skip available length position seek getFilePointer"
          + " setLength isRegularFile close";

  /**
   * For each guarded class, the methods that reveal nothing more about a path. A name also stands
   * for the same with a 0 at its end.
   */
  private static final Map<String, String> HARMLESS = new HashMap<>();

  static {
    // These are methods of java.io.FileSystem, through which File reaches its native code.
    HARMLESS.put(
        "java/io/File",
        "getSeparator getPathSeparator normalize prefixLength resolve getDefaultParent fromURIPath"
            + " isAbsolute isInvalid listRoots compare hashCode getNameMax");
    HARMLESS.put("java/io/FileInputStream", ON_STREAMS);
    HARMLESS.put("java/io/FileOutputStream", ON_STREAMS);
    HARMLESS.put("java/io/RandomAccessFile", ON_STREAMS);
    HARMLESS.put(
        DISPATCHER,
        // On a descriptor. A change made through one shows in the file's time of change.
        "dup close fclose rewind getlinelen read write fstat fchmod fchown futimes futimens"
            + " fdopendir readdir closedir fpathconf"
            // What these return reaches a test only through a method that has a hook below.
            + " flistxattr getpwuid getgrgid"
            + " init getcwd strerror fchmodatNoFollowSupported");
    HARMLESS.put(
        LINUX_DISPATCHER,
        "init setmntent getmntent endmntent getlinelen flistxattr posix_fadvise directCopy");
  }

  private FileHooks() {}

  static boolean isGuarded(String className) {
    return HARMLESS.containsKey(className);
  }

  static boolean isHarmless(String guardedClass, String method) {
    String name = method.endsWith("0") ? method.substring(0, method.length() - 1) : method;
    return (" " + HARMLESS.get(guardedClass) + " ").contains(" " + name + " ");
  }

  static void addTo(Hooks table) {
    javaIo(table);
    systemCalls(table);
    aboveSystemCalls(table);
    archives(table);
  }

  private static void javaIo(Hooks table) {
    table.inJdk("java/io/FileInputStream").entry("open(Ljava/lang/String;)", Event.READ, "1");
    table
        .inJdk("java/io/FileOutputStream")
        .entry("open(Ljava/lang/String;Z)", Event.OPEN_FOR_OUTPUT, "1", "2")
        .exit("open(Ljava/lang/String;Z)", Event.DONE, OWNER);
    table
        .inJdk("java/io/RandomAccessFile")
        .entry("open(Ljava/lang/String;I)", Event.OPEN_WITH_MODE, "1", "2")
        .exit("open(Ljava/lang/String;I)", Event.DONE, OWNER);
    String temporary = "createTempFile(Ljava/lang/String;Ljava/lang/String;Ljava/io/File;)";
    String setters =
        "setLastModified( setReadOnly( setWritable(ZZ) setReadable(ZZ) setExecutable(ZZ)";
    table
        .inJdk("java/io/File")
        .entry(
            "exists( isFile( isDirectory( isHidden( canRead( canWrite( canExecute(",
            Event.LOOK,
            ".path")
        .entry("getCanonicalPath(", Event.CANONICALISE, ".path")
        .entry("length( lastModified(", Event.MEASURE, ".path")
        .entry("list() normalizedList(?", Event.LIST, ".path")
        .entry("createNewFile( mkdir(", Event.CREATE, ".path")
        .entry("delete(", Event.REMOVE, ".path")
        .entry("renameTo(", Event.RENAME, ".path", "1")
        .entry(setters, Event.ALTER, ".path")
        .exit("createNewFile( mkdir( delete( renameTo(", Event.DONE, RESULT)
        .exit(setters, Event.DONE, RESULT)
        // The removal itself comes after the trace has ended.
        .entry("deleteOnExit(", Event.ALTER, ".path")
        .exit("deleteOnExit(", Event.DONE, OWNER)
        .entry(temporary, Event.CHOOSE_TEMPORARY, "2")
        .exit(temporary, Event.TEMPORARY, RESULT)
        .entry("getTotalSpace( getFreeSpace( getUsableSpace(", Event.UNTRACEABLE, Texts.SPACE);
  }

  private static void systemCalls(Hooks table) {
    String opening = "open(" + PATH + "II)";
    String altering = onPath("chmod chown lchown utimes? lutimes?");
    String attributes = "fgetxattr(I[B? fsetxattr(I[B? fremovexattr(I[B?";
    table
        .inJdk(DISPATCHER)
        .entry(opening, Event.OPEN, "0", "1")
        .entry("openat(I[BII)", Event.OPEN, "0/1", "2")
        .entry(onPath("fopen?"), Event.READ, "0")
        .entry(onPath("opendir"), Event.LIST, "0")
        .entry(onPath("access exists? realpath statvfs pathconf?"), Event.LOOK, "0")
        .entry(onPath("readlink"), Event.LOOK_AT_LINK, "0")
        .entry(onPath("stat stat2?"), Event.STAT, "0")
        .entry(onPath("lstat"), Event.STAT_LINK, "0")
        .entry("fstatat(I[B", Event.STAT, "0/1")
        .entry(onPath("mkdir mknod"), Event.CREATE, "0")
        .entry("symlink([B" + PATH, Event.CREATE, "1")
        .entry(onPath("link"), Event.LINK, "0", "1")
        .entry(onPath("unlink rmdir"), Event.REMOVE, "0")
        .entry("unlinkat(I[B", Event.REMOVE, "0/1")
        .entry(onPath("rename"), Event.RENAME, "0", "1")
        .entry("renameat(I[BI[B", Event.RENAME, "0/1", "2/3")
        .entry(altering, Event.ALTER, "0")
        .entry("fchmodat(I" + PATH + "? utimensat(I" + PATH + "?", Event.ALTER, "0/1")
        .entry(attributes, Event.USE_EXTENDED_ATTRIBUTES, "0")
        .entry("getpwnam(Ljava getgrnam(Ljava", Event.UNTRACEABLE, Texts.USERS)
        .exit(opening + " openat(I[BII) symlink([B unlinkat(I[B renameat(I[B", Event.DONE, OWNER)
        .exit(onPath("mkdir mknod link unlink rmdir rename"), Event.DONE, OWNER)
        .exit(altering, Event.DONE, OWNER)
        .exit("fchmodat(I" + PATH + "? utimensat(I" + PATH + "?", Event.DONE, OWNER);
    table.inJdk(LINUX_DISPATCHER).entry(attributes, Event.USE_EXTENDED_ATTRIBUTES, "0");
  }

  /** What the system calls alone do not tell, and native code with a way of its own to a file. */
  private static void aboveSystemCalls(Hooks table) {
    table.inJdk("sun/nio/fs/UnixFileSystemProvider").entry("isSameFile(", Event.COMPARE, "1", "2");
    table.inJdk("java/nio/file/TempFileHelper").exit("create(", Event.TEMPORARY, RESULT);
    table
        .inJdk("sun/nio/fs/UnixFileAttributes")
        .entry("owner( group(", Event.UNTRACEABLE, Texts.USERS);
    table
        .inJdk("sun/nio/fs/UnixFileAttributeViews$Unix")
        .entry("readAttributes([", Event.UNTRACEABLE, Texts.INODE);
    table
        .inJdk("sun/nio/fs/UnixFileStore")
        .entry(
            "getTotalSpace( getUsableSpace( getUnallocatedSpace(", Event.UNTRACEABLE, Texts.SPACE);
    table
        .inJdk(
            "sun/nio/fs/" + (Rows.JAVA >= 17 ? "Unix" : "Linux") + "UserDefinedFileAttributeView")
        .entry("list()", Event.USE_EXTENDED_ATTRIBUTES, ".file");
    table.inJdk("sun/nio/fs/LinuxWatchService$Poller").entry("implRegister(", Event.LOOK, "1");
    for (String detector : new String[] {"Gnome", "Magic"}) {
      table
          .inJdk("sun/nio/fs/" + detector + "FileTypeDetector")
          .entry("implProbeContentType(", Event.READ, "1");
    }
    String bind = "bind(Ljava/io/FileDescriptor;Ljava/nio/file/Path;)";
    table
        .inJdk("sun/nio/ch/UnixDomainSockets")
        .entry(bind, Event.CREATE, "1")
        .exit(bind, Event.DONE, OWNER);
  }

  /** The JDK keeps archives open, so a later reader may open no file. */
  private static void archives(Hooks table) {
    table
        .inJdk("java/util/zip/ZipFile")
        .entry("<init>(Ljava/io/File;ILjava/nio/charset/Charset;)", Event.READ, "1")
        .entry(
            "entries( stream( jarEntries(? jarStream(? entryNameStream(?", Event.READ_ARCHIVE, "0");
    table
        .inJdk("sun/net/www/protocol/jar/JarURLConnection")
        .entry("connect(", Event.READ_ARCHIVE_ENTRY, "0");
  }

  /** The methods of these names whose first parameter is a path. */
  private static String onPath(String names) {
    StringBuilder methods = new StringBuilder();
    for (String name : names.split(" ")) {
      boolean optional = name.endsWith("?");
      methods.append(name, 0, name.length() - (optional ? 1 : 0)).append('(').append(PATH);
      methods.append(optional ? "? " : " ");
    }
    return methods.toString();
  }

  /** Operands that say why a test always runs. */
  private static final class Texts {
    static final String SPACE = "=asks how much space a disk has";
    static final String USERS = "=asks for the users or groups of this machine";
    static final String INODE = "=reads the `unix` attributes of a file";
  }
}
