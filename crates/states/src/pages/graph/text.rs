//! Breaking text into lines, without knowing the reader's font.

/// Lines of one size.
#[derive(Default)]
pub(super) struct Lines {
    pub(super) lines: Vec<String>,
    pub(super) width: f64,
}

impl Lines {
    /// Breaks after a space or a sign where it can, and ends in `…` what does not fit.
    pub(super) fn wrap(text: &str, size: f64, max_width: f64, max_lines: usize) -> Self {
        let (mut lines, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() && lines.len() < max_lines {
            let mut end = fitting(rest, max_width / size);
            let is_cut = end < rest.len() && lines.len() + 1 == max_lines;
            if is_cut {
                end = fitting(rest, max_width / size - share('…'));
            } else if end < rest.len()
                && !rest[end..].starts_with(' ')
                && let Some(gap) = last_gap(&rest[..end])
            {
                end = gap + 1;
            }
            lines.push(format!("{}{}", rest[..end].trim_end(), if is_cut { "…" } else { "" }));
            rest = rest[end..].trim_start();
        }
        let widths = lines.iter().map(|line| line.chars().map(share).sum::<f64>() * size);
        Self { width: widths.fold(0.0, f64::max), lines }
    }

    pub(super) fn height(&self, line_height: f64) -> f64 {
        self.lines.len() as f64 * line_height
    }
}

/// A space is the better place for a break, unless it would leave the line nearly empty.
fn last_gap(line: &str) -> Option<usize> {
    let last = |signs: &[char]| line.rfind(signs).filter(|gap| *gap > line.len() / 5);
    last(&[' ']).or_else(|| last(&['_', '-', '.', '/']))
}

/// How many bytes fit into a width that is given in font sizes.
fn fitting(text: &str, mut room: f64) -> usize {
    let overflows = |(_, letter): &(usize, char)| {
        room -= share(*letter);
        room < 0.0
    };
    text.char_indices().find(overflows).map_or(text.len(), |(place, _)| place)
}

/// A letter's width in font sizes, on the wide side of common sans-serif fonts.
fn share(letter: char) -> f64 {
    match letter {
        'i' | 'j' | 'l' | 'I' | ' ' | '.' | ',' | ':' | '\'' | '·' => 0.34,
        'f' | 'r' | 't' | '-' | '(' | ')' | '"' | '/' => 0.45,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' => 1.0,
        '=' | '<' | '>' | '≤' | '≥' => 0.84,
        '\u{2e80}'.. => 1.2,
        _ if letter.is_uppercase() => 0.76,
        _ => 0.64,
    }
}
