package sievert_runtime;

import java.util.Arrays;

/** Which mutant is on, and which have been reached and infected. */
public final class Switches {
  public static final int NONE = -1;

  private static final int COUNT = Probes.takeSize("sievert.mutants");

  /** By site: whether there is anything to switch or to learn. */
  static final boolean[] WATCHED = new boolean[COUNT];

  public static final boolean[] REACHED = new boolean[COUNT];
  public static final boolean[] INFECTED = new boolean[COUNT];

  /** These three describe the mutants that replace a binary operator. */
  private static final int[] REPLACEMENT = new int[COUNT];

  private static final int[] SITE = new int[COUNT];
  private static final int[] END_OF_SITE = new int[COUNT];

  private static int active = NONE;

  static {
    Arrays.setAll(SITE, mutant -> mutant);
  }

  private Switches() {}

  /** Has the mutants from {@code site} on put these operations in the place of its own. */
  public static void describe(int site, int[] replacements) {
    System.arraycopy(replacements, 0, REPLACEMENT, site, replacements.length);
    Arrays.fill(SITE, site, site + replacements.length, site);
    END_OF_SITE[site] = site + replacements.length;
  }

  /** Forgets what was reached. It then watches {@code mutant} alone, or else all or none. */
  public static void arm(int mutant, boolean watchesAll) {
    active = mutant;
    Arrays.fill(REACHED, false);
    Arrays.fill(INFECTED, false);
    Arrays.fill(WATCHED, watchesAll);
    if (mutant != NONE) {
      WATCHED[SITE[mutant]] = true;
    }
  }

  static boolean reach(int mutant, boolean differs) {
    REACHED[mutant] = true;
    if (differs) {
      INFECTED[mutant] = true;
      WATCHED[mutant] = mutant == active;
    }
    return mutant == active;
  }

  static long integral(int site, int original, long a, long b, boolean isLong) {
    boolean isOpen = false;
    for (int mutant = site; mutant < END_OF_SITE[site]; mutant++) {
      REACHED[mutant] = true;
      if (!INFECTED[mutant]) {
        int other = REPLACEMENT[mutant];
        boolean oneThrows = b == 0 && (Operation.divides(original) || Operation.divides(other));
        boolean differs =
            oneThrows
                || Operation.apply(original, a, b, isLong) != Operation.apply(other, a, b, isLong);
        isOpen |= !note(mutant, differs);
      }
    }
    return Operation.apply(choose(site, original, isOpen), a, b, isLong);
  }

  static double real(int site, int original, double a, double b) {
    boolean isOpen = false;
    for (int mutant = site; mutant < END_OF_SITE[site]; mutant++) {
      REACHED[mutant] = true;
      if (!INFECTED[mutant]) {
        double mutated = Operation.apply(REPLACEMENT[mutant], a, b);
        isOpen |= !note(mutant, Double.compare(Operation.apply(original, a, b), mutated) != 0);
      }
    }
    return Operation.apply(choose(site, original, isOpen), a, b);
  }

  /** Threads may race here, so nothing but true is ever written. */
  private static boolean note(int mutant, boolean differs) {
    if (differs) {
      INFECTED[mutant] = true;
    }
    return differs;
  }

  /** The operation to carry out. A site with nothing more to switch or to learn is let go. */
  private static int choose(int site, int original, boolean isOpen) {
    if (active != NONE && SITE[active] == site) {
      return REPLACEMENT[active];
    }
    if (!isOpen) {
      WATCHED[site] = false;
    }
    return original;
  }
}
