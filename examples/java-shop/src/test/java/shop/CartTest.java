package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CartTest {
  @Test
  void addsUpItsLines() {
    Cart cart = new Cart();
    cart.add(250, 2);
    cart.add(100, 20);
    assertEquals(2300, cart.total());
  }
}
