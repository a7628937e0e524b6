package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class DiscountTest {
  @Test
  void startsAtTen() {
    assertEquals(900, Discount.apply(900, 9));
    assertEquals(900, Discount.apply(1000, 10));
  }
}
