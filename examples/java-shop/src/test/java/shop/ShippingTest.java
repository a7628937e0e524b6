package shop;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import org.junit.jupiter.api.Test;

class ShippingTest {
  @Test
  void costsMoreAbroad() throws IOException {
    assertTrue(Shipping.to("NO") > Shipping.to("SE"));
  }
}
