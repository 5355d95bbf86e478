//! Reads `forms.txt`, the table of operator models, and builds a form's graphs.
//!
//! The table is compiled in and the tests build every row, so a mistake in it is a panic.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::flatbuffer::Field;
use super::graphs::{Builtin, GraphDef, Operator, TensorDef};
use super::variant::Quantisation;
use super::{Element, Model, OperatorModel, Port};

#[derive(Clone)]
pub struct Form {
    pub name: &'static str,
    /// The first is the plainest.
    pub elements: Vec<Element>,
    /// Those of every graph, each once.
    pub operators: Vec<&'static str>,
    /// The main graph, and then those that it calls.
    pub(super) graphs: Vec<Vec<Statement>>,
}

#[derive(Clone)]
pub(super) struct Statement {
    /// Absent where a graph only declares an input that it does not use.
    pub(super) builtin: Option<Builtin>,
    /// The names of its options, in the schema's order.
    pub(super) fields: &'static [&'static str],
    pub(super) inputs: Vec<Operand>,
    outputs: Vec<Declared>,
}

#[derive(Clone)]
pub(super) enum Operand {
    Omitted,
    Earlier(i32),
    New(Declared),
}

#[derive(Clone)]
pub(super) struct Declared {
    pub(super) letter: char,
    pub(super) shape: Vec<i32>,
    /// Some of `!` constant, `~` variable and `#` a size.
    pub(super) marks: &'static str,
    pub(super) values: Vec<i64>,
    range: Option<&'static str>,
    pub(super) quantise: Option<Quantisation>,
    /// Its number in a known fault's conditions, which a variant keeps.
    operand: u8,
}

/// A type that only variants have is written as one of the same size, under its own number in the schema.
fn element(letter: char) -> (Element, Option<u8>) {
    use Element::*;
    match letter {
        'h' => (Int16, Some(1)),
        'd' => (Int64, Some(10)),
        'L' => (Int64, Some(12)),
        'I' => (Int32, Some(15)),
        'S' => (Int16, Some(16)),
        'n' => (Int8, Some(17)),
        _ => {
            let place = "fuqsilbct".find(letter).expect("a type's letter");
            ([Float32, Uint8, Int8, Int16, Int32, Int64, Bool, Complex64, String][place], None)
        }
    }
}

fn numbers<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<T> {
    text.split_terminator(',').map(|number| number.parse().expect("a number")).collect()
}

fn declared(word: &'static str) -> Declared {
    let (word, range) = word.split_once('@').map_or((word, None), |(word, range)| (word, Some(range)));
    let (word, values) = word.split_once('=').unwrap_or((word, ""));
    let (shape, marks) = word[1..].trim_start_matches('[').split_once(']').unwrap_or(("", ""));
    let (letter, shape, values) = (word.as_bytes()[0].into(), numbers(shape), numbers(values));
    Declared { letter, shape, marks, values, range, quantise: None, operand: 0 }
}

/// A number's four bytes serve a field of one byte too.
fn field(text: &str) -> Field {
    let word = |text: &str| {
        if text.contains('.') { numbers::<f32>(text)[0].to_bits().cast_signed() } else { numbers(text)[0] }
    };
    match text.strip_prefix('[') {
        Some(list) => Field::List(list.trim_end_matches(']').split(',').map(word).collect()),
        None => Field::Word(word(text)),
    }
}

#[derive(Default)]
struct Names {
    codes: HashMap<&'static str, i32>,
    /// Each table's place in the union, and then its fields.
    options: HashMap<&'static str, &'static [&'static str]>,
}

impl Names {
    /// `own` is the operator of a statement that names none.
    fn statement(&self, text: &'static str, own: &'static str, used: &mut Vec<&'static str>) -> Statement {
        let (text, options) = text.split_once('{').unwrap_or((text, ""));
        let (inputs, outputs) = text.split_once('>').unwrap_or((text, ""));
        let mut words = inputs.split_whitespace().peekable();
        let name = words.next_if(|word| self.codes.contains_key(word)).unwrap_or(own);
        let operand = |word: &'static str| match word.strip_prefix('$') {
            Some(number) => Operand::Earlier(numbers(number)[0]),
            None if word == "_" => Operand::Omitted,
            None => Operand::New(declared(word)),
        };
        let mut options = options.trim().trim_end_matches('}').split_whitespace();
        let table = options.next().map_or(&["0"][..], |name| self.options[name]);
        let fields = options.map(|option| {
            let (name, value) = option.split_once('=').expect("an option has a value");
            (table[1..].iter().position(|field| *field == name).expect("a listed field") as u16, field(value))
        });
        let builtin = (!outputs.is_empty()).then(|| {
            used.extend((!used.contains(&name)).then_some(name));
            Builtin { code: self.codes[name], options: numbers(table[0])[0], fields: fields.collect() }
        });
        Statement {
            builtin,
            fields: &table[1..],
            inputs: words.map(operand).collect(),
            outputs: outputs.split_whitespace().map(declared).collect(),
        }
    }
}

/// Every form, in the table's order.
pub fn forms() -> &'static [Form] {
    static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
        let (mut names, mut rows) = (Names::default(), Vec::new());
        for line in include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match (line.strip_prefix("options "), line.splitn(3, "  ").collect::<Vec<_>>().as_slice()) {
                (Some(table), _) => {
                    let (name, rest) = table.split_once(' ').expect("a table has a place");
                    names.options.insert(name, Vec::leak(rest.split(' ').collect()));
                }
                (None, &[heads, elements, graphs]) => rows.extend(heads.split(',').map(|head| {
                    let name = head.split_once(':').map_or(head, |(name, code)| {
                        names.codes.insert(name, numbers(code)[0]);
                        name
                    });
                    (name, elements, graphs)
                })),
                _ => panic!("a row has three columns: {line}"),
            }
        }
        let form = |(name, elements, graphs): (&'static str, &str, &'static str)| {
            let (own, mut operators) = (name.split('.').next().unwrap_or(name), Vec::new());
            let mut graph =
                |text: &'static str| text.split(';').map(|it| names.statement(it, own, &mut operators)).collect();
            let graphs = graphs.split('|').map(&mut graph).collect();
            let mut form =
                Form { name, elements: elements.chars().map(|it| element(it).0).collect(), operators, graphs };
            form.number_operands();
            form
        };
        rows.into_iter().map(form).collect()
    });
    &FORMS
}

pub(super) fn find(name: &str) -> Option<&'static Form> {
    static BY_NAME: LazyLock<HashMap<&str, &Form>> = LazyLock::new(|| forms().iter().map(|it| (it.name, it)).collect());
    BY_NAME.get(name).copied()
}

impl Declared {
    fn element(&self, own: Element) -> Element {
        match (self.letter, own) {
            ('W', Element::Int16) => Element::Int8,
            ('B', Element::Int16) => Element::Int64,
            ('B', Element::Int8 | Element::Uint8) => Element::Int32,
            ('T' | 'W' | 'B', _) => own,
            (letter, _) => element(letter).0,
        }
    }

    fn usual(&self, own: Element) -> Vec<i64> {
        if self.values.is_empty() { self.element(own).pattern_values(0).collect() } else { self.values.clone() }
    }

    /// The scale and the zero point. Some operators demand their own for an output.
    fn quantisation(&self, own: Element) -> Option<(f32, i64)> {
        let element = self.element(own);
        let middle = if element == Element::Uint8 { 128 } else { 0 };
        match (self.letter, self.range) {
            ('B', _) => own.is_quantised().then_some((1.0 / 16.0, 0)),
            _ if !element.is_quantised() => None,
            (_, Some(_)) if element == Element::Int16 => Some((1.0 / 32768.0, 0)),
            (_, Some("unit")) => Some((1.0 / 256.0, middle - 128)),
            (_, Some("signed")) => Some((1.0 / 128.0, middle)),
            (_, Some(_)) => Some((1.0 / 16.0, middle + 127)),
            (_, None) => Some((0.25, middle)),
        }
    }

    fn tensor(&self, own: Element, is_constant: bool) -> TensorDef {
        let (element, count) = (self.element(own), self.shape.iter().product::<i32>() as usize);
        let data = match (is_constant, element) {
            (false, _) => Vec::new(),
            (true, Element::String) => strings(count),
            (true, _) => element.encode(self.usual(own).into_iter().cycle().take(count)),
        };
        let usual = self.quantisation(own);
        let (scale, zero_point) = usual.unwrap_or((0.25, 0));
        let (quantisation, channel_axis) = match self.quantise {
            None => (usual, None),
            Some(Quantisation::Absent) => (None, None),
            Some(Quantisation::Fine) => (Some((scale / 75.0, zero_point)), None),
            Some(Quantisation::Coarse) => (Some((scale * 16.0, zero_point)), None),
            Some(Quantisation::Offset) => (Some((scale, zero_point + 3)), None),
            Some(Quantisation::PerFirstAxis) => (Some((scale, 0)), Some(0)),
            Some(Quantisation::PerLastAxis) => (Some((scale, 0)), self.shape.len().checked_sub(1)),
        };
        let schema_type = (!"TWB".contains(self.letter)).then(|| self::element(self.letter).1).flatten();
        let (shape, is_variable) = (self.shape.clone(), self.marks.contains('~'));
        TensorDef { element, schema_type, shape, quantisation, channel_axis, data, is_variable }
    }
}

/// TFLite's layout: the count, where each string starts, where the last ends, and the text.
fn strings(count: usize) -> Vec<u8> {
    let texts: Vec<&str> = ["one two three", "", "four"].into_iter().cycle().take(count).collect();
    let starts = (0..=count).map(|index| 4 * (count + 2) + texts[..index].concat().len());
    let header = [count].into_iter().chain(starts).flat_map(|number| (number as u32).to_le_bytes());
    header.chain(texts.concat().bytes()).collect()
}

impl Form {
    /// The main graph's tensors, in the order of their indices.
    pub(super) fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Declared> {
        self.graphs[0].iter_mut().flat_map(|Statement { inputs, outputs, .. }| {
            inputs.iter_mut().filter_map(|it| if let Operand::New(new) = it { Some(new) } else { None }).chain(outputs)
        })
    }

    /// The inputs count from 0, and the constants, which a variant may make inputs, from 100.
    fn number_operands(&mut self) {
        let mut next = [0, 100];
        for operand in self.graphs[0].iter_mut().flat_map(|statement| &mut statement.inputs) {
            if let Operand::New(it) = operand {
                let next = &mut next[usize::from(it.marks.contains(['!', '~']))];
                (it.operand, *next) = (*next, *next + 1);
            }
        }
    }

    /// The main graph's operands that are inputs, unless they are made constant, each with whether it can be.
    fn variables(&self) -> impl Iterator<Item = (&Declared, bool)> {
        let operands = self.graphs[0].iter().flat_map(|statement| &statement.inputs);
        let declared = operands.filter_map(|it| if let Operand::New(declared) = it { Some(declared) } else { None });
        let variables = declared.filter(|it| !it.marks.contains(['!', '~']));
        // Data stays an input. So does whatever there is, in a form that has nothing else.
        let has_data = variables.clone().any(|it| it.values.is_empty());
        variables.enumerate().map(move |(index, it)| (it, !it.values.is_empty() && (has_data || index > 0)))
    }

    /// Whether `constant` makes another model of it.
    pub(crate) fn has_parameters(&self) -> bool {
        self.variables().any(|(_, is_parameter)| is_parameter)
    }

    /// Its models: each element type, with the parameters as inputs and as constants.
    pub fn models(&self) -> impl Iterator<Item = Model> {
        let constants = if self.has_parameters() { &[false, true][..] } else { &[false] };
        let model = |element, constant| Model::Operator(OperatorModel { form: self.name.into(), element, constant });
        self.elements.iter().flat_map(move |&element| constants.iter().map(move |&constant| model(element, constant)))
    }

    pub(super) fn ports(&self, model: &OperatorModel) -> Vec<Port> {
        let inputs = self.variables().filter(|(_, is_parameter)| !(model.constant && *is_parameter));
        let port = |(it, _): (&Declared, bool)| Port {
            operand: it.operand,
            element: it.element(model.element),
            shape: it.shape.clone(),
            usual: it.usual(model.element),
            is_parameter: !it.values.is_empty(),
            is_size: it.marks.contains('#'),
        };
        inputs.map(port).collect()
    }

    pub(super) fn outputs(&self) -> usize {
        self.graphs[0].last().map_or(0, |statement| statement.outputs.len())
    }

    pub(super) fn build(&self, model: &OperatorModel) -> Vec<GraphDef> {
        let is_made_constant = |wanted: &Declared| {
            model.constant && self.variables().any(|(it, is_parameter)| is_parameter && std::ptr::eq(it, wanted))
        };
        let build = |statements: &Vec<Statement>| {
            let mut graph = GraphDef::default();
            for Statement { builtin, inputs, outputs, .. } in statements {
                let mut operand = |operand: &Operand| match operand {
                    Operand::Omitted => -1,
                    Operand::Earlier(index) => *index,
                    Operand::New(it) => {
                        let is_constant = it.marks.contains('!') || is_made_constant(it);
                        let index = graph.add(it.tensor(model.element, is_constant));
                        graph.inputs.extend((!is_constant && !it.marks.contains('~')).then_some(index));
                        index
                    }
                };
                let inputs: Vec<i32> = inputs.iter().map(&mut operand).collect();
                let outputs: Vec<i32> = outputs.iter().map(|it| graph.add(it.tensor(model.element, false))).collect();
                // What no later operator takes is an output of the graph.
                graph.outputs.retain(|index| !inputs.contains(index));
                graph.outputs.extend(&outputs);
                graph.operators.extend(builtin.clone().map(|builtin| Operator { builtin, inputs, outputs }));
            }
            graph
        };
        self.graphs.iter().map(build).collect()
    }
}
