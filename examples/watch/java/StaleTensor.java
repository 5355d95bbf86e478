import java.nio.ByteBuffer;

/** A view of the output is kept while the batch grows, which moves the output. */
final class StaleTensor {
  public static void main(String[] arguments) {
    Classifier classifier = new Classifier(arguments[0]);
    classifier.classify(ByteBuffer.allocateDirect(classifier.frameBytes()));
    ByteBuffer result = classifier.interpreter.getOutputTensor(0).asReadOnlyBuffer();

    int[] shape = classifier.interpreter.getInputTensor(0).shape().clone();
    shape[0] *= 8;
    classifier.interpreter.resizeInput(0, shape);
    classifier.interpreter.allocateTensors();

    ByteBuffer copy = ByteBuffer.allocateDirect(result.capacity()).order(result.order());
    copy.put(result); // The mistake.
    System.out.println(copy.getFloat(0));
    classifier.close();
  }
}
