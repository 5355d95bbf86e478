//! The command that starts a campaign's worker, here or on a device.

use std::process::Command;
use std::time::Duration;

use super::Campaign;
use crate::failure::Result;

/// Edges alone, without how often each is taken. That keeps the corpus small, and every new worker runs all of it.
pub(crate) const FEATURES: &str = "-use_counters=0";

impl Campaign<'_> {
    pub(super) fn worker_command(&self, time: Duration, number: u32) -> Result<Command> {
        let (settings, runner) = (self.settings, &self.runner);
        let folder = self.remote.as_ref().map(|(mirror, _)| mirror.folder()).unwrap_or_default();
        // A worker shares its core, and holds ASan's quarantine and the corpus beside its case.
        let (timeout, resident) = (runner.timeout.as_secs() * 2, runner.memory_limit + 1024);
        let mut command = runner.fuzzer()?;
        command.args([format!("{folder}corpus"), format!("-artifact_prefix={folder}pending/")]);
        command.args([
            FEATURES,
            "-print_final_stats=1",
            "-print_funcs=0",
            "-report_slow_units=100000",
            "-detect_leaks=0",
        ]);
        command.args([format!("-max_total_time={}", time.as_secs().max(1)), format!("-timeout={timeout}")]);
        command.args([format!("-malloc_limit_mb={}", runner.memory_limit), format!("-rss_limit_mb={resident}")]);
        command.args(settings.seed.map(|seed| format!("-seed={}", seed.wrapping_add(number).max(1))));
        command.env("TFLITE_REPRO_KNOWN_FAULTS", format!("{folder}learnt.ron")).env("TFLITE_REPRO_WORKER", "1");
        command.env("TFLITE_REPRO_SPARE_MIB", resident.to_string());
        command.env("TFLITE_REPRO_ALLOW_KNOWN", &settings.allow_known);
        command.env("TFLITE_REPRO_OPERATORS", settings.operators);
        let Some(((_, installed), device)) = self.remote.as_ref().zip(runner.device()) else {
            command.envs(settings.models.as_ref().map(|folder| ("TFLITE_REPRO_MODELS", folder)));
            command.current_dir(self.folder.join(""));
            return Ok(command);
        };
        command.envs(settings.models.as_ref().map(|_| ("TFLITE_REPRO_MODELS", format!("{folder}models"))));
        command.env(scenario::protocol::PATIENCE, "60000");
        Ok(device.carry_worker(installed, &command))
    }
}
