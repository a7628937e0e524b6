package dev.sievert.agent;

/**
 * A place in a method at which an event is reported.
 *
 * <p>An operand is a local variable's slot, a field of {@code this} as {@code .name}, a text as
 * {@code =text}, two slots in an array as {@code 0/1}, or one of the constants here.
 */
final class Hook {
  /** An operand: the value being returned. */
  static final String RESULT = "result";

  /** An operand: the name of the hooked class. */
  static final String OWNER = "owner";

  /** The start of a method's name and descriptor. */
  final String method;

  /**
   * Whether the event comes at a normal return. An exception leaves a scope open, which marks it
   * unfinished.
   */
  final boolean atReturn;

  /** Whether a class without such a method is one that the agent cannot follow. */
  final boolean required;

  final Event event;
  final String[] operands;

  Hook(String method, boolean atReturn, boolean required, Event event, String... operands) {
    this.method = method;
    this.atReturn = atReturn;
    this.required = required;
    this.event = event;
    this.operands = operands;
  }
}
