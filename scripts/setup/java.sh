# shellcheck shell=bash disable=SC2154 # variables come from common.sh and tflite.sh
# TFLite's own Java classes and JNI library, for the host.

prepare_java() {
  need_jdk
  packages libchecker-framework-java
}

compile_java() {
  local jdk classes=$3/classes
  jdk=$(jdk_folder)
  say "compiling TFLite's Java classes and JNI library ($1); an interrupted build resumes"
  alone "${2##*/}" tflite_make "$host" "$1" -j"$(nproc)" OBJ="$2" OUT="$3" JDK="$jdk" | count_objects "the JNI library" ||
    die "the JNI library did not compile"
  ln -sf libtensorflowlite_jni.so "$3/$runtime_name"
  ln -sfn "$jdk" "$3/jdk"
  find "$kit"/source/tensorflow/lite/{.,delegates/nnapi}/java/src/main/java -name '*.java' -print0 |
    xargs -0 "$jdk/bin/javac" -nowarn -encoding UTF-8 -cp /usr/share/java/checker-qual.jar -d "$classes/tensorflow-lite" >&2
  "$jdk/bin/jar" cf "$3/tensorflow-lite.jar" -C "$classes/tensorflow-lite" .
  "$jdk/bin/javac" -cp "$3/tensorflow-lite.jar" -d "$classes/driver" "$root/harness/exec/java/Driver.java" >&2
  "$jdk/bin/jar" cf "$3/driver.jar" -C "$classes/driver" .
  rm -r "$classes"
}

# need_tflite_java asan|plain, after prepare_tflite and prepare_java
need_tflite_java() {
  local objects
  objects=$(objects_of "$host" "$1")
  provide "runtimes/2.14/$host-$1-java" "$(link_key "$objects" <(jdk_folder) "$root"/{scripts/setup/java.sh,harness/exec/java/Driver.java})" \
    compile_java "$1" "$objects"
}
