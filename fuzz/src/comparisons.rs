//! Gives a share of the mutants a second interpreter to be compared with, and counts what comes of it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use scenario::{Case, Oracle, Reply};

const VARIABLE: &str = "TFLITE_REPRO_COMPARE_EVERY";

/// One mutant in so many is compared, if it can be. With 0, none is.
pub(crate) static EVERY: LazyLock<u32> = LazyLock::new(|| match std::env::var(VARIABLE).as_deref() {
    Ok("") | Err(_) => 4,
    Ok(text) => {
        text.parse().unwrap_or_else(|_| crate::fail(2, format_args!("{VARIABLE} is a number, and not {text:?}")))
    }
});

/// A parent has lost its own comparison before it was mutated, since an edit of one interpreter would spoil that.
pub(crate) fn add_to(mutant: Case, seed: u32) -> Case {
    // Lower bits of the seed have chosen the kind of mutation, and the reach.
    let is_chosen = (seed >> 20).checked_rem(*EVERY) == Some(0);
    is_chosen.then(|| mutant.with_drawn_comparison(seed)).flatten().unwrap_or(mutant)
}

#[derive(Default)]
struct Totals {
    agreed: BTreeMap<Oracle, u64>,
    /// By the reason.
    not_comparable: BTreeMap<String, u64>,
}

thread_local! {
    /// Dropped, and so printed, when libFuzzer calls `exit`.
    static TOTALS: RefCell<Totals> = RefCell::default();
}

impl Drop for Totals {
    fn drop(&mut self) {
        let agreed: Vec<String> = self.agreed.iter().map(|(oracle, count)| format!("{oracle} {count}")).collect();
        let (agreed, others) = (agreed.join(", "), self.not_comparable.values().sum::<u64>());
        eprintln!("interp_copy: comparisons made: {agreed}; not comparable: {others}");
        self.not_comparable.iter().for_each(|(why, count)| eprintln!("interp_copy:   {count} because {why}"));
    }
}

pub(crate) fn count(oracle: Oracle, reply: &Reply) {
    TOTALS.with_borrow_mut(|totals| match reply {
        Reply::Unsupported(why) => *totals.not_comparable.entry(why.to_string()).or_default() += 1,
        _ => *totals.agreed.entry(oracle).or_default() += 1,
    });
}
