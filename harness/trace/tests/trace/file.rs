//! What the file keeps, and what is read of a damaged one.

use case::{Binding, Rule};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use trace::{Call, Damage, FILE_BYTES, Kind, NotATrace, Outcome, SLOT_BYTES, Trace};

use crate::app::App;

/// Version 1: a close on one thread during a run on another. Never edit it.
const FROZEN: &[u8] = include_bytes!("../frozen/closed-during-run.trace");

fn closed_during_run() -> App {
    let mut app = App::created(Binding::Java, 32);
    app.writer.set_runtime("2.14.1", "libtensorflowlite_jni.so");
    app.frame();
    app.begin(app.call(Kind::Invoke));
    app.thread = 2;
    app.plain(Kind::Delete);
    app
}

#[test]
fn the_frozen_sample_reads_whole_and_is_what_the_writer_writes() {
    let trace = Trace::read(FROZEN).unwrap();
    assert_eq!((trace.process, trace.program(), trace.runtime_version()), (7, "app".into(), "2.14.1".into()));
    assert_eq!((trace.calls.len(), trace.doubt()), (7, None));
    let [breach] = &trace.breaches[..] else { panic!("{:?}", trace.breaches) };
    let cause = breach.cause.as_ref().unwrap();
    assert_eq!(
        (breach.rule, breach.is_overlap, &breach.call.thread.name[..]),
        (Rule::ClosedDuringUse, true, "thread-2")
    );
    assert_eq!((trace.text(cause.name), trace.stack(cause)[0].line), ("invoke".into(), Some(6)));
    assert!(closed_during_run().writer.bytes() == FROZEN);
}

#[test]
fn a_breach_and_what_made_each_handle_outlast_any_number_of_calls() {
    let mut app = App::created(Binding::C, 256);
    let closed = app.another_interpreter();
    let delete = app.done(Call::new(Binding::C, Kind::Delete, closed));
    let late = app.done(Call::new(Binding::C, Kind::Cancel, closed));
    app.plain(Kind::Allocate);
    let resize = app.plain(Kind::Resize);
    for _ in 0..2000 {
        let object = app.another_interpreter();
        app.done(Call::new(Binding::C, Kind::Delete, object));
    }
    let run = app.ended(app.call(Kind::Invoke), Outcome::Refused);
    assert_eq!(app.breaches(), [(Rule::ClosedDuringUse, late, Some(delete)), (Rule::NotAllocated, run, Some(resize))]);
    let trace = app.trace();
    assert!(!trace.has_every_call() && trace.call(app.model).is_some() && trace.call(app.interpreter).is_some());
}

#[test]
fn a_small_file_gives_the_breaches_that_one_with_every_call_gives() {
    use Kind::*;
    let mut breaches = 0;
    for seed in 0..40 {
        let [small, large] = [160, 1024].map(|slots| {
            let (mut app, rng) = (App::created(Binding::C, slots), &mut SmallRng::seed_from_u64(seed));
            for _ in 0..600 {
                app.thread = rng.random_range(1..3);
                let kinds =
                    if rng.random_ratio(1, 300) { &[Delete][..] } else { &[Resize, Allocate, Invoke, CopyIn, CopyOut] };
                let call = app.call(*kinds.choose(rng).unwrap());
                match rng.random_range(0..300) {
                    0 => app.begin(call),
                    1..4 => app.ended(call, Outcome::Refused),
                    _ => app.done(call),
                };
            }
            (app.trace().has_every_call(), app.breaches())
        });
        assert_eq!((small.0, large.0), (false, true));
        assert_eq!(small.1, large.1, "seed {seed}");
        breaches += large.1.len();
    }
    assert!(breaches > 40);
}

#[test]
fn a_child_goes_on_without_its_parents_calls_in_progress() {
    let mut app = App::ready(Binding::C);
    app.begin(app.call(Kind::Invoke));
    app.writer.continue_in(app.writer.bytes().to_vec(), 8);
    app.thread = 2;
    app.frame();
    assert_eq!((app.trace().process, app.breaches()), (8, Vec::new()));
}

#[test]
fn a_cut_trace_gives_what_is_there_and_says_where_it_stops() {
    let mut breaches = 0;
    for at in (SLOT_BYTES..FROZEN.len()).step_by(100) {
        let trace = Trace::read(&FROZEN[..at]).unwrap();
        assert_eq!(trace.damage, [Damage::Cut { at, expected: FROZEN.len() as u64 }]);
        assert!(trace.doubt().unwrap().contains(&format!("stops at byte {at}")));
        breaches += trace.breaches.len();
    }
    assert!(breaches > 0);
}

#[test]
fn a_changed_byte_in_a_slots_body_is_noticed_and_invents_no_breach() {
    let mut app = App::ready(Binding::C);
    app.frame();
    let used = app.writer.bytes()[..].chunks(SLOT_BYTES).take_while(|slot| slot[0] != 0).count() * SLOT_BYTES;
    for at in (SLOT_BYTES..used).filter(|at| at % SLOT_BYTES >= 24).step_by(7) {
        let mut bytes = app.writer.bytes().to_vec();
        bytes[at] ^= 0x10;
        let trace = Trace::read(&bytes).unwrap();
        assert_eq!(trace.damage, [Damage::BadSlots { count: 1, first_at: at - at % SLOT_BYTES }]);
        assert_eq!(trace.breaches, []);
    }
}

#[test]
fn other_files_and_other_versions_are_refused() {
    let refusal = |bytes: &[u8]| Trace::read(bytes).err().unwrap();
    assert_eq!(refusal(b""), NotATrace::NoMagic);
    assert_eq!(refusal(&FROZEN[..100]), NotATrace::NoHeader(100));
    assert_eq!(refusal(&[FROZEN, &vec![0; FILE_BYTES]].concat()), NotATrace::TooLarge);
    assert_eq!(refusal(&[b"TFLTRACE\x02", &FROZEN[9..]].concat()), NotATrace::Version(2));
}
