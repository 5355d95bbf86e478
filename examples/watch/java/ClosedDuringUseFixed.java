import java.nio.ByteBuffer;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;

/** The frames are stopped, and the camera's own thread closes the interpreter after the last of them. */
final class ClosedDuringUseFixed {
  public static void main(String[] arguments) throws Exception {
    Classifier classifier = new Classifier(arguments[0]);
    ByteBuffer frame = ByteBuffer.allocateDirect(classifier.frameBytes());
    ExecutorService camera = Executors.newSingleThreadExecutor(work -> new Thread(work, "camera"));
    System.out.println(camera.submit(() -> classifier.classify(frame.duplicate())).get().getFloat(0));
    AtomicBoolean isShown = new AtomicBoolean(true);
    camera.execute(() -> {
      while (isShown.get()) {
        classifier.classify(frame.duplicate());
      }
    });
    Thread.sleep(50);
    isShown.set(false);
    camera.execute(classifier::close);
    camera.shutdown();
  }
}
