package dev.sievert.agent;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;

/** Hands each event to its handler, and keeps the agent's own work out of the trace. */
final class Dispatch {
  private static final Event[] EVENTS = Event.values();
  private static final ThreadLocal<boolean[]> switches = new ThreadLocal<>();

  private Dispatch() {}

  /**
   * Loads what runs before a thread is muted, since loading it inside a hook would reach the hook
   * again.
   */
  static void prepare() {
    Inputs.properties = System.getProperties();
    isRelevant(Event.ACCESS_FIELD, Event.class.getFields()[0], null);
    Proof.current = null;
    Caller.find();
    FileAccess.prepare();
    mute(false);
  }

  /** Returns the earlier setting. */
  static boolean mute(boolean mute) {
    boolean[] muted = ownSwitch();
    boolean earlier = muted[0];
    muted[0] = mute;
    return earlier;
  }

  /** An array, since a plain assignment works even when the stack is exhausted. */
  @DontInline
  private static boolean[] ownSwitch() {
    boolean[] muted = switches.get();
    if (muted == null) {
      muted = new boolean[1];
      switches.set(muted);
    }
    return muted;
  }

  static void dispatch(int ordinal, Object first, Object second) {
    Proof proof = Proof.current;
    if (proof != null) {
      proof.notice(EVENTS[ordinal]);
    }
    if (isRelevant(EVENTS[ordinal], first, second)) {
      deliver(ordinal, first, second);
    }
  }

  @DontInline
  private static void deliver(int ordinal, Object first, Object second) {
    boolean[] muted = ownSwitch();
    if (muted[0]) {
      return;
    }
    muted[0] = true;
    Event event = EVENTS[ordinal];
    try {
      if (ordinal < Event.LOOK_UP.ordinal()) {
        FileAccess.handle(event, first, second);
      } else if (ordinal < Event.BUILD_RUNNER.ordinal()) {
        Inputs.handle(event, first, second);
      } else if (ordinal < Event.PLAN.ordinal()) {
        JunitRunners.handle(event, first, second);
      } else if (ordinal < Event.TESTNG_STARTED.ordinal()) {
        JunitPlatform.handle(event, first, second);
      } else {
        TestNg.handle(event, first, second);
      }
    } catch (StackOverflowError overflow) {
      // At a method's entry its work does not happen either, so nothing is lost.
      if (event == Event.DONE || event == Event.TEMPORARY) {
        Trace.fault = overflow;
      }
      throw overflow;
    } catch (Throwable fault) {
      Trace.fault = fault;
    } finally {
      muted[0] = false;
    }
  }

  /** The quick way out of the hooks that lie on hot paths. */
  private static boolean isRelevant(Event event, Object subject, Object detail) {
    switch (event) {
      case GET_PROPERTY:
      case SET_PROPERTY:
      case LIST_PROPERTIES:
        return subject == Inputs.properties;
      case ACCESS_FIELD:
        return Modifier.isStatic(((Field) subject).getModifiers());
      case LOOK_UP:
        return subject != null && !((String) subject).startsWith("java.");
      case REFLECT:
        return !((Class<?>) subject).getName().startsWith("java.");
      case READ_NULL_MESSAGE:
        // The state is 0 while the constructor fills in the first stack trace.
        return detail == null || (Integer) detail != 0;
      case RUNNER_BUILT:
        return true;
      default:
        // Every call on a file must end the one before it.
        return subject != null || event.ordinal() < Event.LOOK_UP.ordinal();
    }
  }
}
