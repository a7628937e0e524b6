package sievert_runtime;

/** The binary operators on numbers. Their codes are the positions in Rust's table of them. */
final class Operation {
  static final int ADD = 0;
  static final int SUB = 1;
  static final int MUL = 2;
  static final int DIV = 3;
  static final int REM = 4;
  static final int AND = 5;
  static final int OR = 6;
  static final int XOR = 7;
  static final int SHL = 8;
  static final int SHR = 9;
  static final int USHR = 10;
  static final int LT = 11;
  static final int LE = 12;
  static final int GT = 13;
  static final int GE = 14;
  static final int EQ = 15;
  static final int NE = 16;

  private Operation() {}

  static boolean divides(int operation) {
    return operation == DIV || operation == REM;
  }

  /** Unless {@code isLong}, only the result's lower half counts. A comparison gives 0 or 1. */
  static long apply(int operation, long a, long b, boolean isLong) {
    switch (operation) {
      case ADD:
        return a + b;
      case SUB:
        return a - b;
      case MUL:
        return a * b;
      case DIV:
        return a / b;
      case REM:
        return a % b;
      case AND:
        return a & b;
      case OR:
        return a | b;
      case XOR:
        return a ^ b;
      case SHL:
        return isLong ? a << b : (int) a << b;
      case SHR:
        return isLong ? a >> b : (int) a >> b;
      case USHR:
        return isLong ? a >>> b : (int) a >>> b;
      case LT:
        return a < b ? 1 : 0;
      case LE:
        return a <= b ? 1 : 0;
      case GT:
        return a > b ? 1 : 0;
      case GE:
        return a >= b ? 1 : 0;
      case EQ:
        return a == b ? 1 : 0;
      case NE:
        return a != b ? 1 : 0;
      default:
        throw new IllegalArgumentException("no operation " + operation);
    }
  }

  /** It serves for floats too: a double is wide enough that rounding twice changes nothing. */
  static double apply(int operation, double a, double b) {
    switch (operation) {
      case ADD:
        return a + b;
      case SUB:
        return a - b;
      case MUL:
        return a * b;
      case DIV:
        return a / b;
      case REM:
        return a % b;
      case LT:
        return a < b ? 1 : 0;
      case LE:
        return a <= b ? 1 : 0;
      case GT:
        return a > b ? 1 : 0;
      case GE:
        return a >= b ? 1 : 0;
      case EQ:
        return a == b ? 1 : 0;
      case NE:
        return a != b ? 1 : 0;
      default:
        throw new IllegalArgumentException("no operation " + operation);
    }
  }
}
