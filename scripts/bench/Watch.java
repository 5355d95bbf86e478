import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.tensorflow.lite.Interpreter;

/**
 * What `watch` costs a Java program that runs a model on frame after frame. scripts/bench.sh runs it under `watch`.
 *
 * <pre>
 * Watch time MODEL SECONDS    the processor time of a frame, recorded and not
 * Watch memory MODEL CALLS    the heap in use after each tenth of the calls
 * </pre>
 */
final class Watch {
  private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
  /** A run is a copy in, an invoke and a copy out. */
  private static final int CALLS_IN_FRAME = 3, FRAMES_OF_AN_INTERPRETER = 100;

  private final Interpreter interpreter;
  private final ByteBuffer input, output;

  private Watch(String model) {
    interpreter = new Interpreter(new File(model), new Interpreter.Options().setNumThreads(1));
    input = ByteBuffer.allocateDirect(interpreter.getInputTensor(0).numBytes()).order(ByteOrder.nativeOrder());
    output = ByteBuffer.allocateDirect(interpreter.getOutputTensor(0).numBytes()).order(ByteOrder.nativeOrder());
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    if (arguments[0].equals("time")) {
      new Watch(arguments[1]).measureTime(Integer.parseInt(arguments[2]));
    } else {
      measureMemory(arguments[1], Long.parseLong(arguments[2]));
    }
  }

  /** In microseconds of processor time, which other programs on the machine do not take away. */
  private double frame() {
    long start = CLOCK.getCurrentThreadCpuTime();
    interpreter.run(input, output.clear());
    return (CLOCK.getCurrentThreadCpuTime() - start) / 1e3;
  }

  /** Each round is a frame of each kind on one interpreter, and the two take turns to go first. */
  private void measureTime(int seconds) throws ReflectiveOperationException {
    // The javaagent records nothing of an interpreter while this field of its own is empty.
    Field session = Interpreter.class.getSuperclass().getDeclaredField("tfliteRepro");
    session.setAccessible(true);
    Object[] kinds = {null, session.get(interpreter)};
    List<Double> alone = new ArrayList<>(), added = new ArrayList<>();
    for (long end = CLOCK.getCurrentThreadCpuTime() + seconds * 1_000_000_000L; CLOCK.getCurrentThreadCpuTime() < end; ) {
      double[] times = new double[2];
      for (int turn = 0; turn < 2; turn++) {
        int kind = (alone.size() + turn) % 2;
        session.set(interpreter, kinds[kind]);
        times[kind] = frame();
      }
      alone.add(times[0]);
      added.add(times[1] - times[0]);
    }
    double base = median(alone), more = median(added);
    System.out.printf("medians of %d rounds: a frame takes %.0f us, and %+.0f us when watched, or %+.2f%%%n",
        alone.size(), base, more, 100 * more / base);
  }

  private static double median(List<Double> values) {
    Collections.sort(values);
    return values.get(values.size() / 2);
  }

  /** Interpreters come and go too. All that the javaagent keeps is on the heap, but for the trace's own 4 MiB. */
  private static void measureMemory(String model, long calls) {
    System.out.printf("kB of heap in use after each tenth of %d calls:", calls);
    for (long tenth = 1, made = 0; tenth <= 10; tenth++) {
      for (; made < calls * tenth / 10; made += FRAMES_OF_AN_INTERPRETER * CALLS_IN_FRAME) {
        Watch app = new Watch(model);
        for (int count = 0; count < FRAMES_OF_AN_INTERPRETER; count++) {
          app.frame();
        }
        app.interpreter.close();
      }
      // An interpreter has a finalizer, and so goes in the second collection.
      System.gc();
      System.runFinalization();
      System.gc();
      System.out.printf(" %d", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1024);
    }
    System.out.println();
  }
}
