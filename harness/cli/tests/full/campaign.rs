//! A campaign on aarch64.

use crate::support::campaign::check_known_finding;

#[test]
fn a_known_finding_is_minimised_and_leaves_the_status_0() {
    check_known_finding("arm64-asan");
}
