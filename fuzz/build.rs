use std::env::var;

fn main() {
    let (folder, arch) = (var("CARGO_MANIFEST_DIR").unwrap(), var("CARGO_CFG_TARGET_ARCH").unwrap());
    // The instrumented runtime, which must in turn find the fuzzer's sanitizer and coverage functions.
    // A copy that has been moved has it in `lib` beside itself.
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,$ORIGIN/lib:{folder}/../.kit/runtimes/{arch}-asan");
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic");
    println!("cargo::rerun-if-changed=build.rs");
}
