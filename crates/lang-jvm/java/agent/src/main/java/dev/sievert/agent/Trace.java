package dev.sievert.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The trace: one line of tab-separated fields for each event, read by src/jvm/trace.rs.
 *
 * <p>Boundaries cut time into segments, and a segment lists each thing touched in it once. The
 * reader gives a segment to every test that is open, so concurrent tests can gain dependencies but
 * never lose one.
 */
final class Trace {
  private static final int FLUSH_AT = 1 << 16;
  private static final StringBuilder pending = new StringBuilder("sievert-trace\t2\n");
  private static volatile Set<String> touched = ConcurrentHashMap.newKeySet();

  /** The calls on files that this segment lists, and the lines of what they found. */
  private static volatile Set<String> touchedFiles = ConcurrentHashMap.newKeySet();

  private static int[] entered = new int[1024];
  private static int enteredCount;
  private static File file;
  // A stream, since interrupting a thread would close a channel.
  private static FileOutputStream out;

  /** Set by plain assignment, which works even when the stack or the heap is exhausted. */
  static volatile Throwable fault;

  /**
   * A thread that was outside the project's code, and cannot have entered it: no probe has fired.
   */
  static volatile Thread idleThread;

  /** The time that starting the agent and instrumenting classes have taken. */
  static final AtomicLong ownNanos = new AtomicLong();

  private static boolean hasUnprobed;

  private Trace() {}

  static synchronized void open(File folder) throws IOException {
    long number = System.nanoTime();
    do {
      file = new File(folder, "sievert-" + number++ + ".trace");
    } while (!file.createNewFile());
    out = new FileOutputStream(file);
    flush();
  }

  static synchronized File file() {
    return file;
  }

  @DontInline
  static synchronized void entered(int method) {
    if (Probes.ENTERED[method]) {
      return;
    }
    idleThread = null;
    if (enteredCount == entered.length) {
      entered = Arrays.copyOf(entered, enteredCount * 2);
    }
    entered[enteredCount++] = method;
    Probes.ENTERED[method] = true;
  }

  /**
   * No code of the project is on this thread's stack. Resets the probes, so that any entry shows.
   */
  static synchronized void noteIdle() {
    if (!hasUnprobed) {
      writeEntered();
      idleThread = Thread.currentThread();
    }
  }

  static synchronized void unprobed(String className, String location) {
    hasUnprobed = true;
    idleThread = null;
    write("unprobed", className, location);
  }

  /** Whether this segment already lists {@code name}. */
  @DontInline
  static boolean has(String event, String name) {
    return touched.contains(event.concat(name));
  }

  /** Lists {@code name} in this segment. */
  @DontInline
  static synchronized void touch(String event, String name, Caller caller) {
    if (caller != Caller.TOOL) {
      write(event, name, caller.label);
    }
    // Only what was listed for the test in full need not be listed again.
    if (caller == Caller.TEST || caller == Caller.FRAMEWORK) {
      touched.add(event.concat(name));
    }
  }

  @DontInline
  static boolean hasFile(String key) {
    return touchedFiles.contains(key);
  }

  /** Lists what a call on a file has found. With a {@code key}, {@link #hasFile} knows the call. */
  static synchronized void touchFiles(List<String[]> findings, String key) {
    for (String[] fields : findings) {
      String line = line(fields);
      // Remembered last, so that an overflow of the stack in between loses nothing.
      if (!touchedFiles.contains(line)) {
        append(line);
        touchedFiles.add(line);
      }
    }
    if (key != null) {
      touchedFiles.add(key);
    }
  }

  /** After a change that {@code redirects} paths, an earlier call no longer stands for its like. */
  static synchronized void changeFiles(List<String[]> changes, boolean redirects) {
    for (String[] fields : changes) {
      write(fields);
    }
    if (redirects) {
      touchedFiles = ConcurrentHashMap.newKeySet();
    }
  }

  /** Ends the segment. */
  static synchronized void boundary(String event, String name) {
    endSegment();
    write(event, name, thread(), millis());
  }

  /** Ends the segment, for a method of a test. */
  static synchronized void boundary(String event, String test, String method) {
    endSegment();
    write(event, test, method, thread(), millis());
  }

  @SuppressWarnings("deprecation") // Thread.threadId came with Java 19.
  private static String thread() {
    return Long.toString(Thread.currentThread().getId());
  }

  private static String millis() {
    return Long.toString(System.nanoTime() / 1_000_000);
  }

  @DontInline
  private static void endSegment() {
    writeEntered();
    // Clearing a set would take as long as the largest segment so far has made it.
    if (!touched.isEmpty()) {
      touched = ConcurrentHashMap.newKeySet();
    }
    if (!touchedFiles.isEmpty()) {
      touchedFiles = ConcurrentHashMap.newKeySet();
    }
  }

  private static void writeEntered() {
    if (enteredCount > 0) {
      StringBuilder line = new StringBuilder("enter");
      for (int i = 0; i < enteredCount; i++) {
        line.append('\t').append(entered[i]);
        Probes.ENTERED[entered[i]] = false;
      }
      pending.append(line.append('\n'));
      enteredCount = 0;
    }
  }

  @DontInline
  static synchronized void write(String... fields) {
    append(line(fields));
  }

  private static String line(String[] fields) {
    StringBuilder line = new StringBuilder();
    for (String field : fields) {
      line.append(escape(field)).append('\t');
    }
    line.setCharAt(line.length() - 1, '\n');
    return line.toString();
  }

  private static void append(String line) {
    pending.append(line);
    if (pending.length() > FLUSH_AT) {
      flush();
    }
  }

  private static String escape(String text) {
    if (text.indexOf('\\') < 0 && text.indexOf('\t') < 0 && text.indexOf('\n') < 0) {
      return text;
    }
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n");
  }

  /** Makes the whole trace unusable: something was not written down. */
  static void fault(Throwable cause) {
    fault = cause;
    flush();
  }

  @DontInline
  static synchronized void flush() {
    if (fault != null) {
      pending.append("fault\t").append(escape(fault.toString())).append('\n');
      fault = null;
    }
    try {
      if (out != null) {
        out.write(pending.toString().getBytes(StandardCharsets.UTF_8));
      }
    } catch (IOException e) {
      // A trace that stops here is that of a crash, which the reader treats safely. One with a gap
      // is not.
      out = null;
    }
    pending.setLength(0);
  }

  static synchronized void close() {
    endSegment();
    write("cost", Long.toString(ownNanos.get() / 1_000_000));
    write("exit");
    flush();
    out = null;
  }
}
