//! Completing the command in bash.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::*;

/// What an interactive bash makes of each line when Tab is pressed after it.
fn completed(desk: &Desk, lines: &[&str]) -> Vec<String> {
    desk.write("completions.bash", desk.run("completions bash").succeeded().stdout);
    desk.write("bashrc", "source completions.bash\neyepoint() { echo \"$*\" >>lines; }");
    // `script` gives bash the terminal without which it does not complete.
    let mut command = Command::new("script");
    command.args(["-qec", "bash --noprofile --rcfile bashrc -i", "/dev/null"]).current_dir(desk.0.path());
    command
        .env("HOME", desk.0.path())
        .env("TERM", "dumb")
        .env("INPUTRC", "/dev/null")
        .env("SHELL", "/bin/sh");
    let mut bash = Process::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let keys: String = lines.iter().map(|line| format!("eyepoint {line}\t\n")).collect();
    bash.0.stdin.as_ref().unwrap().write_all(format!("{keys}exit\n").as_bytes()).unwrap();
    eventually("bash to end", || bash.0.try_wait().unwrap());
    std::fs::read_to_string(desk.path("lines")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn tab_completes_commands_flags_words_files_and_folders() {
    let desk = Desk::new();
    desk.write("three screens.toml", "").write("frames.txt", "");
    std::fs::create_dir(desk.path("frames")).unwrap();
    let cases = [
        ("doc", "doctor"),
        ("schema sc", "schema scene"),
        ("run --headl", "run --headless"),
        ("run --threads pi", "run --threads pipelined"),
        ("run --rig thr", "run --rig three screens.toml"),
        ("check thr", "check three screens.toml"),
        ("run --capture fr", "run --capture frames/"),
        ("run --frames thr", "run --frames thr"),
    ];
    assert_eq!(completed(&desk, &cases.map(|it| it.0)), cases.map(|it| it.1));
}

#[test]
fn other_shells_get_the_flags_and_an_unknown_one_is_bad_usage() {
    let desk = Desk::new();
    assert_mentions(&desk.run("completions zsh").succeeded().stdout, &["#compdef eyepoint", ":FILE:_files"]);
    assert_mentions(
        &desk.run("completions fish").succeeded().stdout,
        &["complete -c eyepoint", "-l headless"],
    );
    let refused = desk.run("completions csh");
    assert_eq!((refused.code, refused.stderr.contains("bash")), (Some(2), true));
}
