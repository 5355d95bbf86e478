//! `tflite-repro doctor`

use std::fmt::Write;

use scenario::{Binding, Case};
use serde_json::json;
use strum::VariantArray;

use crate::failure::{Failure, Result};
use crate::kit::Missing;
use crate::options::Options;
use crate::outcome::Run;
use crate::output::{Answer, progress};
use crate::profile::Profile;
use crate::runner::Runner;
use crate::show;

/// Prove each profile on planted faults and on clean controls
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tflite-repro doctor --profile arm64-asan\n  tflite-repro doctor --device ssh://pi@board"
)]
pub(crate) struct Args {
    /// The profiles to prove, which must then be set up [default: all that are]
    #[arg(long, value_enum, value_delimiter = ',')]
    profile: Vec<Profile>,
    #[command(flatten)]
    options: Options,
}

const CONTROL: &str = include_str!("../planted/control.ron");

/// A check's name, case and binding, and what the profile's detector must call its fault.
type Check = (&'static str, &'static str, Binding, Option<&'static str>);

fn checks(profile: Profile) -> Vec<Check> {
    let (overflow, freed) = match profile.detector() {
        "asan" => ("heap-buffer-overflow", "heap-use-after-free"),
        "hwasan" => ("heap-buffer-overflow", "use-after-free"),
        "tsan" => ("", "heap-use-after-free"),
        _ => ("SIGSEGV", "SIGSEGV"),
    };
    let planted = |name, text, class| (name, text, Binding::C, Some(class));
    let mut checks = vec![
        ("clean control, c", CONTROL, Binding::C, None),
        ("clean control, tflitec", CONTROL, Binding::Tflitec, None),
        // No memcpy is involved, so under a sanitizer only an instrumented library passes.
        planted("planted call on a deleted interpreter", include_str!("../planted/deleted.ron"), freed),
    ];
    if profile.detector() == "tsan" {
        checks.push(("clean control, two interpreters", include_str!("../planted/apart.ron"), Binding::C, None));
        checks.push(planted("planted race", include_str!("../planted/race.ron"), "data-race"));
        return checks;
    }
    checks.push(planted("planted overrun of a buffer", include_str!("../planted/overrun.ron"), overflow));
    checks.push(planted("planted read of a freed arena", include_str!("../planted/freed-arena.ron"), freed));
    if profile == Profile::HostNoarena {
        checks.push(planted(
            "planted overflow into the next tensor",
            include_str!("../planted/neighbour.ron"),
            overflow,
        ));
    }
    checks
}

/// Whether the fault was seen by the profile's own detector, and a control's outputs were really compared.
fn is_proof(class: Option<&str>, run: &Run) -> bool {
    class.map_or(run.values_checked > 0, |class| run.crash.as_ref().is_some_and(|crash| crash.class == class))
}

/// The profile's status, a line about it, and its checks.
fn examine(profile: Profile, args: &Args) -> Result<(&'static str, String, Vec<serde_json::Value>)> {
    let mut runner = match Runner::new(profile, &args.options) {
        Ok(runner) => runner,
        Err(failure @ Failure::Input(_)) if !args.profile.is_empty() => return Err(failure),
        // On a device, all but a missing part is the device's failure.
        Err(Failure::Environment(error)) if args.options.device()?.is_some() && !error.is::<Missing>() => {
            return Ok(("failed", format!("{error:#}"), Vec::new()));
        }
        Err(failure) => return Ok(("unavailable", failure.to_string(), Vec::new())),
    };
    progress(&format!("proving {profile}"));
    let (mut checks, mut problems, mut runtime) = (Vec::new(), Vec::new(), String::new());
    for (name, text, binding, class) in self::checks(profile) {
        let mut case = Case::from_bytes(text.as_bytes()).expect("the planted cases are valid");
        case.binding = binding;
        let (passed, seen) = match runner.run(&case) {
            Ok(run) => {
                runtime = show::runtime(&run);
                let seen = run.crash.as_ref().map_or(run.outcome.to_string(), |crash| crash.class.clone());
                (run.meets(&case.expect) && is_proof(class, &run), seen)
            }
            Err(Failure::Environment(error)) => (false, format!("{error:#}")),
            Err(failure) => return Err(failure),
        };
        // An agent that cannot start says the same each time.
        let is_repeated = problems.last().is_some_and(|last: &String| last.ends_with(&seen) && seen.contains(' '));
        problems.extend((!passed && !is_repeated).then(|| format!("{name} gave: {seen}")));
        checks.push(json!({ "name": name, "passed": passed, "seen": seen }));
    }
    let planted = self::checks(profile).iter().filter(|(.., class)| class.is_some()).count();
    Ok(if problems.is_empty() {
        ("ok", format!("{planted} planted faults seen, {} controls clean; {runtime}", checks.len() - planted), checks)
    } else {
        ("failed", problems.join("; "), checks)
    })
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let (asked, device) = (!args.profile.is_empty(), args.options.device()?);
    let fits = |profile: &Profile| device.as_ref().is_none_or(|it| it.hardware.architecture == profile.arch());
    let chosen = match asked {
        true => args.profile.iter().map(|&profile| args.options.place(profile)).collect::<Result<Vec<_>>>()?,
        false => Profile::VARIANTS.iter().copied().filter(fits).collect(),
    };
    let (mut text, mut profiles, mut statuses) = (String::new(), Vec::new(), Vec::new());
    for profile in chosen {
        let (status, detail, checks) = examine(profile, &args)?;
        let name = profile.to_string();
        let _ = writeln!(text, "{name:<12} {status:<12} {detail}");
        profiles.push(json!({ "name": name, "status": status, "detail": detail, "checks": checks }));
        statuses.push(status);
    }
    let healthy = statuses.contains(&"ok") && statuses.iter().all(|&it| it == "ok" || (it == "unavailable" && !asked));
    let json = json!({ "profiles": profiles, "device": device.as_ref().map(|it| &it.hardware) });
    Ok(Answer { text, json, status: if healthy { 0 } else { 3 } })
}
