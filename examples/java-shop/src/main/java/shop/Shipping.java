package shop;

import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;

/** Looks up the postage. */
final class Shipping {
  private Shipping() {}

  static int to(String country) throws IOException {
    Properties rates = new Properties();
    try (InputStream in = Shipping.class.getResourceAsStream("rates.properties")) {
      rates.load(in);
    }
    return Integer.parseInt(rates.getProperty(country));
  }
}
