package dev.sievert.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;

/** Tells which of the static fields that one run uses are left in another state. */
final class StaticState {
  /** The number of the field that stands for the system properties, locale and time zone. */
  private static final int DEFAULTS = 0;

  private final Generation generation;
  private final Map<Integer, References.StaticField> watched = new HashMap<>();
  private Set<Object> defaultsBefore;

  StaticState(Generation generation) {
    this.generation = generation;
  }

  /** The field is about to be used. */
  void watch(References.StaticField field) {
    // A test may load the project's classes once more for itself, and then their state is its own.
    boolean isShared = field.field.getDeclaringClass().getClassLoader() == generation.loader;
    if (isShared && !field.field.isSynthetic() && watched.put(field.number, field) == null) {
      generation.fingerprints.computeIfAbsent(field.number, number -> fingerprint(field));
    }
  }

  void watchDefaults() {
    if (defaultsBefore == null) {
      defaultsBefore = defaults();
    }
  }

  /** The number and the new fingerprint of each field that has changed. */
  List<List<Long>> changes() {
    List<List<Long>> changes = new ArrayList<>();
    for (References.StaticField field : watched.values()) {
      long now = fingerprint(field);
      if (generation.fingerprints.put(field.number, now) != now) {
        changes.add(Arrays.asList((long) field.number, now));
      }
    }
    if (defaultsBefore != null) {
      Set<Object> now = defaults();
      if (!now.equals(defaultsBefore)) {
        changes.add(Arrays.asList((long) DEFAULTS, (long) now.hashCode() - defaultsBefore.hashCode()));
      }
    }
    return changes;
  }

  private static long fingerprint(References.StaticField field) {
    return Fingerprint.of(field.slot.read(null));
  }

  private static Set<Object> defaults() {
    Set<Object> defaults = new HashSet<>();
    // The JDK sets a property when it is first asked for the time zone, so that comes first.
    defaults.add(TimeZone.getDefault().getID());
    defaults.add(Arrays.asList(Locale.getDefault(), Locale.getDefault(Locale.Category.FORMAT)));
    System.getProperties().forEach((name, value) -> defaults.add(name + "=" + value));
    return defaults;
  }
}
