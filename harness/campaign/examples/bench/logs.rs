//! Reads figures out of the output of libFuzzer, the fuzz targets and llvm-symbolizer.

use anyhow::{Context, Result, ensure};
use common::Frame;
use regex::Regex;
use serde::Deserialize;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constant")
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Edges {
    pub(crate) all: u64,
    /// Of those, the ones in XNNPACK and its delegate.
    pub(crate) xnnpack: u64,
}

/// The library's edges in the output of `-print_coverage=1`. libFuzzer's own count includes those of the harness.
pub(crate) fn library_edges(coverage: &str) -> Result<Edges> {
    let mut edges = Edges::default();
    for function in pattern(r"(?m)^COVERED_FUNC: hits: [0-9]+ edges: ([0-9]+)/.* ([^ \n]+)$").captures_iter(coverage) {
        let (count, file): (u64, _) = (function[1].parse()?, &function[2]);
        if !file.contains(".rs:") && !file.contains("scripts/bench/") {
            edges.all += count;
            edges.xnnpack += if file.contains("xnnpack/") { count } else { 0 };
        }
    }
    ensure!(edges.all > 0, "the corpus covered nothing");
    Ok(edges)
}

/// The inputs that a run with `-print_final_stats=1` has tried.
pub(crate) fn inputs(log: &str) -> Result<u64> {
    let found = pattern(r"stat::number_of_executed_units: *([0-9]+)").captures(log);
    Ok(found.context("the fuzzer did not say how many inputs it ran")?[1].parse()?)
}

/// How many of a run's inputs had a successful invoke. After a crash it does not say.
pub(crate) fn inputs_with_invoke(log: &str) -> Option<f64> {
    let [inputs, share] = pattern(r"([0-9]+) inputs, ([0-9.]+)% with a successful invoke").captures(log)?.extract().1;
    Some(inputs.parse::<f64>().ok()? * share.parse::<f64>().ok()? / 100.0)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Address {
    symbol: Vec<Symbol>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Symbol {
    function_name: String,
    file_name: String,
}

/// The place of a fault, as a campaign names it. `stack` has a line of llvm-symbolizer's JSON for each address.
pub(crate) fn place(stack: &str) -> Result<Option<String>> {
    let mut frames = Vec::new();
    for line in stack.lines() {
        for Symbol { function_name, file_name } in serde_json::from_str::<Address>(line)?.symbol {
            let (function, file) = (function_name.split('<').next().map(String::from), Some(file_name));
            frames.push(Frame {
                function,
                file,
                line: None,
                inlined: false,
                inferred: None,
                module: Default::default(),
                offset: 0,
            });
        }
    }
    Ok(runner::location(&frames).map(|location| location.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_covered_edges_of_the_library_count() {
        let harnesses = "COVERED_FUNC: hits: 9 edges: 50/60 tflitec::Model::new /src/lib.rs:90\n\
                         COVERED_FUNC: hits: 9 edges: 20/30 LLVMFuzzerTestOneInput /a/scripts/bench/fixed_order.c:9\n";
        let library = "COVERED_FUNC: hits: 2 edges: 3/8 Prepare(int, int) tensorflow/lite/kernels/add.cc:90\n\
                       UNCOVERED_FUNC: hits: 0 edges: 0/9 Eval tensorflow/lite/kernels/sub.cc:10\n\
                       COVERED_FUNC: hits: 1 edges: 4/4 xnn_initialize xnnpack/src/init.c:80\n";
        assert_eq!(library_edges(&format!("{harnesses}{library}")).unwrap(), Edges { all: 7, xnnpack: 4 });
        assert!(library_edges(harnesses).is_err());
    }

    #[test]
    fn a_run_that_crashed_still_counts_its_inputs() {
        let crashed = "stat::number_of_executed_units: 40\n";
        assert_eq!((inputs(crashed).unwrap(), inputs_with_invoke(crashed)), (40, None));
        assert_eq!(inputs_with_invoke("interp_copy: 40 inputs, 25.0% with a successful invoke; 0"), Some(10.0));
        assert!(inputs("interp_copy cannot run").is_err());
    }

    #[test]
    fn a_fault_lies_outside_the_general_helpers() {
        let helper = r#"{"FunctionName": "Dims", "FileName": "./tensorflow/lite/kernels/internal/runtime_shape.h"}"#;
        let kernel = r#"{"FunctionName": "Eval<float>", "FileName": "./tensorflow/lite/kernels/pad.cc"}"#;
        let found = place(&format!(r#"{{"Symbol": [{helper}, {kernel}]}}"#)).unwrap();
        assert_eq!(found.unwrap().as_str(), "tensorflow/lite/kernels/pad.cc:Eval");
        assert_eq!(place("").unwrap(), None);
    }
}
