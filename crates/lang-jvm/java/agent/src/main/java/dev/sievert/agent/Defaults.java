package dev.sievert.agent;

import java.util.Locale;
import java.util.TimeZone;

/**
 * The default locale and time zone. Many tests set them, but only those that leave them set affect
 * others.
 */
final class Defaults {
  private static volatile String original;

  private Defaults() {}

  static void beforeChange() {
    if (original == null) {
      original = describe();
    }
  }

  /** Called as a test starts and as it ends. */
  static void check() {
    if (original != null && !original.equals(describe())) {
      Trace.touch("shared", "the default locale or time zone", Caller.TEST);
    }
  }

  /** The present defaults, or null if nothing has set them yet. */
  static String ifEverChanged() {
    return original == null ? null : describe();
  }

  /** Whether they are other than when {@link #ifEverChanged} gave {@code earlier}. */
  static boolean differFrom(String earlier) {
    return original != null && !describe().equals(earlier == null ? original : earlier);
  }

  private static String describe() {
    return Locale.getDefault()
        + " "
        + Locale.getDefault(Locale.Category.FORMAT)
        + " "
        + TimeZone.getDefault().getID();
  }
}
