import java.io.File;
import java.io.RandomAccessFile;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Stands for a camera's image on Android: its pixels are in a mapping, which goes when the image is closed. */
final class Image {
  final ByteBuffer pixels;

  Image(int bytes) throws Exception {
    File backing = File.createTempFile("image", null);
    try (RandomAccessFile file = new RandomAccessFile(backing, "rw")) {
      pixels = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, bytes);
    } finally {
      backing.delete();
    }
  }

  void close() throws Exception {
    Field unsafe = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
    unsafe.setAccessible(true);
    unsafe.getType().getMethod("invokeCleaner", ByteBuffer.class).invoke(unsafe.get(null), pixels);
  }
}
