package dev.sievert.harness;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import sievert_runtime.Channel;
import sievert_runtime.Json;
import sievert_runtime.Probes;
import sievert_runtime.Switches;

/** Hears the probes, and reports one run: as a whole, and for each static initialiser in it. */
final class Observer implements Probes.Listener {
  /** What happened during a run, or during a static initialiser. */
  private static final class Scope {
    /** The number of the class that is initialised. */
    final int type;

    final BitSet reached = new BitSet();
    final BitSet infected = new BitSet();
    final BitSet touched = new BitSet();
    final BitSet entered = new BitSet();

    Scope(int type) {
      this.type = type;
    }

    Json describe() {
      Json json = new Json().put("reached", members(reached)).put("infected", members(infected));
      return json.put("touched", members(touched)).put("entered", members(entered));
    }
  }

  final Steps steps = new Steps(this::giveUp);

  private final References references;
  private final Channel channel;
  private final Threads threads;

  /** The run's own scope, and those of the initialisers that have not ended, on any thread. */
  private final List<Scope> open = new ArrayList<>();

  private final List<Json> initialisers = new ArrayList<>();
  private final int[] entries = new int[Probes.ENTERED.length];
  private StaticState state;
  private int mutant = Switches.NONE;
  private boolean isSurvey;
  private long started;

  Observer(Setup setup, References references, Channel channel) {
    this.references = references;
    this.channel = channel;
    threads = new Threads(setup);
  }

  synchronized void begin(Generation generation, int active, boolean watchesAll) {
    mutant = active;
    isSurvey = watchesAll;
    open.clear();
    flush();
    Arrays.fill(entries, 0);
    initialisers.clear();
    open.add(new Scope(-1));
    state = new StaticState(generation);
    threads.begin();
    started = System.nanoTime();
  }

  Json end(Results results) {
    Json report = new Json().put("micros", (System.nanoTime() - started) / 1000);
    report.put("steps", steps.taken()).put("steps_in_initialisers", steps.takenInInitialisers());
    report.put("stop", steps.end());
    threads.describe(report);
    describeScopes(report);
    // A message may run the project's code, which is safe only without a mutant.
    results.describe(report, mutant == Switches.NONE);
    return report;
  }

  private synchronized void describeScopes(Json report) {
    flush();
    Scope whole = open.remove(0);
    for (Scope unfinished : open) {
      initialisers.add(describeInitialiser(unfinished).put("is_unfinished", true));
    }
    open.clear();
    report.put("whole", whole.describe()).put("initialisers", initialisers);
    report.put("changed", state.changes());
    if (isSurvey) {
      List<Integer> counts = new ArrayList<>();
      for (int method : members(whole.entered)) {
        counts.add(entries[method]);
      }
      report.put("entries", counts);
    }
  }

  /** Answers for a run that cannot be brought to its end, and ends the JVM. */
  private void giveUp() {
    try {
      channel.send(new Json().put("stop", steps.end()).put("is_last", true));
    } catch (IOException closed) {
      // Sievert has gone.
    }
    Runtime.getRuntime().halt(1);
  }

  /** Credits all open scopes with what the probes have noted, and has them start again. */
  private void flush() {
    BitSet reached = new BitSet();
    BitSet infected = new BitSet();
    for (int number = 0; number < Switches.REACHED.length; number++) {
      if (Switches.REACHED[number]) {
        reached.set(number);
        infected.set(number, Switches.INFECTED[number]);
      }
    }
    BitSet entered = new BitSet();
    for (int method = 0; method < entries.length; method++) {
      if (Probes.ENTERED[method] != 0) {
        entered.set(method);
        entries[method] += Probes.ENTERED[method];
        Probes.ENTERED[method] = 0;
      }
    }
    for (Scope scope : open) {
      scope.reached.or(reached);
      scope.infected.or(infected);
      scope.entered.or(entered);
    }
    Arrays.fill(Probes.TOUCHED, false);
    Switches.arm(mutant, isSurvey);
  }

  @Override
  public void touch(Class<?> owner, int reference) {
    // Resolving may load classes, so it is done without the lock.
    References.StaticField field = references.resolve(owner, reference);
    synchronized (this) {
      Probes.TOUCHED[reference] = true;
      if (field == null || open.isEmpty()) {
        return;
      }
      boolean isNewToScope = !open.get(open.size() - 1).touched.get(field.number);
      boolean isBeingInitialised = false;
      for (Scope scope : open) {
        scope.touched.set(field.number);
        isBeingInitialised |= scope.type == field.type;
      }
      if (isBeingInitialised) {
        return;
      }
      if (open.size() > 1 && isNewToScope) {
        state.handToInitialiser(field);
      } else {
        state.watch(field);
      }
    }
  }

  @Override
  public synchronized void touchDefaults() {
    state.watchDefaults();
  }

  @Override
  public synchronized void beginInitialiser(int type) {
    flush();
    if (!open.isEmpty()) {
      open.add(new Scope(type));
      steps.setInitialising(true);
    }
  }

  @Override
  public synchronized void endInitialiser(int type) {
    flush();
    for (int index = open.size() - 1; index > 0; index--) {
      if (open.get(index).type == type) {
        Scope ended = open.remove(index);
        steps.setInitialising(open.size() > 1);
        initialisers.add(
            describeInitialiser(ended).put("prepared", state.takeFromInitialiser(ended.touched)));
        return;
      }
    }
  }

  @Override
  public void refuel() {
    steps.refuel();
  }

  @Override
  public void exit(int status) {
    steps.exit(status);
  }

  private static Json describeInitialiser(Scope scope) {
    return new Json().put("class", scope.type).put("scope", scope.describe());
  }

  private static List<Integer> members(BitSet set) {
    List<Integer> members = new ArrayList<>();
    for (int member = set.nextSetBit(0); member >= 0; member = set.nextSetBit(member + 1)) {
      members.add(member);
    }
    return members;
  }
}
