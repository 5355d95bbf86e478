//! Where in the library a fault lies, in terms that hold across versions and build folders.

use case::Location;
use common::Frame;

/// How a source tree's folder is spelt in some build, and how a location spells it. The first that fits counts.
const ROOTS: [(&str, &str); 7] = [
    ("tensorflow/lite/", "tensorflow/lite/"),
    ("tensorflow/compiler/mlir/lite/", "tensorflow/lite/"),
    ("xnnpack/src/", "xnnpack/src/"),
    ("XNNPACK/src/", "xnnpack/src/"),
    // LiteRT's repository.
    ("tflite/kernels/", "tensorflow/lite/kernels/"),
    ("tflite/delegates/", "tensorflow/lite/delegates/"),
    ("tflite/core/", "tensorflow/lite/core/"),
];

/// What every operator calls, or is called by. A fault that shows in one of these lies elsewhere.
const GENERAL: [&str; 13] = [
    "internal/runtime_shape",
    "internal/types.h",
    "internal/common.",
    "internal/compatibility.h",
    "internal/tensor_ctypes",
    "kernels/kernel_util.h",
    "lite/string_util.cc",
    "lite/utils/string_utils.cc",
    "lite/core/",
    "lite/util.cc",
    "lite/interpreter.cc",
    "lite/signature_runner.cc",
    "xnnpack/src/xnnpack/",
];

/// The frame's file without the folder of the build, if it is TFLite's or XNNPACK's.
pub(super) fn source_file(frame: &Frame) -> Option<String> {
    let path = frame.file.as_deref()?;
    ROOTS.iter().find_map(|(spelt, root)| Some(format!("{root}{}", path.rsplit_once(spelt)?.1)))
}

/// Without its namespace, since an inlined frame has none. A lambda has no name, and goes by the function that calls it.
pub(super) fn bare_name(frame: &Frame) -> Option<&str> {
    frame.function.as_deref()?.rsplit("::").next().filter(|name| !name.is_empty() && !name.starts_with("operator"))
}

/// XNNPACK has one microkernel for each processor and tile, each in a file of its own: `NAME_ukernel_5x8__avx`.
pub(super) fn microkernel(function: &str) -> Option<String> {
    function.split_once("_ukernel").map(|(name, _)| format!("{name}_ukernel"))
}

/// That of the innermost frame outside the general helpers. A library without debug lines gives none.
pub fn location(frames: &[Frame]) -> Option<Location> {
    frames.iter().find_map(|frame| {
        let file = source_file(frame).filter(|file| GENERAL.iter().all(|helper| !file.contains(helper)))?;
        let function = bare_name(frame)?;
        Some(match microkernel(function) {
            Some(function) => {
                Location { file: file.split('/').take(3).collect::<Vec<_>>().join("/"), function, line: None }
            }
            None => Location { file, function: function.into(), line: frame.line },
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(file: &str, function: &str) -> Frame {
        let (function, file) = (Some(function.into()), Some(file.into()));
        Frame { function, file, line: Some(1), inlined: false, module: "library.so".into(), offset: 0, inferred: None }
    }

    #[test]
    fn a_location_is_the_same_in_another_version_and_folder() {
        let stacks = [
            [
                frame("tensorflow/lite/kernels/internal/runtime_shape.h", "Dims"),
                frame("tensorflow/lite/kernels/tile.cc", "tflite::ops::builtin::tile::Copy"),
            ],
            [
                frame("/usr/include/c++/12/vector", "at"),
                frame("/home/me/tensorflow/tensorflow/lite/kernels/tile.cc", "Copy"),
            ],
            [frame("ruy/pack.cc", "Pack"), frame("/src/LiteRT/tflite/kernels/tile.cc", "tile::Copy")],
        ];
        for stack in stacks {
            assert_eq!(location(&stack).unwrap().to_string(), "tensorflow/lite/kernels/tile.cc:Copy");
        }
    }

    #[test]
    fn a_microkernel_is_the_same_on_every_processor() {
        for (processor, tile) in [("avx", ""), ("neon", "_5x8")] {
            let file = format!("xnnpack/src/f32-vbinary/gen/f32-vadd-{processor}-u8.c");
            let found = location(&[frame(&file, &format!("xnn_f32_vadd_ukernel{tile}__{processor}_u8"))]);
            assert_eq!(found.unwrap().to_string(), "xnnpack/src/f32-vbinary:xnn_f32_vadd_ukernel");
        }
    }
}
