import java.nio.ByteBuffer;

/** The output is copied before the batch grows. */
final class StaleTensorFixed {
  public static void main(String[] arguments) {
    Classifier classifier = new Classifier(arguments[0]);
    classifier.classify(ByteBuffer.allocateDirect(classifier.frameBytes()));
    ByteBuffer result = classifier.interpreter.getOutputTensor(0).asReadOnlyBuffer();
    ByteBuffer copy = ByteBuffer.allocateDirect(result.capacity()).order(result.order());
    copy.put(result);

    int[] shape = classifier.interpreter.getInputTensor(0).shape().clone();
    shape[0] *= 8;
    classifier.interpreter.resizeInput(0, shape);
    classifier.interpreter.allocateTensors();

    System.out.println(copy.getFloat(0));
    classifier.close();
  }
}
