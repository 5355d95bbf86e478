# shellcheck shell=bash disable=SC2154 # variables come from common.sh
# The javaagent of `watch`. It holds nothing of TFLite's, and is the same on every architecture.

# compile_javaagent DIR. Agent.java says why the jar has three parts.
compile_javaagent() {
  local bin library from=$root/harness/watch/java libraries=/usr/share/java
  local classes=$1/work/classes/tflite/repro package=$1/work/jar/tflite/repro
  bin=$(jdk_folder)/bin
  say "compiling the javaagent"
  rm -rf "$1/work"
  (cd "$kit/source/tensorflow/lite" &&
    "$bin/javac" --release 11 -encoding UTF-8 -implicit:none -sourcepath java/src/main/java:delegates/nnapi/java/src/main/java \
      -cp "$libraries/checker-qual.jar:$libraries/asm.jar:$libraries/asm-commons.jar" -d "$1/work/classes" \
      "$from"/*.java "$from"/agent/*.java) >&2 || die "the javaagent did not compile"

  mkdir -p "$package"/{rewriter,hooks}/tflite/repro
  mv "$classes"/Agent* "$package"
  mv "$classes"/Rewriter* "$package/rewriter/tflite/repro"
  mv "$classes"/* "$package/hooks/tflite/repro"
  for library in asm asm-commons; do (cd "$package/rewriter" && "$bin/jar" xf "$libraries/$library.jar" org); done
  cp /usr/share/doc/libasm-java/copyright "$package/rewriter/LICENSE"
  printf 'Premain-Class: tflite.repro.Agent\nCan-Retransform-Classes: true\n' >"$1/work/manifest"
  "$bin/jar" cfm "$1/agent.jar" "$1/work/manifest" -C "$1/work/jar" .
  rm -r "$1/work"
}

need_javaagent() {
  need_source
  need_jdk
  packages libchecker-framework-java libasm-java
  provide javaagent "$(cat "$root"/scripts/setup/javaagent.sh "$root"/harness/watch/java/{.,agent}/*.java | digest)" compile_javaagent
}
