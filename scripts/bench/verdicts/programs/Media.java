package com.example.app;

import static com.example.app.App.mistake;
import static com.example.app.App.numbers;
import static com.example.app.App.release;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.zip.Deflater;
import org.tensorflow.lite.Interpreter;

/** An app whose mistakes are all with other libraries. Where there is a model.bin it also uses TFLite, correctly. */
public final class Media {
  private static final class Preview {
    static void start() {
      Interpreter interpreter = new Interpreter(new File("model.bin"));
      interpreter.run(
          ByteBuffer.allocateDirect(interpreter.getInputTensor(0).numBytes()),
          ByteBuffer.allocateDirect(interpreter.getOutputTensor(0).numBytes()));
    }
  }

  private static void queueSamples(int size) throws Exception {
    ByteBuffer samples = ByteBuffer.allocateDirect(size);
    ByteBuffer queue = ByteBuffer.allocateDirect(mistake("queue-short") ? size / 4 : size);
    if (mistake("samples-released")) release(samples);
    queue.put(samples);
  }

  private static void uploadFrame(int size) throws Exception {
    ByteBuffer frame = ByteBuffer.allocateDirect(size);
    byte[] packed = new byte[size];
    Deflater deflater = new Deflater();
    deflater.setInput(frame);
    deflater.finish();
    if (mistake("zlib-input-released")) release(frame);
    deflater.deflate(packed);
  }

  public static void main(String[] arguments) throws Exception {
    if (new File("model.bin").exists()) Preview.start();
    queueSamples(numbers("bytes")[0]);
    uploadFrame(numbers("bytes")[0]);
  }
}
