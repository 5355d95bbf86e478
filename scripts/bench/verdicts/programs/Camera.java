package com.example.app;

import static com.example.app.App.mistake;
import static com.example.app.App.numbers;
import static com.example.app.App.release;

import java.io.RandomAccessFile;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import org.tensorflow.lite.Interpreter;

/** An app that runs model.bin on camera frames. */
public final class Camera {
  private static Interpreter interpreter;

  private static ByteBuffer direct(int size) {
    return ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
  }

  private static Object nextFrame() throws Exception {
    if (mistake("input-array")) return Array.newInstance(float.class, numbers("shape"));
    if (mistake("input-int-array")) return Array.newInstance(int.class, numbers("shape"));
    ByteBuffer frame = direct(mistake("input-bytes") ? numbers("bytes")[0] : interpreter.getInputTensor(0).numBytes());
    if ("big".equals(System.getenv("order"))) frame.order(ByteOrder.BIG_ENDIAN);
    if (System.getenv("fill") != null && !mistake("zeros")) {
      while (frame.hasRemaining()) frame.putInt(numbers("fill")[0]);
    }
    if (mistake("input-released")) release(frame);
    return frame;
  }

  private static Object newResult() throws Exception {
    if (mistake("output-array")) return Array.newInstance(float.class, numbers("shape"));
    ByteBuffer result = direct(mistake("output-bytes") ? numbers("bytes")[0] : interpreter.getOutputTensor(0).numBytes());
    if (mistake("output-released")) release(result);
    return result;
  }

  private static void analyze() throws Exception {
    Object frame = nextFrame();
    Object result = newResult();
    interpreter.run(frame, result);
    if (mistake("not-rewound")) interpreter.run(frame, result);
  }

  private static void setResolution(int side) {
    interpreter.resizeInput(0, new int[] {1, side, side, 3});
    interpreter.allocateTensors();
  }

  private static void drawOverlay() {
    ByteBuffer mask = interpreter.getOutputTensor(0).asReadOnlyBuffer();
    ByteBuffer overlay = direct(mask.capacity());
    setResolution(1024);
    overlay.put(mask);
  }

  /** Goes on after an exception, as an app does that drops a frame. */
  private static void previewLoop(int firstSide) {
    for (int round = 0; round < 100; round++) {
      try {
        if (mistake("two-threads")) setResolution(firstSide + 8 * round);
        analyze();
      } catch (Exception dropped) {
        continue;
      }
    }
  }

  private static void runInBackground() throws Exception {
    analyze();
    Thread worker = new Thread(() -> previewLoop(96), "analysis");
    worker.start();
    Thread.sleep(50);
    if (mistake("two-threads")) previewLoop(160);
    else interpreter.close();
    worker.join();
  }

  public static void main(String[] arguments) throws Exception {
    RandomAccessFile file = new RandomAccessFile("model.bin", "rw");
    ByteBuffer model = file.getChannel().map(FileChannel.MapMode.READ_ONLY, 0, file.length());
    interpreter = new Interpreter(model, new Interpreter.Options().setNumThreads(1));
    if (mistake("model-unmapped")) release(model);
    if (mistake("model-rewritten")) file.setLength(numbers("bytes")[0]);
    if (mistake("closed-during-run") || mistake("two-threads")) {
      runInBackground();
      return;
    }
    analyze();
    if (mistake("pointer-kept")) drawOverlay();
  }
}
