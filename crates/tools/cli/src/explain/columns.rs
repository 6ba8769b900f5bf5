//! Moves a remark to what a reader would point at. Clang gives a store the column of its `=`, a field that of its own
//! name, a declaration that of its type, and a literal none at all.

use ferrocl_abi::code::{Remark, RemarkKind};

/// Afterwards the column counts characters. None if the line shows that the remark is about something intended.
pub fn place(remark: Remark, line: &[u8]) -> Option<Remark> {
    use RemarkKind::*;
    let Some(at) = (remark.column as usize).checked_sub(1).filter(|&at| at < line.len()) else {
        return Some(Remark { column: 0, ..remark });
    };
    let at = match remark.kind {
        Contiguous | Shuffled | TestedAtRunTime | Gather | Scatter => start_of_access(line, at),
        DoubleLiteral if line.windows(7).any(|part| part == b"(double") => return None,
        DoubleLiteral => {
            words(line).filter(|(_, word)| is_double_literal(word)).map(|it| it.0).min_by_key(|it| it.abs_diff(at))
        }
        LargePrivateArray => {
            let name = remark.array.as_deref().unwrap_or_default().as_bytes();
            words(line).find(|&(start, word)| start >= at && word == name).map(|(start, _)| start)
        }
        _ => None,
    }
    .unwrap_or(at);
    Some(Remark { column: ferrocl_text::decode(&line[..at]).chars().count() as u32 + 1, ..remark })
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Names and numbers, with their starts.
fn words(line: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let starts_number = |rest: &[u8]| matches!(rest, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
        let start = (next..line.len()).find(|&at| is_in_name(&line[at]) || starts_number(&line[at..]))?;
        let is_number = starts_number(&line[start..]);
        let goes_on = |&at: &usize| match line[at] {
            b'.' => is_number,
            b'+' | b'-' => is_number && b"eEpP".contains(&line[at - 1]),
            byte => is_in_name(&byte),
        };
        next = (start + 1..line.len()).find(|at| !goes_on(at)).unwrap_or(line.len());
        Some((start, &line[start..next]))
    })
}

fn is_double_literal(word: &[u8]) -> bool {
    match word {
        [b'M', b'_', ..] => !word.ends_with(b"_F"),
        [b'0', b'x' | b'X', .., last] => word.iter().any(|byte| b"pP".contains(byte)) && last.is_ascii_digit(),
        [b'0'..=b'9' | b'.', .., b'0'..=b'9' | b'.'] => word.iter().any(|byte| b".eE".contains(byte)),
        _ => false,
    }
}

/// For a column at an assignment, or at a field: the start of `a[i].x`, `p->x` or `*(a + i)` before it.
fn start_of_access(line: &[u8], at: usize) -> Option<usize> {
    let (before, rest) = line.split_at(at);
    let operator = rest.iter().take_while(|byte| b"+-*/%&|^<>".contains(byte)).count();
    let is_postfix = matches!(rest, [b'+', b'+', ..] | [b'-', b'-', ..]) && !rest.get(2).is_some_and(is_in_name);
    let mut left = match before {
        [whole @ .., b'.'] | [whole @ .., b'-', b'>'] => whole,
        _ if is_postfix || rest.get(operator) == Some(&b'=') => before.trim_ascii_end(),
        _ => return None,
    };
    loop {
        while let [.., b']' | b')'] = left {
            let is_parenthesized = left.ends_with(b")");
            left = &left[..opening_bracket(left)?];
            if is_parenthesized {
                break;
            }
        }
        left = &left[..left.len() - left.iter().rev().take_while(|byte| is_in_name(byte)).count()];
        match left {
            [whole @ .., b'.'] | [whole @ .., b'-', b'>'] => left = whole,
            [whole @ .., b'*'] if !before.ends_with(b".") && !before.ends_with(b"->") => return Some(whole.len()),
            _ => return Some(left.len()),
        }
    }
}

/// Of the bracket that ends the text.
fn opening_bracket(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    text.iter().rposition(|byte| {
        depth += i32::from(b")]".contains(byte)) - i32::from(b"([".contains(byte));
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `@` marks the compiler's column, and the answer is the line from the new one on.
    fn moved(kind: RemarkKind, marked: &str) -> Option<String> {
        let (column, line) = (marked.find('@').unwrap() as u32 + 1, marked.replace('@', ""));
        let remark = place(Remark { column, ..Remark::new(kind, "").about(Some("sums")) }, line.as_bytes())?;
        Some(line.chars().skip(remark.column as usize - 1).collect())
    }

    #[test]
    fn an_access_is_pointed_at_from_its_start() {
        let cases = [
            ("/* größe */ if (c) y[y[i] + 1] @= 2;", "y[y[i] + 1] = 2;"),
            ("f = 2*a[i].pos.@x;", "a[i].pos.x;"),
            ("  *(out + i) @+= 1;", "*(out + i) += 1;"),
            ("x = (float)p->in[j].@v;", "p->in[j].v;"),
            ("if (c) @++a[i];", "++a[i];"),
            ("if (c) a[i]@++;", "a[i]++;"),
            ("x = @table[index[i]];", "table[index[i]];"),
        ];
        for (marked, expected) in cases {
            assert_eq!(moved(RemarkKind::Gather, marked).unwrap(), expected);
        }
    }

    #[test]
    fn a_literal_and_an_array_are_found_on_their_lines() {
        assert_eq!(moved(RemarkKind::DoubleLiteral, "y = 1.5f @* v.x * 0x1e * 1e-3;").unwrap(), "1e-3;");
        assert_eq!(moved(RemarkKind::DoubleLiteral, "y = M_PI_F + x @/ M_PI;").unwrap(), "M_PI;");
        assert_eq!(moved(RemarkKind::DoubleLiteral, "y = (double)x @* 0.1;"), None);
        assert_eq!(moved(RemarkKind::LargePrivateArray, "@float all_sums, sums[99];").unwrap(), "sums[99];");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_column_stays_on_its_line(line in r"[a1e.()\[\]*=+> é-]{0,16}", column in 0..20_u32) {
            for kind in [RemarkKind::Scatter, RemarkKind::DoubleLiteral, RemarkKind::LargePrivateArray] {
                let placed = place(Remark { column, ..Remark::new(kind, "") }, line.as_bytes()).unwrap();
                prop_assert!(placed.column as usize <= line.len());
            }
        }
    }
}
