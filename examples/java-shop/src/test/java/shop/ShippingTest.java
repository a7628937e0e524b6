package shop;
import static org.junit.jupiter.api.Assertions.assertTrue;
import org.junit.jupiter.api.Test;
import java.io.IOException;
class ShippingTest { @Test void costsMoreAbroad() throws IOException { assertTrue(Shipping.to("NO") > Shipping.to("SE")); } }
