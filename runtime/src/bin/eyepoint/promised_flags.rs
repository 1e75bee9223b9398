//! Tests the command's subcommands, flags, values and defaults against those of the last release, a line each.

use std::collections::BTreeSet;

#[test]
fn the_flags_are_as_promised() {
    let (mut grammar, mut lines) = (crate::grammar(), BTreeSet::new());
    grammar.build();
    add_command(&grammar, "eyepoint", &mut lines);
    let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kept/cli.txt");
    if std::env::var_os("EYEPOINT_WRITE_SNAPSHOTS").is_some() {
        std::fs::write(kept, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let promised: BTreeSet<_> = std::fs::read_to_string(kept).unwrap().lines().map(str::to_owned).collect();
    let (gone, added): (Vec<_>, Vec<_>) =
        (promised.difference(&lines).collect(), lines.difference(&promised).collect());
    assert!(gone.is_empty(), "this breaks a promise to users; put back {gone:#?}");
    assert!(added.is_empty(), "to promise these too, run `./dev snapshots`: {added:#?}");
}

fn add_command(command: &clap::Command, path: &str, lines: &mut BTreeSet<String>) {
    let name = |argument: &clap::Arg| match argument.get_index() {
        Some(place) => format!("argument {place}"),
        None => format!("--{}", argument.get_long().expect("every flag has a long name")),
    };
    let arguments = || command.get_arguments().filter(|it| !it.is_hide_set());
    // What would refuse a line that works today goes into a line that is there today.
    let required: BTreeSet<_> = arguments().filter(|it| it.is_required_set()).map(name).collect();
    lines.insert(format!("{path}: requires {required:?}"));
    for argument in arguments() {
        let conflicts: BTreeSet<_> = command.get_arg_conflicts_with(argument).into_iter().map(name).collect();
        let mut facts = vec![format!("takes {}", argument.get_num_args().unwrap())];
        if !conflicts.is_empty() {
            facts[0] += &format!(", and not with {conflicts:?}");
        }
        facts.extend(argument.get_short().map(|short| format!("is also -{short}")));
        if argument.get_action().takes_values() {
            facts.extend(argument.get_possible_values().iter().map(|it| format!("can be {}", it.get_name())));
            facts.extend(
                argument.get_default_values().iter().map(|it| format!("defaults to {}", it.display())),
            );
            facts.extend(value_when_bare(command, argument).map(|it| format!("by itself means {it}")));
        }
        let repeats = matches!(argument.get_action(), clap::ArgAction::Append);
        facts.extend(repeats.then(|| "can be repeated".into()));
        facts.extend(argument.is_ignore_case_set().then(|| "can be in any case".into()));
        facts.extend(argument.is_allow_negative_numbers_set().then(|| "can be negative".into()));
        lines.extend(facts.iter().map(|fact| format!("{path} {}: {fact}", name(argument))));
    }
    for inner in command.get_subcommands().filter(|it| it.get_name() != "help") {
        add_command(inner, &format!("{path} {}", inner.get_name()), lines);
    }
}

/// Of a flag whose value may be left out. clap tells it only by parsing.
fn value_when_bare(command: &clap::Command, argument: &clap::Arg) -> Option<String> {
    let flag = format!("--{}", argument.get_long()?);
    let matches = command.clone().try_get_matches_from([command.get_name(), &flag]).ok()?;
    Some(matches.get_raw(argument.get_id().as_str())?.next()?.display().to_string())
}
