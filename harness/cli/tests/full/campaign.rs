//! A campaign on aarch64.

use crate::support::campaign::check_known_finding;

#[test]
fn a_finding_is_minimised_and_is_red_until_a_baseline_has_it() {
    check_known_finding("arm64-asan");
}
