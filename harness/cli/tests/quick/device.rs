//! The addresses that `--device` refuses.

use crate::support::said;

#[test]
fn an_address_is_never_an_option_or_a_default() {
    for address in ["", "board", "ssh://", "ssh://-oProxyCommand=x", "ssh://a b", "ssh://a:0", "ssh://a/b", "adb://"] {
        let (_, error) = said(2, crate::support::program().args(["doctor", "--device", address]));
        assert!(error.contains("ssh://[USER@]HOST[:PORT]"), "{error}");
    }
}
