//! How fast cases are read, mutated and run. `scripts/bench.sh` runs this on the unsanitised runtime.

use std::hint::black_box;

use case::Case;
use case::protocol::RUNTIME_NAME;
use criterion::{Criterion, criterion_group, criterion_main};
use exec::{Library, execute};
use generate::mutate;

fn seed(bytes: &[u8]) -> Case {
    Case::from_bytes(bytes).expect("the seeds are valid")
}

fn formats(criterion: &mut Criterion) {
    let case = seed(include_bytes!("../../../corpora/seeds/resize-and-run.ron"));
    let (text, artifact) = (case.to_text().unwrap(), case.to_artifact().unwrap());
    criterion.bench_function("read RON", |bench| bench.iter(|| Case::from_bytes(black_box(text.as_bytes()))));
    criterion.bench_function("read artifact", |bench| bench.iter(|| Case::from_bytes(black_box(&artifact))));
    let mut seeds = 0..;
    criterion.bench_function("mutate", |bench| {
        bench.iter(|| mutate(Some(case.clone()), seeds.next().unwrap(), generate::Source::Synthesised))
    });
}

fn running(criterion: &mut Criterion) {
    let library = Library::open(RUNTIME_NAME).expect("run this through scripts/bench.sh");
    for (name, case) in [
        ("run resize-and-run", seed(include_bytes!("../../../corpora/seeds/resize-and-run.ron"))),
        ("run threaded-convolution", seed(include_bytes!("../../../corpora/seeds/threaded-convolution.ron"))),
    ] {
        criterion.bench_function(name, |bench| bench.iter(|| execute(&library, &case, &mut |_| {}).unwrap()));
    }
}

criterion_group!(benches, formats, running);
criterion_main!(benches);
