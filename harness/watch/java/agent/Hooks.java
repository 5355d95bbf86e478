package tflite.repro;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.tensorflow.lite.InterpreterApi;
import org.tensorflow.lite.Tensor;
import tflite.repro.WatchedInterpreter.OnBreach;
import tflite.repro.WatchedInterpreter.Port;
import tflite.repro.WatchedInterpreter.Recorder;
import tflite.repro.WatchedInterpreter.Session;
import tflite.repro.WatchedInterpreter.Use;

/** Hands what {@link Agent} sees to the recorder of {@link WatchedInterpreter}. Nothing here throws at the program. */
public final class Hooks implements Agent.Listener {
  /** Where a thread is. TFLite's methods call each other, as does the recorder, and only the outermost counts. */
  private static final class Position {
    int depth;
    Object self;
    Use use;
    /** A constructor's use, which ends when the interpreter around the native one is whole. */
    Use creating;
  }

  private final ThreadLocal<Position> positions = ThreadLocal.withInitial(Position::new);
  private final Field sessionOfInterpreter = addedField("InterpreterImpl");
  private final Field portOfTensor = addedField("TensorImpl");
  private final Recorder recorder = new Recorder(new File(System.getenv("TFLITE_REPRO_TRACES")), OnBreach.RECORD);

  public Hooks() throws IOException, ReflectiveOperationException {}

  private static Field addedField(String type) throws ReflectiveOperationException {
    Field field = Hooks.class.getClassLoader().loadClass("org.tensorflow.lite." + type).getDeclaredField("tfliteRepro");
    field.setAccessible(true);
    return field;
  }

  @Override
  public void enter(Object self, String method, Object[] arguments) {
    Position position = positions.get();
    if (position.depth++ > 0) {
      return;
    }
    position.self = self;
    safely(() -> {
      if (self instanceof InterpreterApi) {
        // The finalizer also closes an interpreter whose constructor threw.
        Session session = (Session) sessionOfInterpreter.get(self);
        position.use = session == null ? null : recorder.begin(session, method, arguments);
      } else if (!(self instanceof Tensor)) {
        Object model = arguments[0] instanceof String ? new File((String) arguments[0]) : arguments[0];
        position.creating = recorder.beginCreating(model, (InterpreterApi.Options) arguments[1], "Interpreter");
      }
    });
  }

  @Override
  public void exit(Object result, boolean succeeded) {
    Position position = positions.get();
    if (position.depth == 1) {
      safely(() -> finish(position, result, succeeded));
      position.self = position.use = null;
    }
    position.depth--;
  }

  private void finish(Position position, Object result, boolean succeeded) throws IllegalAccessException {
    if (position.use != null) {
      recorder.end(position.use, succeeded);
      if (succeeded && position.use.port != null) {
        portOfTensor.set(result, position.use.port);
      }
    } else if (position.self instanceof Tensor) {
      Port port = (Port) portOfTensor.get(position.self);
      if (succeeded && port != null) {
        recorder.tookView(port, (ByteBuffer) result);
      }
    } else if (position.creating != null && !succeeded) {
      recorder.end(position.creating, false);
      position.creating = null;
    }
  }

  @Override
  public void constructed(Object interpreter) {
    Position position = positions.get();
    Use use = position.creating;
    if (use != null && position.depth == 0) {
      position.creating = null;
      position.depth++;
      safely(() -> {
        use.session.real = (InterpreterApi) interpreter;
        sessionOfInterpreter.set(interpreter, use.session);
        recorder.end(use, true);
      });
      position.depth--;
    }
  }

  @Override
  public void releasing(Buffer buffer) {
    safely(() -> recorder.releasing(buffer, "invokeCleaner"));
  }

  @Override
  public void reading(Buffer buffer) {
    if (recorder.mayHaveLostViews && positions.get().depth == 0) {
      safely(() -> recorder.reading(buffer));
    }
  }

  private interface Work {
    void run() throws IllegalAccessException;
  }

  /** A call that could not be recorded is counted, so that the trace is no pass. */
  private void safely(Work work) {
    try {
      work.run();
    } catch (IllegalAccessException | RuntimeException | LinkageError failure) {
      recorder.countUnchecked();
    }
  }
}
