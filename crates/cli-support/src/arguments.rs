//! Reading the command line, with examples in each command's help, and shell completions.

use clap::{Arg, Command, Parser, value_parser};
use clap_complete::Shell;

use crate::{Exit, finish};

/// Parses the arguments, or exits. Each line of `examples` is shown in the help of the command that it runs.
pub fn arguments<T: Parser>(examples: &str) -> T {
    let completions = Command::new("completions")
        .about("Print the script that completes these commands in a shell")
        .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell)));
    let command = T::command().subcommand(completions);
    let name = command.get_name().to_owned();
    let mut command = with_examples(command, &name, examples);
    let matches = command.get_matches_mut();
    if let Some(shell) =
        matches.subcommand_matches("completions").and_then(|given| given.get_one::<Shell>("SHELL"))
    {
        let mut script = Vec::new();
        clap_complete::generate(*shell, &mut command, name, &mut script);
        let written = std::io::Write::write_all(&mut std::io::stdout(), &script);
        let is_done = finish(written.map(|()| Exit::Yes).map_err(Into::into))
            == std::process::ExitCode::SUCCESS;
        std::process::exit((!is_done).into());
    }
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// For a program's test: the examples that do not parse, and the commands that have none.
pub fn faults_in_examples<T: Parser>(examples: &str) -> Vec<String> {
    fn bare(command: &Command, path: &str, examples: &str) -> Vec<String> {
        let below = command
            .get_subcommands()
            .flat_map(|sub| bare(sub, &format!("{path} {}", sub.get_name()), examples));
        below
            .chain(
                those_of(path, examples).next().is_none().then(|| format!("{path} has no example")),
            )
            .collect()
    }
    let unparsed =
        examples.lines().filter(|line| !line.contains(" completions ")).filter_map(|line| {
            let words =
                shlex::split(line).unwrap_or_default().into_iter().take_while(|word| word != ">");
            T::try_parse_from(words).err().map(|error| format!("{line}: {error}"))
        });
    unparsed.chain(bare(&T::command(), T::command().get_name(), examples)).collect()
}

fn with_examples(command: Command, path: &str, examples: &str) -> Command {
    if command.has_subcommands() {
        return command.mut_subcommands(|sub| {
            let path = format!("{path} {}", sub.get_name());
            with_examples(sub, &path, examples)
        });
    }
    let note = command.get_after_help().map(|note| format!("{note}\n\n")).unwrap_or_default();
    let lines: String = those_of(path, examples).flat_map(|line| ["\n  ", line]).collect();
    command.after_help(format!("{note}Examples:{lines}"))
}

fn those_of<'a>(path: &str, examples: &'a str) -> impl Iterator<Item = &'a str> {
    examples.lines().filter(move |line| {
        line.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    })
}
