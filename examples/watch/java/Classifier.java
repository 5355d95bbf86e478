import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.tensorflow.lite.Interpreter;

/** The part that the apps in this folder share. It is correct, and takes any model with one input. */
final class Classifier {
  final Interpreter interpreter;

  Classifier(String model) {
    interpreter = new Interpreter(new File(model));
  }

  int frameBytes() {
    return interpreter.getInputTensor(0).numBytes();
  }

  ByteBuffer classify(ByteBuffer frame) {
    ByteBuffer scores = ByteBuffer.allocateDirect(interpreter.getOutputTensor(0).numBytes());
    interpreter.run(frame, scores.order(ByteOrder.nativeOrder()));
    return scores;
  }

  void close() {
    interpreter.close();
  }
}
