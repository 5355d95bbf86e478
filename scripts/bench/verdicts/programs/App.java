package com.example.app;

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.Arrays;
import sun.misc.Unsafe;

/** What the Java programs share. Each keeps every rule, unless the variable MISTAKE names one of its mistakes. */
final class App {
  static boolean mistake(String name) {
    return name.equals(System.getenv("MISTAKE"));
  }

  static int[] numbers(String setting) {
    return Arrays.stream(System.getenv(setting).split(",")).mapToInt(Integer::parseInt).toArray();
  }

  /** Takes a direct buffer's memory away, as closing a camera's image does. */
  static void release(ByteBuffer buffer) throws ReflectiveOperationException {
    Field field = Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    ((Unsafe) field.get(null)).invokeCleaner(buffer);
  }
}
