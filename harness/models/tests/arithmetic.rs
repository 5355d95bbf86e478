//! The known outputs, against values worked out on paper.

use models::{Element, Graph, Synthetic, TensorValues};

fn floats(shape: &[i32], values: &[f32]) -> TensorValues {
    TensorValues { shape: shape.to_vec(), bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect() }
}

fn model(graph: Graph, element: Element, shape: &[i32]) -> Synthetic {
    Synthetic::new(graph, element, shape.to_vec())
}

#[test]
fn broadcasting_is_followed_and_a_planted_error_is_found() {
    let model = model(Graph::SumAndMax, Element::Float32, &[2]);
    let inputs = [floats(&[2, 1], &[1.0, 20.0]), floats(&[2], &[3.0, 4.0])];
    let (sum, max) = (floats(&[2, 2], &[4.0, 5.0, 23.0, 24.0]), floats(&[2, 2], &[3.0, 4.0, 20.0, 20.0]));
    assert_eq!(model.check_outputs(&inputs, &[sum.clone(), max.clone()]), Ok(8));
    let wrong = floats(&[2, 2], &[3.0, 4.0, 20.0, f32::NAN]);
    assert_eq!(
        model.check_outputs(&inputs, &[sum, wrong]).unwrap_err(),
        "element 3 of output 1 is NaN, and 20 is right"
    );
    assert!(model.check_outputs(&inputs, &[floats(&[4], &[4.0, 5.0, 23.0, 24.0]), max]).unwrap_err().contains("shape"));
}

#[test]
fn quantised_sums_saturate() {
    let bytes = |bytes: &[u8]| [TensorValues { shape: vec![2], bytes: bytes.to_vec() }];
    let model = model(Graph::Increment, Element::Uint8, &[2]);
    assert_eq!(model.check_outputs(&bytes(&[7, 255]), &bytes(&[8, 255])), Ok(2));
    assert!(model.check_outputs(&bytes(&[7, 255]), &bytes(&[8, 0])).is_err());
}

#[test]
fn inputs_with_no_single_right_answer_are_not_judged() {
    let model = model(Graph::Increment, Element::Float32, &[3]);
    let inputs = [floats(&[3], &[f32::NAN, 1e30, 1.0])];
    assert_eq!(model.check_outputs(&inputs, &[floats(&[3], &[0.0, 0.0, 2.0])]), Ok(1));
}
