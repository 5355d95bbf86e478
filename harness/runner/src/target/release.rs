//! The release of TFLite that an app runs.

use super::RuntimeId;

/// Named as `--runtime` names releases, such as `tflite-2.17.0` or `litert-1.4.1`. The table need not have it.
#[derive(Clone, Debug)]
pub struct Release(pub String);

fn numbers(name: &str) -> Vec<u32> {
    name.split(['-', '.']).filter_map(|word| word.parse().ok()).collect()
}

impl Release {
    /// The runtime of the table that it is most like. LiteRT 1 continues TensorFlow Lite from 2.17, and its 2.0.3 calls
    /// itself TensorFlow Lite 2.21.
    pub(super) fn counterpart(&self) -> Option<RuntimeId> {
        let Release(name) = self;
        if let Ok(runtime) = name.parse() {
            return Some(runtime);
        }
        if name.starts_with("litert-") {
            let wheels = || RuntimeId::all().filter(|it| it.is_wheel() && it.to_string().starts_with("litert-"));
            return wheels().filter(|wheel| numbers(&wheel.to_string()) <= numbers(name)).last().or(wheels().next());
        }
        let like = match numbers(name)[..] {
            [..=1, ..] | [2, ..=15, ..] => "2.14",
            [2, 16..=20, ..] => "litert-1.0.0",
            [2, 21, ..] => "litert-2.0.3",
            [_, _, ..] => "current",
            _ => return None,
        };
        like.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_release_has_the_counterpart_of_its_time() {
        for (release, expected) in [
            ("tflite-1.13.1", "2.14"),
            ("tflite-2.9.0", "2.14"),
            ("tflite-2.21.0", "litert-2.0.3"),
            ("tflite-2.30.0", "current"),
            ("litert-2.0.3", "litert-2.0.3"),
            ("litert-2.0.9", "litert-2.0.3"),
            ("tflite-2.17.0", "litert-1.0.0"),
            ("litert-1.4.1", "litert-1.4.0"),
        ] {
            assert_eq!(super::Release(release.into()).counterpart().unwrap().to_string(), expected, "{release}");
        }
    }
}
