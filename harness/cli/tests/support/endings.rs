//! Ways in which a run ends that each detector has to recognise for itself.

use serde_json::json;

use super::{SMALL, START, Scratch, run};

pub(crate) fn check_runaway_allocation(profiles: &[&str]) {
    let scratch = Scratch::new();
    let case =
        scratch.case(SMALL, &START.replace("Allocate", "Resize(on: 0, input: 0, shape: [65536, 16384]), Allocate"));
    for profile in profiles {
        let result = run(1, &case, profile, &[]);
        assert_eq!((&result["outcome"], &result["step"]), (&json!("out_of_memory"), &json!(4)), "{profile}");
    }
}

pub(crate) fn check_exception_from_a_kernel(profiles: &[&str]) {
    let scratch = Scratch::new();
    let steps =
        format!("{START}, Resize(on: 0, input: 0, shape: [0, 5]), Allocate(on: 0), Invoke(on: 0, with: [[], [-3]])");
    let case = scratch.case("Operator(form: \"TOPK_V2\", element: float32)", &steps);
    for profile in profiles {
        let result = run(1, &case, profile, &[]);
        assert_eq!(json!([result["signal"], result["blame"]]), json!(["SIGABRT", "runtime"]));
        assert!(result["frames"].to_string().contains("topk_v2.cc"), "{result:#}");
    }
}
