//! A model from the operator table, as a case names it.

use arbitrary::Unstructured;
use serde::{Deserialize, Serialize};

use super::element::Element;
use super::form::Form;
use super::port::Port;
use super::variant::{self, Edit, old_spelling};
use super::{file, table};
use crate::is_default;

/// A form of the operator table, or a variant of one. Its outputs are not checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct OperatorModel {
    /// The name of the form.
    pub form: String,
    pub element: Element,
    /// Stores its axes, indices and sizes in the model, where they are otherwise inputs.
    #[serde(skip_serializing_if = "is_default")]
    pub constant: bool,
    /// Declares the dynamic dimensions that the table gives its inputs. No converter writes a variant, so it has none.
    #[serde(skip_serializing_if = "is_default")]
    pub dynamic: bool,
    /// Applied in this order. With any edit the model is a variant, which need not be valid.
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<Edit>,
}

/// As a file has it, where `form` may still carry edits in their old spelling.
#[derive(Deserialize)]
#[serde(rename = "OperatorModel", deny_unknown_fields)]
struct Stored {
    form: String,
    element: Element,
    #[serde(default)]
    constant: bool,
    #[serde(default)]
    dynamic: bool,
    #[serde(default)]
    edits: Vec<Edit>,
}

impl TryFrom<Stored> for OperatorModel {
    type Error = String;

    fn try_from(Stored { form, element, constant, dynamic, edits }: Stored) -> Result<Self, String> {
        let Some((name, old_edits)) = form.split_once(' ') else {
            return Ok(OperatorModel { form, element, constant, dynamic, edits });
        };
        let edits = [old_spelling::read_edits(table::find(name)?, old_edits)?, edits].concat();
        Ok(OperatorModel { form: name.into(), element, constant, dynamic, edits })
    }
}

impl OperatorModel {
    /// The form as it stands in the table, with its parameters as inputs.
    pub fn new(form: &str, element: Element) -> Self {
        OperatorModel { form: form.into(), element, constant: false, dynamic: false, edits: Vec::new() }
    }

    /// Without the edits. Only for a model of a valid case.
    pub fn form(&self) -> &'static Form {
        table::find(&self.form).expect("a valid case names a form of the table")
    }

    /// The same model with one edit fewer, in every way.
    pub fn less_varied(&self) -> Vec<OperatorModel> {
        let without = |index| {
            let mut model = self.clone();
            model.edits.remove(index);
            model
        };
        (0..self.edits.len()).map(without).filter(|model| model.validate().is_ok()).collect()
    }

    /// Whether it is a variant whose parts disagree, as when one tensor alone has another type. It may well run clean at
    /// its own shapes, with an overflow hidden in the arena, and is still no valid model.
    pub fn has_mismatched_parts(&self) -> bool {
        let has_new_constants = self.edits.iter().any(|edit| matches!(edit, Edit::ToggleConstant { .. }));
        self.edits.iter().any(|edit| edit.is_mismatch(self.form().graphs.len() > 1, has_new_constants))
    }

    /// Adds a random edit. The result may be too large to be valid.
    pub fn vary(&mut self, u: &mut Unstructured) -> arbitrary::Result<()> {
        self.dynamic = false;
        variant::vary(self.form(), &mut self.edits, u)
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let form = table::find(&self.form)?;
        if !form.elements.contains(&self.element) {
            return Err(format!("the form {} does not take {}", form.name, self.element));
        }
        if self.dynamic && !self.edits.is_empty() {
            return Err("a variant cannot declare dynamic dimensions".into());
        }
        variant::validate(form, &self.edits)
    }

    pub(crate) fn ports(&self) -> Vec<Port> {
        let mut ports = variant::edited(self.form(), &self.edits).ports(self.element, self.constant);
        if !self.dynamic {
            ports.iter_mut().for_each(|port| port.dynamic_axes.clear());
        }
        ports
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut graphs = variant::build(self.form(), &self.edits, self.element, self.constant);
        if self.dynamic {
            graphs[0].declare(&self.ports());
        }
        file::write(&graphs, &[])
    }
}
