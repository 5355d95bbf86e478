package tflite.repro;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.Buffer;
import java.util.Map;
import java.util.Set;

/**
 * The javaagent that `tflite-repro watch` gives to each JVM. {@link Rewriter} makes TFLite's classes call the methods
 * here, which pass each call on to {@link Hooks}.
 *
 * <p>This class is on the boot class path, so that every class can call it. The other two lie in folders of the jar
 * and get class loaders of their own: the program never sees our copy of ASM, and the hooks see its copy of TFLite.
 */
public final class Agent {
  /** What the rewritten classes report. */
  public interface Listener {
    void enter(Object self, String method, Object[] arguments);

    void exit(Object result, boolean succeeded);

    void constructed(Object interpreter);

    void releasing(Buffer buffer);

    void reading(Buffer buffer);
  }

  private static Instrumentation instrumentation;
  private static volatile boolean hasStarted;
  /** Null until the program makes an interpreter, and for good if the trace cannot be written. */
  private static Listener listener;

  private Agent() {}

  public static void premain(String options, Instrumentation given) throws ReflectiveOperationException {
    instrumentation = given;
    ClassLoader loader = loaderOf("rewriter/", ClassLoader.getPlatformClassLoader());
    given.addTransformer((ClassFileTransformer) create(loader, "Rewriter"), true);
  }

  private static synchronized void start(ClassLoader ofTflite) {
    if (hasStarted) {
      return;
    }
    try {
      ClassLoader loader = loaderOf("hooks/", ofTflite);
      Map<String, Set<Module>> opened = Map.of("java.nio", Set.of(loader.getUnnamedModule()));
      instrumentation.redefineModule(Buffer.class.getModule(), Set.of(), Map.of(), opened, Set.of(), Map.of());
      listener = (Listener) create(loader, "Hooks");
      instrumentation.retransformClasses(Buffer.class);
      if (ModuleLayer.boot().findModule("jdk.unsupported").isPresent()) {
        instrumentation.retransformClasses(Class.forName("sun.misc.Unsafe"));
      }
    } catch (Exception | LinkageError error) {
      Throwable cause = error.getCause() == null ? error : error.getCause();
      System.err.println("tflite-repro: cannot watch this JVM: " + cause);
    }
    hasStarted = true;
  }

  private static ClassLoader loaderOf(String folder, ClassLoader parent) {
    return new URLClassLoader(new URL[] {Agent.class.getResource(folder)}, parent) {
      /** The program may have a copy of WatchedInterpreter too. */
      @Override
      protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        boolean isOurs = name.startsWith("tflite.repro.WatchedInterpreter") && findLoadedClass(name) == null;
        return isOurs ? findClass(name) : super.loadClass(name, resolve);
      }
    };
  }

  private static Object create(ClassLoader loader, String name) throws ReflectiveOperationException {
    return loader.loadClass("tflite.repro." + name).getConstructor().newInstance();
  }

  public static void enter(Object self, String method, Object[] arguments) {
    if (!hasStarted) {
      start(self.getClass().getClassLoader());
    }
    if (listener != null) {
      listener.enter(self, method, arguments);
    }
  }

  public static void returned(Object result) {
    if (listener != null) {
      listener.exit(result, true);
    }
  }

  public static void threw() {
    if (listener != null) {
      listener.exit(null, false);
    }
  }

  public static void constructed(Object interpreter) {
    if (listener != null) {
      listener.constructed(interpreter);
    }
  }

  public static void releasing(Buffer buffer) {
    if (buffer != null && buffer.isDirect()) {
      listener.releasing(buffer);
    }
  }

  /** This runs for each access to any direct buffer. A view of a tensor is read-only, and few others are. */
  public static void reading(Buffer buffer) {
    if (buffer.isReadOnly() && buffer.isDirect()) {
      listener.reading(buffer);
    }
  }
}
