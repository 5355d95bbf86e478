//! A week of an app's reports: 200 of 6 problems, from several builds and phones, among noise.

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use serde_json::json;
use triage::{Problems, Tally};

/// How many reports each problem has, and the app's function in it.
const PROBLEMS: [(u64, &str); 6] = [
    (70, "com.example.birds.Camera.analyse"),
    (50, "com.example.birds.Song.classify"),
    (35, "com.example.birds.Gallery.scan"),
    (22, "com.example.birds.Song.classify"),
    (15, "com.example.birds.Pose.<init>"),
    (8, "com.example.birds.Words.embed"),
];
const NOISE: [&str; 3] = [
    "FATAL EXCEPTION: main\njava.lang.NullPointerException: no view\n\tat com.example.birds.Main.onCreate(Main.kt:3)\n",
    "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x8\nbacktrace:\n#00 pc 00001000  /data/app/lib/arm64/libplayer.so (decode+4)\n",
    "The app feels slow since the update.\n",
];

struct Row {
    text: String,
    version: &'static str,
    device: &'static str,
}

/// Builds 3.1 and 3.2 are obfuscated, each in its own way, and every build has its own addresses.
fn report(problem: usize, build: usize, chance: &mut SmallRng) -> String {
    let app = [PROBLEMS[problem].1, "a.b.c", "k3.d.a"][build];
    let tensor =
        ["org.tensorflow.lite.TensorImpl.setTo", "org.tensorflow.lite.TensorImpl.A", "org.tensorflow.lite.e.b"][build];
    let (pc, address) = (0x10_0000 + 0x1230 * build, chance.random_range(0x70_0000_0000u64..0x7f_0000_0000));
    let library = format!("/data/app/~~{address:x}/com.example.birds/lib/arm64/libtensorflowlite_jni.so");
    let crash = |signal: &str, frames: &[String]| {
        let frames = frames.iter().enumerate().map(|(number, it)| format!("  #{number:02} pc {pc:016x}  {it}\n"));
        format!("{signal}, fault addr {address:#x}\nbacktrace:\n{}", frames.collect::<String>())
    };
    let thrown = |words: &str, entry: &str| {
        format!(
            "java.lang.IllegalArgumentException: {words}\n\tat {entry}(Unknown Source:1)\n\tat {app}(Unknown Source:2)\n"
        )
    };
    let in_app = format!("/data/app/base.apk ({app}+{})", 8 * build);
    let run = format!("{library} (Java_org_tensorflow_lite_NativeInterpreterWrapper_run+88)");
    match problem {
        0 => {
            let memcpy = ["__memcpy_aarch64_simd+224", "__memmove_aarch64+40", "memcpy+96", "__memcpy_a53+12"];
            let memcpy = format!("/apex/lib64/bionic/libc.so ({})", memcpy.choose(chance).unwrap());
            let put = "/system/framework/arm64/boot.oat (java.nio.ByteBuffer.put+380)".into();
            crash(
                "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR)",
                &[memcpy, put, format!("/data/app/base.apk ({tensor}+4)"), in_app],
            )
        }
        1 => crash("signal 11 (SIGSEGV), code 2 (SEGV_ACCERR)", &[library.clone(), run, in_app]),
        2 => {
            let bytes = [640 * 480, 1280 * 720, 1920 * 1080].choose(chance).unwrap() * 12;
            thrown(
                &format!(
                    "Cannot copy to a TensorFlowLite tensor (x) with 602112 bytes from a Java Buffer with {bytes} bytes."
                ),
                tensor,
            )
        }
        3 => crash("signal 7 (SIGBUS), code 2 (BUS_ADRERR)", &[library.clone(), run, in_app]),
        4 => {
            let words =
                format!("Internal error: Failed to apply delegate: TfLiteGpuDelegate Init: no memory at {address:#x}");
            thrown(&words, "org.tensorflow.lite.NativeInterpreterWrapper.createInterpreter")
        }
        _ => {
            let words = format!("gather index out of bounds\nNode number {build} (GATHER) failed to invoke.");
            thrown(&words, "org.tensorflow.lite.NativeInterpreterWrapper.run")
        }
    }
}

fn week(seed: u64) -> Vec<Row> {
    let mut chance = SmallRng::seed_from_u64(seed);
    let mut rows = Vec::new();
    for (problem, (count, _)) in PROBLEMS.into_iter().enumerate() {
        for number in 0..count as usize {
            let (build, device) = (number % 3, ["Rook 2", "Wren", "Tern, Pro"].choose(&mut chance).unwrap());
            rows.push(Row { text: report(problem, build, &mut chance), version: ["3.0", "3.1", "3.2"][build], device });
        }
    }
    rows.extend(NOISE.repeat(4).into_iter().map(|text| Row { text: text.into(), version: "3.0", device: "Wren" }));
    rows.shuffle(&mut chance);
    rows
}

fn problems_in(files: &[String]) -> Problems {
    let mut tally = Tally::default();
    for file in files {
        triage::scan_with_noise(file.as_bytes(), |report| tally.add(&report, "", None)).unwrap();
    }
    tally.finish()
}

#[track_caller]
fn assert_six_problems(found: &Problems, noise: u64) {
    let counted: Vec<_> = found.problems.iter().map(|it| (it.count, it.app_frame.as_deref().unwrap_or(""))).collect();
    assert_eq!(counted, PROBLEMS, "{:#?}", found.problems);
    assert_eq!(found.noise.iter().map(|it| it.count).sum::<u64>(), noise, "{:#?}", found.noise);
}

#[test]
fn files_give_the_six_problems_alone_and_joined_into_one() {
    for seed in 0..5 {
        let files: Vec<String> = week(seed).into_iter().map(|row| row.text).collect();
        // Prose is a row of noise in an export, and nothing at all in a log.
        assert_six_problems(&problems_in(&files), 8);
        assert_six_problems(&problems_in(&[files.concat()]), 8);
    }
}

#[test]
fn exports_give_them_with_versions_and_devices() {
    let rows = week(1);
    let objects = rows.iter().map(|row| json!({ "stack": row.text, "app_version": row.version, "device": row.device }));
    let objects: Vec<_> = objects.collect();
    let lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["Version", "Device model", "Stack trace"]).unwrap();
    rows.iter().for_each(|row| table.write_record([row.version, row.device, &row.text]).unwrap());
    let table = String::from_utf8(table.into_inner().unwrap()).unwrap();

    for export in [lines, format!("{:#}", json!(objects)), table] {
        let found = problems_in(&[export]);
        assert_six_problems(&found, 12);
        let versions =
            json!([{ "name": "3.0", "count": 24 }, { "name": "3.1", "count": 23 }, { "name": "3.2", "count": 23 }]);
        assert_eq!(json!(found.problems[0].versions), versions);
        assert_eq!(found.problems[0].devices.iter().map(|it| it.count).sum::<u64>(), 70);
    }
}

#[test]
fn an_obfuscated_report_that_fits_two_problems_joins_neither() {
    let closed = |app: &str| {
        format!(
            "java.lang.IllegalStateException: The Interpreter has already been closed.\n\tat {app}(Unknown Source)\n"
        )
    };
    let files = ["com.example.Song.classify", "com.example.Pose.detect", "a.b.c", "d.e.f"].map(closed);
    assert_eq!(problems_in(&files).problems.iter().map(|it| it.count).collect::<Vec<_>>(), [2, 1, 1]);
}
