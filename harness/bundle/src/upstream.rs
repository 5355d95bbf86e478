//! Where a fault of the runtime is to be reported.
//!
//! The `SECURITY.md` of LiteRT and of TensorFlow count memory corruption as a vulnerability only when a
//! production-grade, benign model reaches it. Every other crash belongs in LiteRT's public tracker.

use runner::{Class, Crash, Hex, Outcome, Run};
use scenario::{Blame, Case, FileRef, Model, Reach, Step};
use serde::Serialize;
use triage::{Access, Signal};

/// An address below this comes from a null pointer.
const NULL_PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Channel {
    Public,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Harm {
    /// An abort, a division by zero or a null pointer.
    OnlyStops,
    StrayRead,
    /// A stray write, a use of freed memory, or a wild access that may be either.
    Corrupts,
}

fn harm(crash: &Crash) -> Harm {
    match &crash.class {
        Class::Signal(Signal::Segv | Signal::Bus) if crash.fault_address.is_some_and(|Hex(at)| at < NULL_PAGE) => {
            Harm::OnlyStops
        }
        Class::Detected(name) if name.contains("free") => Harm::Corrupts,
        Class::Signal(Signal::Segv | Signal::Bus) | Class::Detected(_) => {
            if crash.access == Some(Access::Read) {
                Harm::StrayRead
            } else {
                Harm::Corrupts
            }
        }
        Class::Signal(_) | Class::Panic => Harm::OnlyStops,
    }
}

/// Whether a model whose input has this signature, with -1 for each dynamic dimension, is meant to take this shape.
fn is_declared(signature: &[i32], shape: &[i32]) -> bool {
    signature.len() == shape.len()
        && signature.iter().zip(shape).all(|(&declared, &size)| size == declared || (declared == -1 && size > 0))
}

/// A model that cannot be read here gets the benefit of the doubt.
fn keeps_declared_shapes(case: &Case, file: &FileRef) -> bool {
    let model = std::fs::File::open(&file.path).ok().and_then(|file| triage::model::Model::read(file).ok());
    let Some(model) = model else { return true };
    case.steps.iter().all(|step| match step {
        // A runner numbers the inputs in another order, so any input's signature will do.
        Step::Resize { shape, .. } => model.inputs.iter().any(|input| is_declared(&input.shape_signature, shape)),
        _ => true,
    })
}

/// Whether a real model, used as it is meant to be, may suffer this harm.
fn may_be_vulnerability(case: &Case, harm: Harm) -> bool {
    match &case.model {
        Model::File(file) => harm != Harm::OnlyStops && keeps_declared_shapes(case, file),
        // Ours are no production models. But what one does at the shapes that it declares, a real one may do.
        generated => harm == Harm::Corrupts && case.reach(&[]) != Reach::Any && !generated.may_be_invalid(),
    }
}

impl Channel {
    /// There is none unless the fault is the runtime's.
    pub(crate) fn of(case: &Case, run: &Run) -> Option<Channel> {
        let crash = run.crash.as_ref().filter(|_| run.outcome == Outcome::Crash);
        let is_private = crash.is_some_and(|crash| may_be_vulnerability(case, harm(crash)));
        (run.blame == Some(Blame::Runtime)).then_some(if is_private { Channel::Private } else { Channel::Public })
    }

    /// A paragraph of Markdown.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Channel::Public => {
                "Report it in [LiteRT's public tracker](https://github.com/google-ai-edge/LiteRT/issues), which takes \
                 TensorFlow Lite's bugs too."
            }
            Channel::Private => {
                "**Do not post this in public. It is a memory fault that a real model may reach at its declared shapes, \
                 which upstream may count as a vulnerability. Use the private channel in \
                 [LiteRT's security policy](https://github.com/google-ai-edge/LiteRT/blob/main/SECURITY.md).**"
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use scenario::{Element, Graph, Synthetic};

    use super::*;

    fn crash(class: &str, access: Option<&str>, address: &str) -> Crash {
        let fields = serde_json::json!({
            "class": class, "access": access, "fault_address": address,
            "registers": {}, "frames": [], "freed_at": [], "allocated_at": [],
        });
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn only_a_stray_access_can_be_corruption() {
        assert_eq!(harm(&crash("SIGFPE", None, "0x7f0000")), Harm::OnlyStops);
        assert_eq!(harm(&crash("SIGSEGV", None, "0x10")), Harm::OnlyStops);
        assert_eq!(harm(&crash("SIGSEGV", None, "0x7f0000")), Harm::Corrupts);
        assert_eq!(harm(&crash("heap-buffer-overflow", Some("read"), "0x7f0000")), Harm::StrayRead);
        assert_eq!(harm(&crash("heap-buffer-overflow", Some("write"), "0x7f0000")), Harm::Corrupts);
        assert_eq!(harm(&crash("heap-use-after-free", Some("read"), "0x7f0000")), Harm::Corrupts);
    }

    #[test]
    fn a_fault_is_private_only_at_shapes_that_the_model_declares() {
        let generated = Synthetic::new(Graph::Increment, Element::Float32, vec![2, 3]);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.tflite");
        std::fs::write(&path, generated.to_bytes()).unwrap();
        let (generated, users) = (Model::Synthetic(generated), Model::File(FileRef { path, sha256: String::new() }));
        let is_private = |model: &Model, shape: Option<&[i32]>, harm| {
            let mut case = Case::plain_use(model);
            case.steps.extend(shape.map(|shape| Step::Resize { on: 0, input: 0, shape: shape.into() }));
            may_be_vulnerability(&case, harm)
        };
        assert!(is_private(&generated, None, Harm::Corrupts));
        assert!(!is_private(&generated, None, Harm::StrayRead));
        assert!(!is_private(&generated, Some(&[2, 4]), Harm::Corrupts));
        assert!(is_private(&generated.declaring_dynamic().unwrap(), Some(&[2, 4]), Harm::Corrupts));
        assert!(is_private(&users, Some(&[2, 4]), Harm::StrayRead));
        assert!(!is_private(&users, Some(&[2, 0]), Harm::Corrupts));
        assert!(!is_private(&users, Some(&[2, 3, 1]), Harm::Corrupts));
        assert!(!is_private(&users, None, Harm::OnlyStops));
    }
}
