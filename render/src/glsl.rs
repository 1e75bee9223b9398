//! As much reading of GLSL as it takes to set an app's code beside ours.

use rustc_hash::FxHashSet;

/// The text with spaces in place of its comments. Its lines stay where they were.
pub(crate) fn without_comments(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, rest)) = text.find('/').map(|at| text.split_at(at)) {
        plain += before;
        let length = match rest.as_bytes().get(1) {
            Some(b'/') => rest.find('\n').unwrap_or(rest.len()),
            Some(b'*') => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            _ => 0,
        };
        plain += &if length == 0 { "/".to_owned() } else { blanked(&rest[..length]) };
        text = &rest[length.max(1)..];
    }
    plain + text
}

/// Only the line breaks are left.
pub(crate) fn blanked(text: &str) -> String {
    text.chars().map(|it| if it == '\n' { it } else { ' ' }).collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|it: char| is_in_word(it) && !it.is_ascii_digit())
}

/// Each word, number and sign, with its offset.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let rest = text[end..].trim_start();
        let word = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
        let (start, length) = (text.len() - rest.len(), word.max(rest.chars().next()?.len_utf8()));
        end = start + length;
        Some((start, &rest[..length]))
    })
}

/// Puts `prefix` before each name that the text declares outside functions, but for `main`. It is for our
/// own shaders, which declare one such name in a statement.
pub(crate) fn with_prefixed_globals(text: &str, prefix: &str) -> String {
    let text = without_comments(text);
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code: Vec<_> = code.flat_map(tokens).map(|it| it.1).collect();
    let (mut globals, mut depth) = (FxHashSet::default(), 0_usize);
    for (at, &token) in code.iter().enumerate() {
        let near = |step: isize| code.get(at.wrapping_add_signed(step)).copied().unwrap_or_default();
        let (before, after) = (near(-1), near(1));
        let is_declared = is_name(before) && is_name(token) && ["(", ";", "=", "[", "{"].contains(&after);
        globals.extend(Some(token).filter(|&it| depth == 0 && is_declared && it != "main"));
        match token {
            // The members of a uniform block are global too.
            "{" if near(-2) == "uniform" => {}
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let (mut renamed, mut copied) = (String::new(), 0);
    for (at, _) in tokens(&text).filter(|&(at, token)| globals.contains(token) && !text[..at].ends_with('.'))
    {
        renamed.extend([&text[copied..at], prefix]);
        copied = at;
    }
    renamed + &text[copied..]
}
