//! The java binding, on a real JVM.

use crate::support::{Scratch, checkout, json, run};

#[test]
fn the_stored_cases_hold_on_the_host_and_do_not_apply_elsewhere() {
    let answer = json(0, &[&"run", &checkout("corpora/java"), &"--profile", &"host-asan,arm64-guard"]);
    assert_eq!(answer["results"].as_array().unwrap().len(), 2 * checkout("corpora/java").read_dir().unwrap().count());
    for result in answer["results"].as_array().unwrap() {
        assert_eq!(result["outcome"] == "not_applicable", result["profile"] == "arm64-guard");
        assert_eq!(result["exception"].is_string(), result["outcome"] == "refused");
    }
}

#[test]
fn capacity_is_what_is_checked_whatever_the_position_order_or_backing() {
    let scratch = Scratch::new();
    let twelve_of_sixteen = |fields: &str| {
        let steps = format!(
            "MakeBuffer(buffer: 0, size: Bytes(12), capacity: Bytes(16), position: 4, {fields}), \
             CopyIn(buffer: 0, on: 0, input: 0), Invoke(on: 0)"
        );
        run(0, &scratch.java_case(&steps), "host-asan", &[])
    };
    for fields in ["backing: Heap", "backing: Mapping", "backing: Mapping, big_endian: true"] {
        let result = twelve_of_sixteen(fields);
        assert_eq!(
            (&result["outcome"], result["values_checked"].as_u64() >= Some(3)),
            (&"clean".into(), true),
            "{fields}"
        );
    }
    let larger = "MakeBuffer(buffer: 0, size: Bytes(16), capacity: Bytes(20))";
    let input = run(0, &scratch.java_case(&format!("{larger}, CopyIn(buffer: 0, on: 0, input: 0)")), "host-asan", &[]);
    assert!(input["exception"].as_str().unwrap().ends_with("with 16 bytes from a Java Buffer with 20 bytes."));
    let output =
        run(0, &scratch.java_case(&format!("{larger}, CopyOut(on: 0, output: 0, buffer: 0)")), "host-asan", &[]);
    assert_eq!(output["outcome"], "clean");
}

#[test]
fn an_array_resizes_its_input_and_a_closed_interpreter_throws() {
    let scratch = Scratch::new();
    let steps = "MakeArray(buffer: 0, element: float, shape: [2, 3]), CopyIn(buffer: 0, on: 0, input: 0), Invoke(on: 0), \
                 Delete(on: 0), Invoke(on: 0)";
    let result = run(0, &scratch.java_case(steps), "host-asan", &[]);
    assert_eq!((&result["values_checked"], &result["step"]), (&6.into(), &8.into()));
    assert!(result["exception"].as_str().unwrap().starts_with("java.lang.IllegalStateException"));
}
