package shop;

/** Ten or more of a thing cost a tenth less. */
final class Discount {
  private Discount() {}

  static int apply(int cents, int quantity) {
    return quantity >= 10 ? cents * 9 / 10 : cents;
  }
}
