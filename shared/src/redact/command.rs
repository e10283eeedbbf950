//! Credentials among the arguments of a command, in a list or in a line of text.

use super::{
    literal,
    names::{Name, Names, is_name_byte},
    placeholder::Syntax,
    tables::{self, COMMANDS, Class, Form, SWITCHES},
};

const PASSWORD: Name = Name::of(Class::Password);

/// A program that takes a credential with a short flag: a row of [`COMMANDS`].
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Program(u8);

impl Program {
    /// The program that an argument names, with or without its folder.
    pub fn named(argument: &str) -> Option<Self> {
        let name = &argument[argument.bytes().rposition(|it| it == b'/').map_or(0, |at| at + 1)..];
        COMMANDS.iter().position(|(names, ..)| names.contains(&name)).map(|row| Self(row as u8))
    }

    /// The end of `argument` that is the credential, if it or `previous` is this program's flag.
    fn credential<'a>(self, previous: &str, argument: &'a str) -> Option<&'a str> {
        let (_, flags, form) = COMMANDS[usize::from(self.0)];
        let value = flags.split(' ').find_map(|flag| {
            // `curl -su user:x` joins its short flags.
            let is_joined = form == Form::AfterColon
                && flag.len() == 2
                && previous.strip_prefix('-').is_some_and(|it| {
                    it.ends_with(&flag[1..]) && it.bytes().all(|it| it.is_ascii_alphabetic())
                });
            if (previous == flag || is_joined) && form != Form::Attached {
                return Some(argument).filter(|it| !it.starts_with('-'));
            }
            let rest = argument.strip_prefix(flag).filter(|rest| !rest.is_empty())?;
            if flag.len() == 2 { Some(rest) } else { rest.strip_prefix('=') }
        })?;
        match form {
            Form::Attached | Form::Separate => Some(value),
            Form::AfterEquals => value.split_once('=').map(|(_, value)| value),
            // An API key is often given as the user, with no password.
            Form::AfterColon => value.rsplit_once(':').map(|(user, password)| {
                if password.trim_matches(['"', '\'']).is_empty() { user } else { password }
            }),
        }
    }
}

/// The name of a flag that takes a credential, such as `--password`.
pub(super) fn sensitive_flag(flag: &str, names: &Names) -> Option<Name> {
    let name = flag.strip_prefix('-')?.trim_start_matches('-');
    let is_switch = || name.split_once('-').is_some_and(|(first, _)| tables::has(SWITCHES, first));
    names.classify(name).filter(|_| name.bytes().all(is_name_byte) && !is_switch())
}

/// Whether an element of a list is a credential, by the element or the program before it.
pub(super) fn is_credential(
    program: Option<Program>,
    previous: &str,
    argument: &str,
    names: &Names,
) -> bool {
    let is_literal = |name, value| literal::is_credential(name, value, Syntax::Shell);
    sensitive_flag(previous, names)
        .is_some_and(|name| !argument.starts_with('-') && is_literal(name, argument))
        || (program.and_then(|program| program.credential(previous, argument)))
            .is_some_and(|value| is_literal(PASSWORD, value))
}

/// Whether a text runs a program of [`COMMANDS`] with a literal credential.
pub(super) fn passes_credential(text: &str) -> bool {
    const PUNCTUATION: [char; 7] = ['"', '\'', ',', '[', ']', '(', '`'];
    let (mut program, mut previous, mut continues) = (None::<Program>, "", false);
    for line in text.lines() {
        // A command goes on after a backslash, and in the next element of a YAML list.
        if !continues && !line.trim_start().starts_with('-') {
            program = None;
        }
        continues = line.trim_end().ends_with('\\');
        for word in line.split_ascii_whitespace().filter(|word| !matches!(*word, "\\" | "-")) {
            let word =
                word.strip_prefix(['"', '\'']).filter(|it| it.starts_with('-')).unwrap_or(word);
            let bare = word.trim_matches(PUNCTUATION);
            if bare == "|" || bare == "&&" || bare == "||" || bare == ";" {
                program = None;
            }
            let is_flag = bare.len() == 2 && bare.starts_with('-');
            if let Some(start) = program.and_then(|it| it.credential(previous, word))
                && !is_flag
            {
                // A quoted value or a template goes on beyond its first word.
                let is_cut = start.contains(['(', '{']) || start.starts_with(['"', '\'']);
                let rest = &line[start.as_ptr().addr() - line.as_ptr().addr()..];
                let value = literal::split_value(if is_cut { rest } else { start }).0;
                if literal::is_credential(PASSWORD, value, Syntax::Shell) {
                    return true;
                }
            }
            // The argument of a flag, as in `-h mysql`, is not a new program.
            if program.is_none() || !previous.starts_with('-') {
                let name = bare.rsplit(['(', '`', '"', '\'']).next().unwrap_or(bare);
                program = Program::named(name).or(program);
            }
            program = program.filter(|_| !word.ends_with(';'));
            previous = bare;
        }
    }
    false
}
