package dev.sievert.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;

/**
 * Tells which of the static fields that one run uses are left in another state. What a static
 * initialiser does to the fields of other classes is its own doing, and not the run's.
 */
final class StaticState {
  /** The number of the field that stands for the system properties, locale and time zone. */
  private static final int DEFAULTS = 0;

  private final Generation generation;
  private final Map<Integer, References.StaticField> watched = new HashMap<>();

  /** Pairs of a field's number and its new fingerprint. */
  private final List<List<Long>> changes = new ArrayList<>();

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

  /** An initialiser is about to use the field, so what has happened to it so far is the run's. */
  void handToInitialiser(References.StaticField field) {
    if (watched.containsKey(field.number)) {
      noteIfChanged(field);
    }
    watch(field);
  }

  /** Those of the fields that an ending initialiser has {@code touched} which it has changed. */
  List<Integer> takeFromInitialiser(BitSet touched) {
    List<Integer> changed = new ArrayList<>();
    for (References.StaticField field : watched.values()) {
      if (touched.get(field.number) && hasChanged(field)) {
        changed.add(field.number);
      }
    }
    return changed;
  }

  void watchDefaults() {
    if (defaultsBefore == null) {
      defaultsBefore = defaults();
    }
  }

  List<List<Long>> changes() {
    watched.values().forEach(this::noteIfChanged);
    Set<Object> now = defaultsBefore == null ? null : defaults();
    if (now != null && !now.equals(defaultsBefore)) {
      changes.add(
          Arrays.asList((long) DEFAULTS, (long) now.hashCode() - defaultsBefore.hashCode()));
    }
    return changes;
  }

  private void noteIfChanged(References.StaticField field) {
    if (hasChanged(field)) {
      changes.add(Arrays.asList((long) field.number, generation.fingerprints.get(field.number)));
    }
  }

  /** Since this was last asked. */
  private boolean hasChanged(References.StaticField field) {
    long now = fingerprint(field);
    return generation.fingerprints.put(field.number, now) != now;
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
