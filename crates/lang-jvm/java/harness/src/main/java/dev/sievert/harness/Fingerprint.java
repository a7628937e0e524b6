package dev.sievert.harness;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A hash of all that can be reached from an object. Taking it runs none of the project's code. */
final class Fingerprint {
  /** A larger graph is never the same twice. */
  private static final int MOST_OBJECTS = 1_000_000;

  /** The JDK's immutable types. Some fill caches in themselves, so they count by their text. */
  private static final Pattern VALUES =
      Pattern.compile(
          "java\\.lang\\.(Class|String|Boolean|Character|Byte|Short|Integer|Long|Float|Double)"
              + "|java\\.(math|time)\\..*|java\\.util\\.(Locale|UUID|regex\\.Pattern)"
              + "|java\\.io\\.File|java\\.net\\.UR[IL]|sun\\.nio\\.fs\\..*Path");

  /** These count by their type alone: they are machinery, or state that no test can rely on. */
  private static final Pattern OPAQUE =
      Pattern.compile(
          "(java\\.lang\\.(reflect|invoke|ref|module)|java\\.security|java\\.nio\\.charset"
              + "|java\\.util\\.(logging|concurrent\\.locks)|sun|jdk|org\\.slf4j|ch\\.qos\\.logback"
              + "|org\\.apache\\.(logging|log4j|commons\\.logging)|org\\.(mockito|junit|testng)"
              + "|net\\.bytebuddy|org\\.springframework|dev\\.sievert)\\..*"
              + "|java\\.lang\\.(Module|ThreadGroup)|java\\.util\\.(.*Random|.*Executor|.*Pool)");

  /** The fields in which the JDK's collections keep their views, and count their changes. */
  private static final Pattern INCIDENTAL =
      Pattern.compile("modCount|values|.*[kK]eySet|entrySet|.*View|descendingMap|hash");

  private static final Slot[] BY_TEXT = new Slot[0];

  private static final ClassValue<Slot[]> SLOTS =
      new ClassValue<Slot[]>() {
        @Override
        protected Slot[] computeValue(Class<?> type) {
          return VALUES.matcher(type.getName()).matches() ? BY_TEXT : slotsOf(type);
        }
      };

  private final Map<Object, Integer> seen = new IdentityHashMap<>();
  private final Deque<Object> pending = new ArrayDeque<>();
  private long hash;

  private Fingerprint() {}

  static long of(Object root) {
    Fingerprint fingerprint = new Fingerprint();
    fingerprint.add(root);
    while (!fingerprint.pending.isEmpty()) {
      if (fingerprint.seen.size() > MOST_OBJECTS) {
        return System.nanoTime();
      }
      fingerprint.look(fingerprint.pending.pop());
    }
    return fingerprint.hash;
  }

  private void mix(long value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15L;
    hash ^= hash >>> 29;
  }

  private void add(Object value) {
    if (value == null) {
      mix(1);
    } else if (value instanceof String || value instanceof Integer || value instanceof Boolean) {
      mix(2L + value.hashCode());
    } else if (SLOTS.get(value.getClass()) == BY_TEXT) {
      mix(value.toString().hashCode());
    } else {
      Integer earlier = seen.putIfAbsent(value, seen.size());
      mix(earlier == null ? 3 : 4 + earlier);
      if (earlier == null) {
        pending.push(value);
      }
    }
  }

  private void look(Object object) {
    Class<?> type = object.getClass();
    // The name of a lambda's class holds its address.
    mix(type.isSynthetic() ? 0 : type.getName().hashCode());
    if (object instanceof Object[]) {
      for (Object element : (Object[]) object) {
        add(element);
      }
    } else if (type.isArray()) {
      mix(Arrays.deepHashCode(new Object[] {object}));
    } else if (object instanceof ThreadLocal) {
      add(valueOf((ThreadLocal<?>) object));
    } else {
      for (Slot slot : SLOTS.get(type)) {
        add(slot.read(object));
      }
    }
  }

  /** What it holds for this thread. Its own {@code get} would set it if it holds nothing. */
  private static Object valueOf(ThreadLocal<?> local) {
    String field =
        local instanceof InheritableThreadLocal ? "inheritableThreadLocals" : "threadLocals";
    Object map = read(Thread.class, field, Thread.currentThread());
    Object[] table = map == null ? null : (Object[]) read(map.getClass(), "table", map);
    for (Object entry : table == null ? new Object[0] : table) {
      if (entry != null && ((Reference<?>) entry).get() == local) {
        return read(entry.getClass(), "value", entry);
      }
    }
    return null;
  }

  private static Object read(Class<?> type, String name, Object owner) {
    try {
      return new Slot(type.getDeclaredField(name)).read(owner);
    } catch (NoSuchFieldException anotherJdk) {
      return null;
    }
  }

  private static Slot[] slotsOf(Class<?> type) {
    List<Slot> slots = new ArrayList<>();
    boolean isMachinery =
        ClassLoader.class.isAssignableFrom(type) || Thread.class.isAssignableFrom(type);
    for (Class<?> own = type; own != null && !isMachinery; own = own.getSuperclass()) {
      if (OPAQUE.matcher(own.getName()).matches() && !isOfProject(own)) {
        break;
      }
      for (Field field : own.getDeclaredFields()) {
        boolean isIncidental =
            own.getClassLoader() == null && INCIDENTAL.matcher(field.getName()).matches();
        if (!Modifier.isStatic(field.getModifiers()) && !isIncidental) {
          slots.add(new Slot(field));
        }
      }
    }
    return slots.toArray(new Slot[0]);
  }

  /** A project may have a package that a library has too. */
  private static boolean isOfProject(Class<?> type) {
    return Setup.current.classes.containsKey(type.getName());
  }
}
