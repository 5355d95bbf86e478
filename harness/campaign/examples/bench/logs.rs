//! Reads figures out of the logs of libFuzzer and ASan.

use anyhow::{Context, Result, ensure};
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constant")
}

/// The edges outside Rust code in the output of `-print_coverage=1`. libFuzzer's own count includes the fuzz target's.
pub(crate) fn library_edges(coverage: &str) -> Result<u64> {
    let mut edges = 0;
    for function in pattern(r"(?m)^COVERED_FUNC: hits: [0-9]+ edges: ([0-9]+)/.*").captures_iter(coverage) {
        if !function[0].contains(".rs:") {
            edges += function[1].parse::<u64>()?;
        }
    }
    ensure!(edges > 0, "the campaign's corpus covered nothing; see coverage.log");
    Ok(edges)
}

/// The edges of a run with `-fork` when its time was up. Its last job overruns that time, and is not counted.
pub(crate) fn edges_within(log: &str, seconds: u64) -> Result<u64> {
    ensure!(log.contains("INFO: fuzzed for"), "the fixed-order harness stopped early; see fixed.log");
    let mut edges = None;
    for job in pattern(r"(?m)^#[0-9]+: cov: ([0-9]+) .* time: ([0-9]+)s").captures_iter(log) {
        if job[2].parse::<u64>()? <= seconds {
            edges = Some(job[1].parse()?);
        }
    }
    edges.context("no job of the fixed-order harness ended in time; give it more seconds")
}

/// The first source line of the library in a report's stack.
pub(crate) fn faulty_line(report: &str) -> Option<String> {
    Some(pattern(r" #[0-9]+ .* [^ \n]*tensorflow/([^ \n]+?:[0-9]+)").captures(report)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_covered_edges_of_the_library_count() {
        let ours = "COVERED_FUNC: hits: 9 edges: 50/60 fuzz::run /src/lib.rs:90\n";
        let library = "COVERED_FUNC: hits: 2 edges: 3/8 Prepare(int, int) tensorflow/lite/kernels/add.cc:90\n\
                       UNCOVERED_FUNC: hits: 0 edges: 0/9 Eval tensorflow/lite/kernels/sub.cc:10\n\
                       COVERED_FUNC: hits: 1 edges: 4/4 Init tensorflow/lite/kernels/add.cc:80\n";
        assert_eq!(library_edges(&format!("{ours}{library}")).unwrap(), 7);
        assert!(library_edges(ours).is_err());
    }

    #[test]
    fn a_job_that_ends_late_does_not_count() {
        let job = |edges, seconds| format!("#9: cov: {edges} ft: 1 corp: 1 time: {seconds}s job: 1 dft_time: 0\n");
        let jobs = job(100, 4) + &job(200, 10) + &job(300, 11);
        let log = format!("{jobs}INFO: fuzzed for 11 seconds, wrapping up soon\n");
        assert_eq!(edges_within(&log, 10).unwrap(), 200);
        assert!(edges_within(&log, 3).is_err());
        assert!(edges_within(&jobs, 10).is_err());
    }

    #[test]
    fn a_fault_lies_at_the_first_frame_of_the_library() {
        let report = "    #0 0x1 in __asan_memcpy (/bin/harness+0x1)\n    \
                      #1 0x2 in Eval(int, int) ./tensorflow/lite/kernels/pad.cc:12:5\n    \
                      #2 0x3 in Invoke() ./tensorflow/lite/core/subgraph.cc:99:1\n";
        assert_eq!(faulty_line(report).as_deref(), Some("lite/kernels/pad.cc:12"));
        assert_eq!(faulty_line("Executed crash-1 in 3 ms"), None);
    }
}
