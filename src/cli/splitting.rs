//! Splits the environment variable `TICKSCOPE`, which holds a command such as `check run.ron --json`, into arguments.
//! On Unix it follows a shell's rules. Those would mangle `C:\My Games\run.ron`, so on Windows a backslash is part of a
//! path, and the path of a recording may have spaces without being quoted.

/// The words of `text`. `None` if a quote is not closed.
pub fn split(text: &str) -> Option<Vec<String>> {
    if cfg!(windows) { split_as_on_windows(text) } else { shlex::split(text) }
}

/// A text that splits into these words.
pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quoted = |word: &str| match word {
        _ if !cfg!(windows) => shlex::try_quote(word).unwrap_or_default().into_owned(),
        // No file's name on Windows has a double quote.
        _ if word.contains([' ', '\\', '\'']) || word.is_empty() => format!("\"{word}\""),
        _ => word.to_owned(),
    };
    words.into_iter().map(quoted).collect::<Vec<String>>().join(" ")
}

/// The length of the unquoted word that `text` begins with. If that is the start of a path, it reaches across spaces to
/// the end of the name of a recording.
fn unquoted_length(text: &str) -> usize {
    const ENDINGS: [&str; 3] = [".ron", ".partial", ".crashed"];
    let before_a_flag = text.split(" --").next().unwrap_or(text);
    let mut ends = before_a_flag.match_indices(char::is_whitespace).map(|(at, _)| at).chain([before_a_flag.len()]);
    let first = ends.clone().next().unwrap_or(text.len());
    let ends_a_recording = |end: &usize| ENDINGS.iter().any(|ending| text[..*end].to_lowercase().ends_with(ending));
    ends.find(ends_a_recording).filter(|_| text[..first].contains('\\')).unwrap_or(first)
}

fn split_as_on_windows(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    // cmd keeps the quotes of `set TICKSCOPE="check run.ron"`.
    let mut rest = text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text);
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match rest.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") && !flag.contains(' ') => (flag, value),
            // An apostrophe later in a word is part of it, as in a user's name.
            _ if first == '"' || first == '\'' => rest[1..].split_once(first)?,
            _ => rest.split_at(unquoted_length(rest)),
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_is_one_word_however_it_is_typed() {
        let path = r"C:\Users\O'Neil\My Games - old\run.ron";
        for text in [
            format!("why {path} player.x --json "),
            format!("why \"{path}\" player.x --json"),
            format!("\"why \"{path}\" 'player.x' --json\""),
        ] {
            assert_eq!(split_as_on_windows(&text).unwrap(), ["why", path, "player.x", "--json"], "{text}");
        }
        let words = split_as_on_windows(r#"check --seconds 5 a.ron saves\b --repro="my bugs\c.ron""#).unwrap();
        assert_eq!(words, ["check", "--seconds", "5", "a.ron", r"saves\b", "--repro", r"my bugs\c.ron"]);
        assert_eq!(split_as_on_windows("check 'run.ron"), None);
    }

    #[test]
    fn what_is_joined_splits_again() {
        let words = ["check", r"my saves\O'Neil.ron", "--allow", "stale-read:a"];
        assert_eq!(split(&join(words)).unwrap(), words);
    }
}
