package dev.sievert.harness;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.instrument.Instrumentation;
import java.util.Arrays;
import java.util.List;
import sievert_runtime.Channel;
import sievert_runtime.Json;
import sievert_runtime.Probes;
import sievert_runtime.Switches;

/** The main class of a warm JVM. It runs what Sievert asks for, and decides nothing. */
public final class Harness {
  private static Instrumentation instrumentation;

  private final Setup setup;
  private final Observer observer;

  /** The JVM's own copy of the project's classes, until a {@code renew} replaces it. */
  private Generation warm;

  /** A further copy, for runs that need fresh static state. */
  private Generation spare;

  private Harness(Setup setup, Channel channel) {
    this.setup = setup;
    References references = new References(setup);
    observer = new Observer(setup, references, channel);
    Probes.listener = observer;
    instrumentation.addTransformer(new ProbePlanter(setup, references));
    warm = new Generation(setup, ClassLoader.getSystemClassLoader());
  }

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  public static void main(String[] arguments) throws IOException {
    PrintStream errors = System.err;
    try {
      Channel channel = new Channel(arguments);
      Harness harness = new Harness(new Setup(channel.receive()), channel);
      discardOutput();
      channel.send(new Json());
      for (List<String[]> lines = channel.receive(); lines != null; lines = channel.receive()) {
        channel.send(harness.answer(lines.get(0)));
      }
    } catch (Throwable fault) {
      fault.printStackTrace(errors);
    } finally {
      // Neither the tests' threads nor their shutdown hooks may hold the JVM up.
      Runtime.getRuntime().halt(1);
    }
  }

  private static void discardOutput() {
    OutputStream nowhere =
        new OutputStream() {
          @Override
          public void write(int value) {}

          @Override
          public void write(byte[] bytes, int offset, int length) {}
        };
    System.setOut(new PrintStream(nowhere));
    System.setErr(new PrintStream(nowhere));
  }

  private Json answer(String[] request) throws IOException {
    boolean isSpare = request[1].equals("spare");
    if (request[0].equals("renew")) {
      renew(isSpare);
      return new Json();
    }
    Generation generation = isSpare ? spare : warm;
    String test = request[2];
    if (request[0].equals("discover")) {
      observer.steps.begin(Long.MAX_VALUE, Long.MAX_VALUE);
      observer.begin(generation, Switches.NONE, true);
      return observer.end(generation.discover(test));
    }
    // The fields are: run, GENERATION, CLASS, MUTANT or `survey`, two STEP LIMITS, SELECTOR...
    boolean isSurvey = request[3].equals("survey");
    int mutant = isSurvey ? Switches.NONE : Integer.parseInt(request[3]);
    List<String> selectors = Arrays.asList(request).subList(6, request.length);
    observer.steps.begin(Long.parseLong(request[4]), Long.parseLong(request[5]));
    observer.begin(generation, mutant, isSurvey);
    return observer.end(generation.run(test, selectors, observer.steps));
  }

  private void renew(boolean isSpare) throws IOException {
    Generation old = isSpare ? spare : warm;
    if (old != null) {
      old.close();
    }
    Generation fresh = new Generation(setup, new ProjectLoader(setup));
    if (isSpare) {
      spare = fresh;
    } else {
      warm = fresh;
    }
  }
}
