package tflite.repro;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.commons.AdviceAdapter;

/** Adds calls of {@link Agent} to classes as they are loaded. It adds no method, so stack traces stay as they were. */
public final class Rewriter implements ClassFileTransformer, Opcodes {
  private static final String AGENT = "tflite/repro/Agent";
  private static final String INTERPRETER = "org/tensorflow/lite/Interpreter";
  private static final String INTERPRETER_IMPL = "org/tensorflow/lite/InterpreterImpl";
  private static final String NATIVE_WRAPPER = "org/tensorflow/lite/NativeInterpreterWrapper";
  private static final String TENSOR_IMPL = "org/tensorflow/lite/TensorImpl";
  private static final String BUFFER = "java/nio/Buffer";
  private static final String UNSAFE = "sun/misc/Unsafe";
  private static final Set<String> OF_TFLITE = Set.of(INTERPRETER, INTERPRETER_IMPL, NATIVE_WRAPPER, TENSOR_IMPL);
  private static final Set<String> OF_THE_JDK = Set.of(BUFFER, UNSAFE);

  /** Where a class file has its version, and the newest that Debian 12's ASM agrees to read: Java 20's. */
  private static final int VERSION_AT = 7;
  private static final byte NEWEST_READ = 64;

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
    // The JDK's classes are rewritten only when the agent asks, once the program has made an interpreter.
    if (name == null || !(OF_TFLITE.contains(name) || (loaded != null && OF_THE_JDK.contains(name)))) {
      return null;
    }
    byte[] readable = bytes.clone();
    readable[VERSION_AT] = (byte) Math.min(bytes[VERSION_AT], NEWEST_READ);
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    new ClassReader(readable).accept(new ClassChanges(name, writer), ClassReader.EXPAND_FRAMES);
    byte[] rewritten = writer.toByteArray();
    rewritten[VERSION_AT] = bytes[VERSION_AT];
    return rewritten;
  }

  private static final class ClassChanges extends ClassVisitor {
    private final String owner;

    ClassChanges(String owner, ClassVisitor next) {
      super(ASM9, next);
      this.owner = owner;
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] thrown) {
      MethodVisitor next = super.visitMethod(access, name, type, signature, thrown);
      boolean isConstructor = name.equals("<init>");
      switch (owner) {
        case INTERPRETER:
        case INTERPRETER_IMPL:
          if (isConstructor && owner.equals(INTERPRETER_IMPL)) {
            return new AfterConstructing(next, access, name, type);
          }
          boolean isApi = !isConstructor && (access & (ACC_PUBLIC | ACC_STATIC)) == ACC_PUBLIC;
          return isApi ? new Around(next, access, name, type) : next;
        case NATIVE_WRAPPER:
          // Every way of making an interpreter comes here, with its model and its options.
          return isConstructor && type.endsWith("Options;)V") ? new Around(next, access, name, type) : next;
        case TENSOR_IMPL:
          return name.equals("asReadOnlyBuffer") ? new Around(next, access, name, type) : next;
        case BUFFER:
          // From Java 17 on, a direct buffer calls one of these before each access.
          return name.equals("scope") || name.equals("session") ? new Before(next, 0, "reading") : next;
        default:
          return name.equals("invokeCleaner") ? new Before(next, 1, "releasing") : next;
      }
    }

    @Override
    public void visitEnd() {
      if (owner.equals(INTERPRETER_IMPL) || owner.equals(TENSOR_IMPL)) {
        super.visitField(ACC_SYNTHETIC, "tfliteRepro", "Ljava/lang/Object;", null, null).visitEnd();
      }
      super.visitEnd();
    }
  }

  /** Reports a method's arguments, and then its result or that it threw. */
  private static final class Around extends AdviceAdapter {
    private final Label start = new Label();

    Around(MethodVisitor next, int access, String name, String type) {
      super(ASM9, next, access, name, type);
    }

    @Override
    protected void onMethodEnter() {
      loadThis();
      push(getName());
      loadArgArray();
      callAgent(mv, "enter", "Ljava/lang/Object;Ljava/lang/String;[Ljava/lang/Object;");
      mv.visitLabel(start);
    }

    @Override
    protected void onMethodExit(int instruction) {
      if (instruction != ATHROW) {
        mv.visitInsn(instruction == ARETURN ? DUP : ACONST_NULL);
        callAgent(mv, "returned", "Ljava/lang/Object;");
      }
    }

    @Override
    public void visitMaxs(int stack, int locals) {
      Label handler = new Label();
      // It is added last, so the method's own handlers come first.
      mv.visitTryCatchBlock(start, handler, handler, null);
      mv.visitLabel(handler);
      mv.visitFrame(F_NEW, 0, new Object[0], 1, new Object[] {"java/lang/Throwable"});
      callAgent(mv, "threw", "");
      mv.visitInsn(ATHROW);
      super.visitMaxs(stack, locals);
    }
  }

  private static final class AfterConstructing extends AdviceAdapter {
    AfterConstructing(MethodVisitor next, int access, String name, String type) {
      super(ASM9, next, access, name, type);
    }

    @Override
    protected void onMethodExit(int instruction) {
      if (instruction != ATHROW) {
        loadThis();
        callAgent(mv, "constructed", "Ljava/lang/Object;");
      }
    }
  }

  /** Reports the buffer in one of a method's variables. */
  private static final class Before extends MethodVisitor {
    private final int variable;
    private final String hook;

    Before(MethodVisitor next, int variable, String hook) {
      super(ASM9, next);
      this.variable = variable;
      this.hook = hook;
    }

    @Override
    public void visitCode() {
      super.visitCode();
      mv.visitVarInsn(ALOAD, variable);
      callAgent(mv, hook, "Ljava/nio/Buffer;");
    }
  }

  private static void callAgent(MethodVisitor code, String method, String parameters) {
    code.visitMethodInsn(INVOKESTATIC, AGENT, method, "(" + parameters + ")V", false);
  }
}
