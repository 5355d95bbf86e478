/** The camera takes its image back before the model has read it. */
final class BufferReleased {
  public static void main(String[] arguments) throws Exception {
    Classifier classifier = new Classifier(arguments[0]);
    Image image = new Image(classifier.frameBytes());
    image.close(); // The mistake.
    System.out.println(classifier.classify(image.pixels).getFloat(0));
    classifier.close();
  }
}
