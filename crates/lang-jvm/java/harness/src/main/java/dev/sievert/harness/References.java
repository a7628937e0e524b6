package dev.sievert.harness;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import sievert_runtime.Probes;

/** Numbers the references to static fields, and finds the field that each stands for. */
final class References {
  static final class StaticField {
    final int number;

    /** The number of the class that declares it. */
    final int type;

    final Field field;
    final Slot slot;

    StaticField(int number, int type, Field field) {
      this.number = number;
      this.type = type;
      this.field = field;
      slot = new Slot(field);
    }
  }

  private final Setup setup;
  private final Map<String, Integer> numbers = new HashMap<>();
  private final List<String> names = new ArrayList<>();

  /** By the class that is named, and then by reference. It lets go of discarded classes. */
  private final ClassValue<Map<Integer, StaticField>> resolved =
      new ClassValue<Map<Integer, StaticField>>() {
        @Override
        protected Map<Integer, StaticField> computeValue(Class<?> owner) {
          return new ConcurrentHashMap<>();
        }
      };

  References(Setup setup) {
    this.setup = setup;
  }

  synchronized int numberOf(String owner, String name) {
    Integer number = numbers.get(owner + "." + name);
    if (number == null) {
      number = names.size();
      if (number >= Probes.TOUCHED.length) {
        throw new IllegalStateException("the classes refer to more fields than Sievert counted");
      }
      numbers.put(owner + "." + name, number);
      names.add(name);
    }
    return number;
  }

  /** Returns null for a field that the project only inherits. */
  StaticField resolve(Class<?> owner, int reference) {
    Map<Integer, StaticField> known = resolved.get(owner);
    StaticField field = known.get(reference);
    if (field == null) {
      field = find(owner, nameOf(reference));
      if (field != null) {
        known.put(reference, field);
      }
    }
    return field;
  }

  private synchronized String nameOf(int reference) {
    return names.get(reference);
  }

  /** It looks where the JVM does: in the class, its interfaces, and then its parent. */
  private StaticField find(Class<?> type, String name) {
    Setup.ProjectClass known = type == null ? null : setup.classes.get(type.getName());
    if (known == null) {
      return null;
    }
    Integer number = known.staticFields.get(name);
    if (number != null) {
      try {
        return new StaticField(number, known.number, type.getDeclaredField(name));
      } catch (NoSuchFieldException anotherVersion) {
        return null;
      }
    }
    for (Class<?> implemented : type.getInterfaces()) {
      StaticField field = find(implemented, name);
      if (field != null) {
        return field;
      }
    }
    return find(type.getSuperclass(), name);
  }
}
