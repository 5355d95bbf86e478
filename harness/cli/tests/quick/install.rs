//! The help, and the completions for a shell.

use std::process::Command;

use crate::support::{Scratch, program, said};

#[test]
fn every_help_has_an_example_and_the_completions_know_every_command() {
    let (help, _) = said(0, program().arg("--help"));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|it| it.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|name| *name != "help").collect();
    assert!(commands.len() >= 12 && help.contains("Examples:"), "{help}");
    let (script, _) = said(0, program().args(["completions", "bash"]));
    let complete = r#"source "$0"; COMP_WORDS=(tflite-repro "$@"); COMP_CWORD=$#
                      $(complete -p tflite-repro | grep -o '_tflite[^ ]*') tflite-repro "${*: -1}" "${COMP_WORDS[-2]}"
                      echo "${COMPREPLY[*]}""#;
    let scratch = Scratch::new();
    let offered = |words: &[&str]| {
        said(0, Command::new("bash").args(["-c", complete]).arg(scratch.file("script", &script)).args(words)).0
    };
    assert_eq!(offered(&["run", "--dev"]), "--device\n");
    for name in commands {
        let (help, _) = said(0, program().args([name, "--help"]));
        assert!(help.split_once("Example").is_some_and(|it| it.1.contains(&format!("tflite-repro {name}"))), "{help}");
        assert!(offered(&[name]).split_whitespace().any(|word| word == name));
    }
}
