package dev.sievert.agent;

import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Follows the JUnit Platform, whatever the engine. A node belongs to the outermost class above it.
 */
final class JunitPlatform {
  private static final Map<Object, String> running =
      Collections.synchronizedMap(new IdentityHashMap<Object, String>());
  private static final Set<Object> leftOut = ConcurrentHashMap.newKeySet();

  private JunitPlatform() {}

  @DontInline
  static void handle(Event event, Object first, Object second) throws ReflectiveOperationException {
    switch (event) {
      case PLAN:
        if (Scopes.reporter() == null) {
          plan(first, (Collection<?>) Reflection.call(first, "getRoots"));
        }
        break;
      case ARRANGE_NODES:
        Order.arrangeNodes(first);
        JupiterMethods.readConfiguration(first);
        break;
      case NODE_CHECKED:
        leaveOutIfDue(first, second);
        break;
      case NODE_STARTED:
        start(first, second);
        break;
      case NODE_SKIPPED:
        if (!leftOut.remove(first)) {
          start(first, second);
          end(first);
        }
        break;
      case NODE_FINISHED:
        finish(first, second);
        break;
      case NODE_WORK:
        if (JupiterMethods.isMethod(first)) {
          JupiterMethods.begin(first, second);
        } else if (isOutermostClass(first)) {
          Scopes.work(className(first));
        }
        break;
      default:
        if (JupiterMethods.isMethod(first)) {
          TestMethods.end(first);
        } else if (isOutermostClass(first)) {
          Scopes.rest(className(first));
        }
    }
  }

  /** The test that a node stands for, if it is a running one's outermost class. */
  static String testOf(Object node) {
    return running.get(node);
  }

  static Object parentOf(Object node) throws ReflectiveOperationException {
    return ((Optional<?>) Reflection.call(node, "getParent")).orElse(null);
  }

  private static boolean isOutermostClass(Object node) throws ReflectiveOperationException {
    return !JupiterMethods.isInvocation(node) && outermostClass(node) == node;
  }

  /** A class can run in parts: once for each engine, and once for each static nested class. */
  private static void plan(Object plan, Collection<?> nodes) throws ReflectiveOperationException {
    for (Object node : nodes) {
      if (className(node) != null) {
        Trace.write("plan", className(node));
      } else {
        plan(plan, (Collection<?>) Reflection.call(plan, "getChildren", node));
      }
    }
  }

  private static void leaveOutIfDue(Object node, Object task) throws ReflectiveOperationException {
    boolean isWaiting =
        FailFast.isDue() && !running.containsKey(node) && outermostClass(node) == node;
    if (isWaiting && FailFast.leaveOutTask(task)) {
      leftOut.add(node);
    }
  }

  private static void start(Object node, Object launcher) throws ReflectiveOperationException {
    // A worker that waits for one class may take up another of the same launcher.
    if (Scopes.reporter() != null && Scopes.reporter() != launcher) {
      return;
    }
    // A class runs on this thread, so it is no stray. There may be very many such nodes.
    if (JupiterMethods.isInvocation(node) && Scopes.reporter() != null) {
      return;
    }
    Object owner = outermostClass(node);
    if (owner == node) {
      running.put(node, className(node));
      Scopes.begin(className(node), launcher);
    } else if (owner == null && (Boolean) Reflection.call(node, "isTest")) {
      Scopes.stray();
    }
  }

  private static void finish(Object node, Object result) throws ReflectiveOperationException {
    if (Reflection.call(result, "getStatus").toString().equals("FAILED")) {
      Object owner = outermostClass(node);
      if (running.containsKey(owner)) {
        Scopes.fail(running.get(owner));
      } else if (Scopes.reporter() == null) {
        Scopes.failAll();
      }
    }
    end(node);
  }

  private static void end(Object node) {
    String test = running.remove(node);
    if (test != null) {
      Scopes.end(test);
    }
  }

  private static Object outermostClass(Object node) throws ReflectiveOperationException {
    Object outermost = null;
    for (Object at = node; at != null; at = parentOf(at)) {
      outermost = className(at) == null ? outermost : at;
    }
    return outermost;
  }

  static String className(Object node) throws ReflectiveOperationException {
    Object source = ((Optional<?>) Reflection.call(node, "getSource")).orElse(null);
    boolean isClass =
        source != null && source.getClass().getName().endsWith(".descriptor.ClassSource");
    return isClass ? (String) Reflection.call(source, "getClassName") : null;
  }
}
