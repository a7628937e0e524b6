package dev.sievert.agent;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;
import org.objectweb.asm.Type;

/**
 * Shows that the hooks of a class of the JDK are still there, after another agent has had the last
 * word on its code. No API gives that code. So each hooked method is called, and its hook throws
 * before the method can do anything.
 *
 * <p>Hooks at returns are not tried. Without them a test's own files and servers count as foreign,
 * which only makes it run.
 */
final class Proof {
  /** The proof that is under way, or null. */
  static volatile Proof current;

  private final Thread thread = Thread.currentThread();
  private final Executable method;
  private final Event event;
  private boolean reached;

  private Proof(Executable method, Event event) {
    this.method = method;
    this.event = event;
  }

  /** The thread must be muted. Returns the hooks that it has found in place. */
  static synchronized List<Hook> of(
      Class<?> type, List<Hook> hooks, Instrumentation instrumentation)
      throws MissingHook, ReflectiveOperationException {
    open(type, instrumentation);
    List<Executable> methods = new ArrayList<Executable>(Arrays.asList(type.getDeclaredMethods()));
    methods.addAll(Arrays.asList(type.getDeclaredConstructors()));
    List<Hook> proven = new ArrayList<>();
    for (Executable method : methods) {
      String key = keyOf(method);
      boolean hasCode = (method.getModifiers() & (Modifier.ABSTRACT | Modifier.NATIVE)) == 0;
      for (Hook hook : hooks) {
        // Without its hook, that call would run the JVM's shutdown hooks.
        boolean isSafe = hook.event != Event.SHUT_DOWN;
        if (hasCode && isSafe && !hook.atReturn && key.startsWith(hook.method)) {
          new Proof(method, hook.event).call(instrumentation);
          proven.add(hook);
        }
      }
    }
    return proven;
  }

  /** Ends the call if this is the hook that it is waiting for. */
  @DontInline
  void notice(Event reported) {
    if (Thread.currentThread() != thread || reported != event) {
      return;
    }
    StackTraceElement[] frames = new Throwable().getStackTrace();
    int hooked = 0;
    while (hooked < frames.length
        && frames[hooked].getClassName().startsWith("dev.sievert.agent.")) {
      hooked++;
    }
    // Without stack traces nothing is proven.
    if (hooked + 1 >= frames.length) {
      return;
    }
    // On its way to the method, reflection itself may call it, as it does Class.forName.
    String caller = frames[hooked + 1].getClassName();
    if ((caller.endsWith("Accessor") || caller.endsWith("AccessorImpl"))
        && frames[hooked].getClassName().equals(method.getDeclaringClass().getName())
        && frames[hooked].getMethodName().equals(nameOf(method))) {
      reached = true;
      throw new IllegalStateException("the hook was reached");
    }
  }

  private void call(Instrumentation instrumentation)
      throws MissingHook, ReflectiveOperationException {
    Object receiver = null;
    if (method instanceof Method && !Modifier.isStatic(method.getModifiers())) {
      Class<?> type = receiverType(instrumentation);
      if (type == null) {
        return;
      }
      receiver = type == Class.class ? Object.class : allocate(type, instrumentation);
    }
    Class<?>[] parameters = method.getParameterTypes();
    Object[] arguments = new Object[parameters.length];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = harmlessValue(parameters[i]);
    }
    method.setAccessible(true);
    current = this;
    try {
      if (method instanceof Method) {
        ((Method) method).invoke(receiver, arguments);
      } else {
        ((Constructor<?>) method).newInstance(arguments);
      }
    } catch (InvocationTargetException thrown) {
      // Either the hook has thrown, or the method itself for want of real arguments.
    } finally {
      current = null;
    }
    if (!reached) {
      throw new MissingHook(
          method.getDeclaringClass().getName(),
          "another agent has taken it out of " + nameOf(method));
    }
  }

  /** A class whose instances run the method. Null if none is loaded, so that nothing has run it. */
  private Class<?> receiverType(Instrumentation instrumentation) {
    Class<?> owner = method.getDeclaringClass();
    if (!Modifier.isAbstract(owner.getModifiers())) {
      return owner;
    }
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      if (Transformer.isJdkLoader(type.getClassLoader())
          && owner.isAssignableFrom(type)
          && !Modifier.isAbstract(type.getModifiers())
          && !overrides(type)) {
        return type;
      }
    }
    return null;
  }

  private boolean overrides(Class<?> subclass) {
    for (Class<?> type = subclass; type != method.getDeclaringClass(); ) {
      for (Method declared : type.getDeclaredMethods()) {
        if (keyOf(declared).equals(keyOf(method))) {
          return true;
        }
      }
      type = type.getSuperclass();
    }
    return false;
  }

  /** With these, a method that has lost its hook fails or changes nothing. */
  private static Object harmlessValue(Class<?> type) {
    if (type == int.class) {
      return -1;
    } else if (type == Properties.class) {
      return System.getProperties();
    } else if (type == TimeZone.class) {
      return TimeZone.getDefault();
    }
    return Array.get(Array.newInstance(type, 1), 0);
  }

  /** An instance for which no constructor has run. */
  private static Object allocate(Class<?> type, Instrumentation instrumentation)
      throws ReflectiveOperationException {
    Class<?> unsafe =
        Class.forName(Rows.JAVA == 8 ? "sun.misc.Unsafe" : "jdk.internal.misc.Unsafe");
    open(unsafe, instrumentation);
    Field instance = unsafe.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    return unsafe.getMethod("allocateInstance", Class.class).invoke(instance.get(null), type);
  }

  /**
   * Opens the class's package to the agent alone. Java 8, for which this is compiled, has no
   * modules.
   */
  private static void open(Class<?> type, Instrumentation instrumentation)
      throws ReflectiveOperationException {
    if (Rows.JAVA == 8) {
      return;
    }
    Method getModule = Class.class.getMethod("getModule");
    String name = type.getName();
    Map<String, Set<Object>> opens =
        Collections.singletonMap(
            name.substring(0, name.lastIndexOf('.')),
            Collections.singleton(getModule.invoke(Proof.class)));
    Set<?> noSet = Collections.emptySet();
    Map<?, ?> noMap = Collections.emptyMap();
    Class<?>[] parameters = {
      getModule.getReturnType(), Set.class, Map.class, Map.class, Set.class, Map.class
    };
    Instrumentation.class
        .getMethod("redefineModule", parameters)
        .invoke(instrumentation, getModule.invoke(type), noSet, noMap, opens, noSet, noMap);
  }

  private static String nameOf(Executable method) {
    return method instanceof Method ? method.getName() : "<init>";
  }

  private static String keyOf(Executable method) {
    return nameOf(method)
        + (method instanceof Method
            ? Type.getMethodDescriptor((Method) method)
            : Type.getConstructorDescriptor((Constructor<?>) method));
  }
}
