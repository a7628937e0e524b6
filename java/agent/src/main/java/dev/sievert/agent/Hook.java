package dev.sievert.agent;

/** A place in a method at which an event is reported. */
final class Hook {
  /**
   * An operand: the value being returned. Others are a local variable's slot, or a field as {@code
   * .name}.
   */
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

  final Event event;
  final String[] operands;

  Hook(String method, boolean atReturn, Event event, String... operands) {
    this.method = method;
    this.atReturn = atReturn;
    this.event = event;
    this.operands = operands;
  }
}
