//! `--help`, `rackwise completions` and `rackwise man`

use rstest::rstest;

use crate::support::{Run, Sandbox};

#[test]
fn the_man_page_has_every_command_of_the_help_with_its_flags() {
    let sandbox = Sandbox::new();
    let page = sandbox.run("man").exits(0).stdout.replace(r"\-", "-");
    let help = sandbox.run("-h").exits(0).stdout;
    let listing = &help[help.find("Prepare files:").unwrap()..help.find("Options:").unwrap()];
    let names: Vec<_> =
        listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(names.contains(&"what-if"), "{help}");
    for name in names {
        assert!(page.contains(&format!(".SS \"rackwise {name}")), "no section for {name}");
        let help = sandbox.run(&format!("{name} -h")).exits(0).stdout;
        let flags =
            help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
        let options = help.split("Examples:").next().unwrap();
        for flag in flags.filter(|flag| options.contains(&format!("--{flag} "))) {
            assert!(page.contains(&format!(r"\fB--{flag}\fR")), "no --{flag} of {name}");
        }
    }
}

#[rstest]
#[case::command("wha", "what-if")]
#[case::subcommand("rollout pa", "pause")]
#[case::flag("what-if --any", "--any-rack")]
#[case::value("schedule --effort th", "thorough")]
fn bash_completes(#[case] typed: &str, #[case] completed: &str) {
    let script = Sandbox::new().run("completions bash").exits(0).stdout;
    let ask = format!(
        "COMP_WORDS=(rackwise {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
         _rackwise rackwise ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
         echo ${{COMPREPLY[@]}}"
    );
    let run = Run::of(assert_cmd::Command::new("bash").write_stdin(script + &ask));
    assert_eq!(run.exits(0).stdout.trim(), completed);
}
