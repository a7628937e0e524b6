package dev.sievert.agent;

import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.ServerSocketChannel;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Writes down what a test takes from the JVM: classes by name, resources, properties, variables,
 * the outside.
 */
final class Inputs {
  private static final String EVERY = "*";

  /** A name of this length stands for all that begin with it; see src/jvm/checksums.rs. */
  private static final int LONGEST_NAME = 500;

  private static final Set<Integer> ownPorts = ConcurrentHashMap.newKeySet();
  private static volatile boolean variablesListed;

  /** The system properties, to tell them from any other table. */
  static volatile Object properties;

  private Inputs() {}

  @DontInline
  static void handle(Event event, Object first, Object second) throws Exception {
    switch (event) {
      case LOOK_UP:
        String name = (String) first;
        noteClass("lookup", name.substring(0, Math.min(name.length(), LONGEST_NAME)));
        break;
      case REFLECT:
        noteClass("reflect", ((Class<?>) first).getName());
        break;
      case ACCESS_FIELD:
        Field field = (Field) first;
        if (!field.getDeclaringClass().getName().startsWith("java.")) {
          noteClass("field", field.getDeclaringClass().getName() + "#" + field.getName());
        }
        break;
      case READ_LINE_NUMBER:
        note("lines", (String) Reflection.call(first, "getClassName"));
        break;
      case READ_NULL_MESSAGE:
        noteNames((NullPointerException) first);
        break;
      case RESOURCE:
        noteResource((String) first);
        break;
      case BUNDLE:
        note("bundle", first);
        break;
      case GET_PROPERTY:
        note("property", second);
        break;
      case SET_PROPERTY:
        note("set-property", second);
        break;
      case LIST_PROPERTIES:
        note("property", EVERY);
        break;
      case REPLACE_PROPERTIES:
        properties = first;
        break;
      case GET_VARIABLE:
        note("variable", first);
        break;
      case LIST_VARIABLES:
        variablesListed |= Caller.find() != Caller.TOOL;
        note("variable", EVERY);
        break;
      case GET_ENVIRONMENT:
        // The map caches its views, so only the first listing is seen.
        if (variablesListed) {
          note("variable", EVERY);
        }
        break;
      case SET_DEFAULT:
        Defaults.beforeChange();
        break;
      case START_PROCESS:
        Children.start((String[]) first, (String) second);
        break;
      case LOAD_LIBRARY:
        if (!Transformer.isJdkLoader(((Class<?>) first).getClassLoader())) {
          note("native", String.valueOf(second));
        }
        break;
      case UNTRACEABLE:
        note("untraced", first);
        break;
      case ADD_TRANSFORMER:
        // Only a transformer that can retransform comes after this agent's.
        if ((Boolean) first) {
          Api.transformer.noteLaterTransformer();
        }
        break;
      case SHUT_DOWN:
        Trace.boundary("shutdown", "");
        break;
      case USE_SPRING_CONTEXT:
        SpringContexts.noteUse(first);
        break;
      case LISTEN:
        listen(first);
        break;
      default:
        connect((SocketAddress) first);
    }
  }

  @DontInline
  static void note(String event, Object name) {
    if (name instanceof String && !Trace.has(event, (String) name)) {
      Trace.touch(event, (String) name, Caller.find());
    }
  }

  static void noteResource(String name) {
    boolean isScanned =
        Scanners.isClassFile(name) && !Trace.has("resource", name) && Scanners.isReading();
    note(isScanned ? "scanned-resource" : "resource", name);
  }

  /**
   * The JVM explains a null by the names of the variables in the method that threw. Those are debug
   * information, which otherwise counts for no test.
   */
  private static void noteNames(NullPointerException thrown) {
    if (thrown.getClass() != NullPointerException.class) {
      return;
    }
    String message = thrown.getMessage();
    if (message != null && message.contains(" because ")) {
      StackTraceElement[] frames = thrown.getStackTrace();
      if (frames.length == 0) {
        note("untraced", "reads the message of a NullPointerException that has no stack trace");
      } else if (Origins.of(frames[0].getClassName()) != Origins.Role.JDK) {
        note("names", frames[0].getClassName());
      }
    }
  }

  /** Between tests, frameworks look at every test class; that makes none depend on another. */
  @DontInline
  private static void noteClass(String event, String name) {
    if (!Trace.has(event, name)) {
      if (Origins.isInternal(name)) {
        return;
      }
      boolean forTest = Scopes.isAnyOpen() || Caller.isProjectRunning();
      if (forTest || event.equals("lookup") && Origins.of(name) != Origins.Role.TOOL) {
        Trace.touch(event, name, forTest ? Caller.TEST : Caller.LOADER);
      }
    }
  }

  private static void listen(Object server) throws Exception {
    SocketAddress address =
        server instanceof ServerSocket
            ? ((ServerSocket) server).getLocalSocketAddress()
            : ((ServerSocketChannel) server).getLocalAddress();
    if (address instanceof InetSocketAddress) {
      ownPorts.add(((InetSocketAddress) address).getPort());
    }
  }

  /** A server inside this JVM is traced like any other code. */
  private static void connect(SocketAddress address) throws SocketException {
    if (!(address instanceof InetSocketAddress && isOwn((InetSocketAddress) address))) {
      note("untraced", "connects to a server outside the JVM");
    }
  }

  /** Tomcat stops by connecting to itself through one of the machine's outer addresses. */
  private static boolean isOwn(InetSocketAddress address) throws SocketException {
    InetAddress host = address.getAddress();
    return host != null
        && ownPorts.contains(address.getPort())
        && (host.isLoopbackAddress()
            || host.isAnyLocalAddress()
            || NetworkInterface.getByInetAddress(host) != null);
  }
}
