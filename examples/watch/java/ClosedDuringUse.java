import java.nio.ByteBuffer;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The screen is left, and the main thread closes the interpreter while the camera's thread still has frames. */
final class ClosedDuringUse {
  public static void main(String[] arguments) throws Exception {
    Classifier classifier = new Classifier(arguments[0]);
    ByteBuffer frame = ByteBuffer.allocateDirect(classifier.frameBytes());
    ExecutorService camera = Executors.newSingleThreadExecutor(work -> new Thread(work, "camera"));
    camera.submit(() -> classifier.classify(frame.duplicate())).get();
    camera.execute(() -> {
      while (true) {
        classifier.classify(frame.duplicate());
      }
    });
    camera.shutdown();
    Thread.sleep(50);
    classifier.close(); // The mistake.
  }
}
