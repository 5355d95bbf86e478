//! Where in the library a fault lies, in terms that hold across versions and build folders.

use serde::{Deserialize, Serialize};

use super::result::Run;
use crate::Frame;

/// A source file and a function in it, written `tensorflow/lite/kernels/gather.cc:Gather`.
///
/// It has no line number, since those change with each version, and no namespace, since an inlined frame has none.
/// Stored lists and campaigns may have a line in place of the function; see [`Run::is_at`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Place(String);

/// How a source tree's folder is spelt in some build, and how a place spells it. The first that fits counts.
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

fn is_general(file: &str) -> bool {
    GENERAL.iter().any(|helper| file.contains(helper))
}

/// The frame's file without the folder of the build, if it is TFLite's or XNNPACK's and no general helper.
fn telling_file(frame: &Frame) -> Option<String> {
    let path = frame.file.as_deref()?;
    let file = ROOTS.iter().find_map(|(spelt, root)| Some(format!("{root}{}", path.rsplit_once(spelt)?.1)))?;
    Some(file).filter(|file| !is_general(file))
}

impl Place {
    /// That of the innermost frame that tells one fault from another.
    pub fn of(frames: &[Frame]) -> Option<Place> {
        Place::with_line(frames).map(|(place, _)| place)
    }

    /// The same, with the line in that frame. A microkernel has none, since its file depends on the processor.
    pub fn with_line(frames: &[Frame]) -> Option<(Place, Option<u32>)> {
        frames.iter().find_map(|frame| {
            let file = telling_file(frame)?;
            let function = frame.function.as_deref()?.rsplit("::").next()?;
            // A lambda has no name of its own, and goes by the function that calls it.
            if function.is_empty() || function.starts_with("operator") {
                return None;
            }
            // XNNPACK has one microkernel for each processor and tile, each in a file of its own: `NAME_ukernel_5x8__avx`.
            if let Some((name, _)) = function.split_once("_ukernel") {
                let folder: Vec<&str> = file.split('/').take(3).collect();
                return Some((Place(format!("{}:{name}_ukernel", folder.join("/"))), None));
            }
            Some((Place(format!("{file}:{function}")), frame.line))
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(&self.0)
    }
}

impl Run {
    /// Where its fault lies. A library without debug lines gives none.
    pub fn place(&self) -> Option<Place> {
        Place::of(&self.crash.as_ref()?.frames)
    }

    /// Whether its fault lies at a stored place, which may also be a file and a line of the runtime that ran.
    pub fn is_at(&self, stored: &str) -> bool {
        self.crash.as_ref().is_some_and(|crash| frames_are_at(&crash.frames, stored))
    }
}

/// See [`Run::is_at`].
pub fn frames_are_at(frames: &[Frame], stored: &str) -> bool {
    let by_line = frames.iter().find_map(|frame| {
        let file = frame.file.as_deref().filter(|file| file.starts_with("tensorflow/") && !is_general(file))?;
        // The compiler gives no line to code that it has merged from several.
        Some(format!("{file}:{}", frame.line.map(|line| line.to_string()).or(frame.function.clone())?))
    });
    Place::of(frames).is_some_and(|place| place.0 == stored) || by_line.as_deref() == Some(stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(file: &str, line: u32, function: &str) -> Frame {
        let (function, file) = (Some(function.into()), Some(file.into()));
        Frame { function, file, line: Some(line), inlined: false, module: "library.so".into(), offset: 0 }
    }

    #[test]
    fn a_place_is_the_same_in_another_version_and_folder() {
        let stacks = [
            [
                frame("tensorflow/lite/kernels/internal/runtime_shape.h", 90, "Dims"),
                frame("tensorflow/lite/kernels/tile.cc", 40, "tflite::ops::builtin::tile::Copy"),
            ],
            [
                frame("/usr/include/c++/12/vector", 7, "at"),
                frame("/home/me/tensorflow/tensorflow/lite/kernels/tile.cc", 55, "Copy"),
            ],
            [frame("ruy/pack.cc", 1, "Pack"), frame("/src/LiteRT/tflite/kernels/tile.cc", 61, "tile::Copy")],
        ];
        for stack in stacks {
            assert_eq!(Place::of(&stack).unwrap().as_str(), "tensorflow/lite/kernels/tile.cc:Copy");
        }
    }

    #[test]
    fn a_microkernel_is_the_same_on_every_processor() {
        for (processor, tile) in [("avx", ""), ("neon", "_5x8")] {
            let file = format!("xnnpack/src/f32-vbinary/gen/f32-vadd-{processor}-u8.c");
            let place = Place::of(&[frame(&file, 30, &format!("xnn_f32_vadd_ukernel{tile}__{processor}_u8"))]);
            assert_eq!(place.unwrap().as_str(), "xnnpack/src/f32-vbinary:xnn_f32_vadd_ukernel");
        }
    }

    #[test]
    fn a_stored_place_may_have_a_line() {
        let stack = [frame("tensorflow/lite/kernels/tile.cc", 40, "tile::Copy")];
        assert!(frames_are_at(&stack, "tensorflow/lite/kernels/tile.cc:40"));
        assert!(frames_are_at(&stack, "tensorflow/lite/kernels/tile.cc:Copy"));
        assert!(!frames_are_at(&stack, "tensorflow/lite/kernels/tile.cc:41"));
    }
}
