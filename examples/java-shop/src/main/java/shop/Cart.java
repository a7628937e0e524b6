package shop;

/** Adds up an order. */
final class Cart {
  private int cents;

  void add(int price, int quantity) {
    if (quantity < 1) {
      throw new IllegalArgumentException("nothing to add");
    }
    cents += Discount.apply(price * quantity, quantity);
  }

  int total() {
    return cents;
  }
}
