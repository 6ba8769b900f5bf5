//! Turns a compiler's log about a generated function into an error about its formula.

use ferrocl::Error;

use super::{Translation, refusal};

fn file_name(number: usize) -> String {
    format!("formula_{number}")
}

/// The code of a program's formula of this number, in a file of its own as far as the log tells.
pub fn marked(number: usize, code: &str) -> String {
    format!("#line 1 \"{}\"\n{code}\n#line 1 \"template\"\n", file_name(number))
}

/// The first error of `log` that lies in one of the formulas.
pub fn explain(log: &str, formulas: &[Translation]) -> Option<Error> {
    log.lines().filter(|line| line.contains("error:")).find_map(|line| {
        formulas.iter().enumerate().find_map(|(number, formula)| {
            // Compilers put `error:` before the place or after it.
            let (_, rest) = line.split_once(&(file_name(number) + ":"))?;
            let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
            let message = message.strip_prefix("error: ").unwrap_or(message);
            // PoCL renames the built-in functions by macros, and tells where.
            let message =
                message.strip_prefix("<Spelling=").and_then(|rest| rest.split_once(">: ")).map_or(message, |it| it.1);
            let mut message =
                message.replace("'_cl_", "'").replace("'user_", "'").replace("__private ", "").replace('\'', "`");
            let calls = formula.calls.iter().filter(|(name, _)| message.contains(&format!("`{name}`")));
            let calls: Vec<_> = calls.map(|(name, types)| format!("`{name}({types})`")).collect();
            if !calls.is_empty() {
                message += &format!("; it is called as {}", calls.join(" and "));
            }
            Some(refusal(&formula.text, message))
        })
    })
}
