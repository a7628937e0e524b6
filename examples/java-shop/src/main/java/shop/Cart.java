package shop;

/** Adds up an order. */
final class Cart {
  private int cents;

  void add(int price, int quantity) {
    cents += Discount.apply(price * quantity, quantity);
  }

  int total() {
    return cents;
  }
}
