//! Indents a script as it is typed. The code view passes Enter, Tab, Shift+Tab and `}` here, and not to the text field.

use std::ops::Range;

const STEP: &str = "    ";

#[derive(Clone, Copy)]
pub enum Keystroke {
    Enter,
    Tab,
    /// Shift+Tab.
    BackTab,
    ClosingBrace,
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// How many bytes to remove from the start of `line` to unindent it by one level.
fn unindent_length(line: &str) -> usize {
    if line.starts_with('\t') { 1 } else { line.bytes().take(STEP.len()).take_while(|byte| *byte == b' ').count() }
}

/// Applies `keystroke` to `text`, in which the bytes `selected` are selected. Returns the new selection.
pub fn apply(text: &mut String, selected: Range<usize>, keystroke: Keystroke) -> Range<usize> {
    let start = line_start(text, selected.start);
    let before = text[start..selected.start].to_owned();
    let indent = &before[..before.len() - before.trim_start().len()];
    // Each case gives the range to replace, and the text to put before and after the cursor.
    let (replaced, new, after) = match keystroke {
        Keystroke::Enter if before.trim_end().ends_with(['{', '[', '(']) => {
            let closes = text[selected.end..].starts_with(['}', ']', ')']);
            (selected, format!("\n{indent}{STEP}"), if closes { format!("\n{indent}") } else { String::new() })
        }
        Keystroke::Enter => (selected, format!("\n{indent}"), String::new()),
        // A brace that begins its line moves back one level.
        Keystroke::ClosingBrace if indent == before => {
            (start..selected.end, format!("{}}}", &indent[unindent_length(indent)..]), String::new())
        }
        Keystroke::ClosingBrace => (selected, "}".into(), String::new()),
        Keystroke::Tab if !text[selected.clone()].contains('\n') => (selected, STEP.into(), String::new()),
        Keystroke::Tab | Keystroke::BackTab => {
            let line_end = text[selected.end..].find('\n').map_or(text.len(), |rest| selected.end + rest);
            let end = if selected.is_empty() { line_end } else { selected.end };
            let shift = |line: &str| match keystroke {
                Keystroke::Tab => format!("{STEP}{line}"),
                _ => line[unindent_length(line)..].to_owned(),
            };
            let lines: String = text[start..end].split_inclusive('\n').map(shift).collect();
            let cursor = (selected.start + lines.len()).saturating_sub(end - start).max(start);
            text.replace_range(start..end, &lines);
            return if selected.is_empty() { cursor..cursor } else { start..start + lines.len() };
        }
    };
    let cursor = replaced.start + new.len();
    text.replace_range(replaced, &[new, after].concat());
    cursor..cursor
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The selection is between two bars, or the cursor at one.
    fn after(marked: &str, keystroke: Keystroke) -> String {
        let (start, mut text) = (marked.find('|').unwrap(), marked.replace('|', ""));
        let selected = apply(&mut text, start..(marked.rfind('|').unwrap().max(start + 1) - 1), keystroke);
        text.insert(selected.end, '|');
        text
    }

    #[test]
    fn a_block_is_opened_continued_and_closed() {
        assert_eq!(after("  if é {|}", Keystroke::Enter), "  if é {\n      |\n  }");
        assert_eq!(after("    go();|", Keystroke::Enter), "    go();\n    |");
        assert_eq!(after("{\n        |", Keystroke::ClosingBrace), "{\n    }|");
        assert_eq!(after("#{ a: 1 |", Keystroke::ClosingBrace), "#{ a: 1 }|");
    }

    #[test]
    fn selected_lines_are_shifted_together() {
        assert_eq!(after("a|a\nb|b", Keystroke::Tab), "    aa\n    b|b");
        assert_eq!(after("     |a\n  b|", Keystroke::BackTab), " a\nb|");
        assert_eq!(after("  |  é\nb", Keystroke::BackTab), "|é\nb");
    }
}
