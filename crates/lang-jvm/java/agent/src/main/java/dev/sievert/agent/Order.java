package dev.sievert.agent;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Puts test classes into the order that the binary asks for. Those that it does not name go last.
 */
final class Order implements Comparator<Object> {
  private static final String OWN_ORDER = "junit.jupiter.testclass.order.default";
  private static final Map<String, Integer> ranks = new HashMap<>();

  private final Map<Object, Integer> places = new IdentityHashMap<>();

  private Order() {}

  /** Among themselves, these keep the order that they have. */
  static void add(String[] classNames) {
    int rank = ranks.size();
    for (String className : classNames) {
      ranks.put(className, rank);
    }
  }

  /** For Surefire's list of classes. */
  static void arrangeClasses(List<?> classes) {
    if (!ranks.isEmpty() && !Scopes.isAnyRunning()) {
      Order order = new Order();
      for (Object type : classes) {
        order.place(type, ((Class<?>) type).getName());
      }
      Collections.sort(classes, order);
    }
  }

  /** For an engine of the JUnit Platform that is about to execute {@code request}. */
  static void arrangeNodes(Object request) throws ReflectiveOperationException {
    if (ranks.isEmpty() || Scopes.isAnyRunning()) {
      return;
    }
    Object configuration = Reflection.call(request, "getConfigurationParameters");
    if (((Optional<?>) Reflection.call(configuration, "get", OWN_ORDER)).isPresent()) {
      return;
    }
    Object root = Reflection.call(request, "getRootTestDescriptor");
    List<Object> nodes = new ArrayList<>((Collection<?>) Reflection.call(root, "getChildren"));
    Order order = new Order();
    for (Object node : nodes) {
      order.place(node, JunitPlatform.className(node));
    }
    Collections.sort(nodes, order);
    for (Object node : nodes) {
      Reflection.callWith(root, "removeChild", "org.junit.platform.engine.TestDescriptor", node);
      Reflection.callWith(root, "addChild", "org.junit.platform.engine.TestDescriptor", node);
    }
  }

  private void place(Object item, String className) {
    places.put(item, ranks.containsKey(className) ? ranks.get(className) : ranks.size());
  }

  @Override
  public int compare(Object one, Object other) {
    return places.get(one) - places.get(other);
  }
}
