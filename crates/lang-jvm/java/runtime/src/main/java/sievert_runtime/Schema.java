package sievert_runtime;

/**
 * What the schemata call. Each method is small enough to be inlined, and costs a load and a branch
 * while its mutants are not watched.
 *
 * <p>The package's name is one that no variable is likely to hide. A site is known by the number of
 * its first mutant.
 */
public final class Schema {
  private static final boolean[] WATCHED = Switches.WATCHED;

  private Schema() {}

  /** Whether this mutant is switched on. To reach it is to be infected by it. */
  public static boolean on(int mutant) {
    return WATCHED[mutant] && Switches.reach(mutant, true);
  }

  /** The same, for a mutant that changes nothing this time unless it {@code differs}. */
  public static boolean on(int mutant, boolean differs) {
    return WATCHED[mutant] && Switches.reach(mutant, differs);
  }

  /** Makes a statement of an expression. */
  public static void drop(long value) {}

  public static void drop(double value) {}

  public static void drop(Object value) {}

  public static int add(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.ADD, a, b, false) : a + b;
  }

  public static long add(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.ADD, a, b, true) : a + b;
  }

  public static float add(int site, float a, float b) {
    return WATCHED[site] ? (float) Switches.real(site, Operation.ADD, a, b) : a + b;
  }

  public static double add(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.ADD, a, b) : a + b;
  }

  public static int sub(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.SUB, a, b, false) : a - b;
  }

  public static long sub(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.SUB, a, b, true) : a - b;
  }

  public static float sub(int site, float a, float b) {
    return WATCHED[site] ? (float) Switches.real(site, Operation.SUB, a, b) : a - b;
  }

  public static double sub(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.SUB, a, b) : a - b;
  }

  public static int mul(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.MUL, a, b, false) : a * b;
  }

  public static long mul(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.MUL, a, b, true) : a * b;
  }

  public static float mul(int site, float a, float b) {
    return WATCHED[site] ? (float) Switches.real(site, Operation.MUL, a, b) : a * b;
  }

  public static double mul(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.MUL, a, b) : a * b;
  }

  public static int div(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.DIV, a, b, false) : a / b;
  }

  public static long div(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.DIV, a, b, true) : a / b;
  }

  public static float div(int site, float a, float b) {
    return WATCHED[site] ? (float) Switches.real(site, Operation.DIV, a, b) : a / b;
  }

  public static double div(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.DIV, a, b) : a / b;
  }

  public static int rem(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.REM, a, b, false) : a % b;
  }

  public static long rem(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.REM, a, b, true) : a % b;
  }

  public static float rem(int site, float a, float b) {
    return WATCHED[site] ? (float) Switches.real(site, Operation.REM, a, b) : a % b;
  }

  public static double rem(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.REM, a, b) : a % b;
  }

  public static boolean and(int site, boolean a, boolean b) {
    return and(site, a ? 1 : 0, b ? 1 : 0) != 0;
  }

  public static int and(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.AND, a, b, false) : a & b;
  }

  public static long and(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.AND, a, b, true) : a & b;
  }

  public static boolean or(int site, boolean a, boolean b) {
    return or(site, a ? 1 : 0, b ? 1 : 0) != 0;
  }

  public static int or(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.OR, a, b, false) : a | b;
  }

  public static long or(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.OR, a, b, true) : a | b;
  }

  public static boolean xor(int site, boolean a, boolean b) {
    return xor(site, a ? 1 : 0, b ? 1 : 0) != 0;
  }

  public static int xor(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.XOR, a, b, false) : a ^ b;
  }

  public static long xor(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.XOR, a, b, true) : a ^ b;
  }

  public static int shl(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.SHL, a, b, false) : a << b;
  }

  public static long shl(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.SHL, a, b, true) : a << b;
  }

  public static int shr(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.SHR, a, b, false) : a >> b;
  }

  public static long shr(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.SHR, a, b, true) : a >> b;
  }

  public static int ushr(int site, int a, int b) {
    return WATCHED[site] ? (int) Switches.integral(site, Operation.USHR, a, b, false) : a >>> b;
  }

  public static long ushr(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.USHR, a, b, true) : a >>> b;
  }

  public static boolean lt(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.LT, a, b, true) != 0 : a < b;
  }

  public static boolean lt(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.LT, a, b) != 0 : a < b;
  }

  public static boolean le(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.LE, a, b, true) != 0 : a <= b;
  }

  public static boolean le(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.LE, a, b) != 0 : a <= b;
  }

  public static boolean gt(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.GT, a, b, true) != 0 : a > b;
  }

  public static boolean gt(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.GT, a, b) != 0 : a > b;
  }

  public static boolean ge(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.GE, a, b, true) != 0 : a >= b;
  }

  public static boolean ge(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.GE, a, b) != 0 : a >= b;
  }

  public static boolean eq(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.EQ, a, b, true) != 0 : a == b;
  }

  public static boolean eq(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.EQ, a, b) != 0 : a == b;
  }

  public static boolean ne(int site, long a, long b) {
    return WATCHED[site] ? Switches.integral(site, Operation.NE, a, b, true) != 0 : a != b;
  }

  public static boolean ne(int site, double a, double b) {
    return WATCHED[site] ? Switches.real(site, Operation.NE, a, b) != 0 : a != b;
  }
}
