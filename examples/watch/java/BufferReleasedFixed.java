/** The image stays open until the run has returned. */
final class BufferReleasedFixed {
  public static void main(String[] arguments) throws Exception {
    Classifier classifier = new Classifier(arguments[0]);
    Image image = new Image(classifier.frameBytes());
    System.out.println(classifier.classify(image.pixels).getFloat(0));
    image.close();
    classifier.close();
  }
}
