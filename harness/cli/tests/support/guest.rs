//! The arm64 machine of `scripts/guest.sh`. It goes when this does, or when the test program ends.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{Args, checkout, program, said};

pub(crate) struct Guest {
    _holder: Child,
    variables: Vec<(String, String)>,
}

impl Guest {
    pub(crate) fn boot(pages: &str) -> Guest {
        let mut command = Command::new(checkout("scripts/guest.sh"));
        command.args(["--pages", pages, "sh", "-c", "env | grep -E '^(GUEST|ADB|TFLITE_REPRO_SSH)_'; echo; cat"]);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(holder.stdout.take().unwrap()).lines().map(Result::unwrap);
        let variables = lines.map_while(|line| line.split_once('=').map(|(name, value)| (name.into(), value.into())));
        Guest { variables: variables.collect(), _holder: holder }
    }

    pub(crate) fn variable(&self, name: &str) -> &str {
        &self.variables.iter().find(|it| it.0 == name).expect("the guest did not start").1
    }

    /// Our command, on the device that `link` names: `GUEST_SSH` or `GUEST_ADB`.
    pub(crate) fn command(&self, link: &str, args: Args) -> Command {
        let mut command = program();
        command.envs(self.variables.clone()).args(args).args(["--device", self.variable(link)]);
        command
    }

    /// What a script of root's prints there.
    pub(crate) fn shell(&self, script: &str) -> String {
        let mut ssh = Command::new("ssh");
        ssh.args(["-n", "-F", self.variable("TFLITE_REPRO_SSH_CONFIG")]);
        said(0, ssh.arg(self.variable("GUEST_SSH").replace("user@", "root@")).arg(script)).0
    }

    /// Copies a file into the user's home, as one that can be run.
    pub(crate) fn put(&self, file: &Path, name: &str) {
        let (mut ssh, name) = (Command::new("ssh"), common::text::shell_word(name));
        ssh.args(["-F", self.variable("TFLITE_REPRO_SSH_CONFIG"), self.variable("GUEST_SSH")]);
        said(0, ssh.arg(format!("cat >{name} && chmod +x {name}")).stdin(std::fs::File::open(file).unwrap()));
    }

    pub(crate) fn runs_our_program(&self) -> bool {
        self.shell("ps").contains("./program")
    }
}
