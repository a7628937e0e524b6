package dev.sievert.agent;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The lines of the trace for one call on the file system. */
final class FileCall {
  private final Caller caller;
  private final List<String[]> findings = new ArrayList<>();
  private final List<String[]> changes = new ArrayList<>(2);
  private final List<Walk.Stop> passed = new ArrayList<>();

  /** Whether a path that was followed before the call may lead elsewhere after it. */
  private boolean redirects;

  FileCall(Caller caller) {
    this.caller = caller;
  }

  /** What {@code path} leads to, or null if something on the way makes the call fail. */
  Walk.Stop reach(String path) throws IOException {
    return follow(Walk.following(faithful(path)));
  }

  /** As {@link #reach}, but a link at the end is not followed. */
  Walk.Stop reachEntry(String path) throws IOException {
    return follow(Walk.toEntry(faithful(path)));
  }

  private Walk.Stop follow(Walk walk) throws IOException {
    for (Walk.Stop stop : walk.way) {
      if (stop.isLink()) {
        faithful(stop.describe());
        finds("look", stop);
      } else if (caller == Caller.TEST) {
        finds("pass", stop);
      }
    }
    passed.addAll(walk.way);
    if (walk.arrived) {
      return walk.end;
    }
    finds("look", walk.end);
    return null;
  }

  private static String faithful(String path) throws IOException {
    if (!PathNames.isFaithful(path)) {
      throw new IOException(path + " is not in UTF-8");
    }
    return path;
  }

  void finds(String access, Walk.Stop stop) {
    if (caller != Caller.TOOL) {
      findings.add(new String[] {"file", access, stop.path, stop.describe(), caller.label});
    }
  }

  /** An entry can be made or removed only in a folder that allows it. */
  void findsFolderOf(Walk.Stop entry) {
    String folder = entry.path.substring(0, entry.path.lastIndexOf('/'));
    for (Walk.Stop stop : passed) {
      if (stop.path.equals(folder)) {
        finds("look", stop);
        return;
      }
    }
  }

  /** All that decides whether the entry can be removed or replaced. */
  void findsRemovable(Walk.Stop entry) {
    findsFolderOf(entry);
    finds("look", entry);
    if (entry.isFolder()) {
      finds("empty", entry);
    }
  }

  void mayChange(String how, Walk.Stop stop) {
    changes.add(new String[] {"changed", how, stop.path, stop.describe(), caller.label});
    redirects |= how.equals("removed");
  }

  void redirectsPaths() {
    redirects = true;
  }

  /** With a {@code key}, the same call need not be written again in this segment. */
  void writeFindings(String key) {
    Trace.touchFiles(findings, caller == Caller.TEST || caller == Caller.FRAMEWORK ? key : null);
  }

  /** The call has succeeded. */
  void writeChanges() {
    Trace.changeFiles(changes, redirects);
  }
}
