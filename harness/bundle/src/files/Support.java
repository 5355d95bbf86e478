import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CyclicBarrier;
import java.util.logging.LogManager;
import org.tensorflow.lite.Interpreter;

/** The buffers, mappings and threads of a repro. */
class Support {
  interface Calls {
    void make() throws Exception;
  }

  interface Round {
    void make(boolean last);
  }

  static {
    LogManager.getLogManager().reset();
  }

  static void step(int number, Calls calls) throws Exception {
    System.err.println("step " + number);
    try {
      calls.make();
    } catch (RuntimeException thrown) {
      System.err.println("step " + number + " was refused");
      thrown.printStackTrace();
    }
  }

  static RandomAccessFile scratchFile() throws Exception {
    return new RandomAccessFile(Files.createTempFile(Path.of("."), "scratch", "").toFile(), "rw");
  }

  /** A private copy of the model, placed some bytes into its file. */
  static RandomAccessFile copyOfModel(long offset) throws Exception {
    RandomAccessFile file = scratchFile();
    file.seek(offset);
    file.write(Files.readAllBytes(Path.of("model.tflite")));
    return file;
  }

  static ByteBuffer map(RandomAccessFile file, long offset, long size) throws Exception {
    return file.getChannel().map(FileChannel.MapMode.READ_WRITE, offset, size).order(ByteOrder.nativeOrder());
  }

  /** A direct buffer whose memory can be taken away, as that of a camera image or a bitmap can. */
  static ByteBuffer direct(int capacity) throws Exception {
    return map(scratchFile(), 0, capacity);
  }

  static void release(ByteBuffer direct) throws Exception {
    java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    ((sun.misc.Unsafe) field.get(null)).invokeCleaner(direct);
  }

  /** Reads a file into the buffer, once or over and over. */
  static void fill(ByteBuffer buffer, String name, boolean repeat) throws Exception {
    byte[] bytes = Files.readAllBytes(Path.of(name));
    for (int at = 0; at < buffer.remaining() && (repeat || at < bytes.length); at++) {
      buffer.put(buffer.position() + at, bytes[at % bytes.length]);
    }
  }

  /** For each input, a copy of what it holds. */
  static Object[] inputs(Interpreter interpreter) {
    return inputs(interpreter, -1, null);
  }

  /** The same, with one input given. */
  static Object[] inputs(Interpreter interpreter, int index, Object given) {
    Object[] inputs = new Object[interpreter.getInputTensorCount()];
    for (int input = 0; input < inputs.length; input++) {
      if (input != index) {
        interpreter.allocateTensors();
        ByteBuffer held = interpreter.getInputTensor(input).asReadOnlyBuffer();
        inputs[input] = ByteBuffer.allocate(held.capacity()).put(held).rewind();
      }
    }
    if (given != null) {
      inputs[index] = given;
    }
    return inputs;
  }

  static void copy(ByteBuffer to, ByteBuffer view) {
    to.put(view.duplicate().limit(Math.min(view.capacity(), to.remaining())));
  }

  /** Two threads start together, and each makes its calls so many times. */
  static void race(int rounds, Round... sides) throws Exception {
    CyclicBarrier barrier = new CyclicBarrier(2);
    Thread[] threads = new Thread[2];
    for (int side = 0; side < 2; side++) {
      Round calls = sides[side];
      threads[side] = new Thread(() -> {
        for (int round = 1; round <= rounds; round++) {
          try {
            if (round == 1) {
              barrier.await();
            }
            calls.make(round == rounds);
          } catch (Exception refused) {
            // A race goes on past a call that is refused.
          }
        }
      });
      threads[side].start();
    }
    threads[0].join();
    threads[1].join();
  }
}
