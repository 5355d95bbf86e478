# What a program on TFLite's C++ API needs of a build. tflite.mk and current.mk include this file.

# The library exports these beside its C API. Its own calls to them stay direct.
cpp_classes := Subgraph MMAPAllocation MemoryAllocation FileCopyAllocation MutableOpResolver StderrReporter ErrorReporter \
  ops::builtin::BuiltinOpResolver ops::builtin::BuiltinOpResolverWithoutDefaultDelegates
cpp_exports := extern "C++" { tflite::impl::*; tflite::DefaultErrorReporter*; tflite::ValidateErrorReporter*; \
  tflite::GetAllocationFromFile?char*; $(foreach class,$(cpp_classes),tflite::$(class)::*; vtable?for?tflite::$(class); \
  typeinfo?for?tflite::$(class);) };
# Not -Bsymbolic, with which the loader too would look in the library first.
cpp_link_flags := -Wl,--dynamic-list=$(dir $(lastword $(MAKEFILE_LIST)))preemptible.lds
cpp_headers := optional_debug_tools.h interpreter.h interpreter_builder.h model.h model_builder.h kernels/register.h \
  c/c_api.h delegates/xnnpack/xnnpack_delegate.h

# $(call write_cpp,FLAGS,ROOTS): those headers with all that they include, and the objects as a static library.
# ROOTS are the folders, other than this one, in which FLAGS has the compiler look.
define write_cpp
mkdir -p $(OUT)/cpp/include
printf '#include "tensorflow/lite/%s"\n' $(cpp_headers) | $(CXX) -std=c++17 $1 -MM -x c++ - | tr -s ' \\' '\n' | grep '\.h$$' | \
  while read -r file; do install -Dm644 "$$file" "$(OUT)/cpp/include/$$(sed $(2:%=-e 's,^%/,,') <<<"$$file")" || exit; done
$(file >$(OUT)/members.txt,$(sort $(objects)))
ar rcT $(OUT)/cpp/libtensorflow-lite.a @$(OUT)/members.txt
rm $(OUT)/members.txt
endef
