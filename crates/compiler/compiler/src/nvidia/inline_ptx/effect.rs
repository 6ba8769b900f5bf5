//! Reads from the text of inline PTX what it may do. Whatever is not understood may do anything.

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Its outputs depend on its inputs alone.
    Arithmetic,
    /// It touches no memory, but it matters which thread runs it and when: it uses a special register, the carry flag,
    /// the other lanes of its warp, or a register of another statement.
    Thread,
    /// It may access any memory, synchronize, or jump.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub effect: Effect,
    /// It has a declaration, a label or a brace that outlasts it, so that a second copy would not assemble.
    pub leaves_names: bool,
}

const ARITHMETIC: &str = "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 \
    lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct \
    sqrt sub szext tanh testp xor vabsdiff vadd vmad vmax vmin vset vshl vshr vsub vabsdiff2 vadd2 vavrg2 vmax2 vmin2 \
    vset2 vsub2 vabsdiff4 vadd4 vavrg4 vmax4 vmin4 vset4 vsub4";
const OF_THE_THREAD: &str = "addc madc subc activemask elect match mma movmatrix redux shfl vote";

pub fn read(text: &str) -> Reading {
    let text = without_comments(text);
    let mut reading = Reading { effect: Effect::Arithmetic, leaves_names: false };
    let (mut depth, mut declarations) = (0, Vec::new());
    for piece in text.split(';') {
        // Later braces belong to vector operands.
        let instruction = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
        for brace in piece[..piece.len() - instruction.len()].chars() {
            depth += i32::from(brace == '{') - i32::from(brace == '}');
            reading.leaves_names |= depth < 0;
        }
        let has_label = instruction.replace("::", "").contains(':');
        reading.leaves_names |= depth <= 0 && (has_label || instruction.starts_with('.'));
        if has_label {
            reading.effect = Effect::Memory;
        } else if let Some(names) = instruction.strip_prefix(".reg") {
            declarations.push(names);
        } else if !instruction.is_empty() {
            reading.effect = reading.effect.max(effect_of(instruction, &declarations));
        }
    }
    reading.leaves_names |= depth != 0;
    if reading.leaves_names {
        reading.effect = reading.effect.max(Effect::Thread);
    }
    reading
}

fn effect_of(instruction: &str, declarations: &[&str]) -> Effect {
    let mut operands: Vec<_> = words(instruction).collect();
    let place = usize::from(instruction.starts_with('@'));
    if place >= operands.len() {
        return Effect::Memory;
    }
    let mut parts = operands.remove(place).split('.');
    let opcode = parts.next().unwrap_or_default();
    let is_among = |list: &str| list.split_whitespace().any(|known| known == opcode);
    let is_own = |operand: &&str| {
        let is_number = operand.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        let name = operand.split('.').next().unwrap_or_default();
        is_number || matches!(stem(name), "$" | "_") || declarations.iter().any(|names| declares(names, name))
    };
    if is_among(ARITHMETIC) && !parts.any(|modifier| modifier == "cc") && operands.iter().all(is_own) {
        Effect::Arithmetic
    } else if is_among(ARITHMETIC) || is_among(OF_THE_THREAD) {
        Effect::Thread
    } else {
        Effect::Memory
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_%$.".contains(c)).filter(|word| !word.is_empty())
}

fn stem(name: &str) -> &str {
    name.trim_end_matches(|last: char| last.is_ascii_digit())
}

/// `.b32 t<4>` declares `t0` to `t3`.
fn declares(names: &str, name: &str) -> bool {
    let mut names = names.split(|c: char| c.is_whitespace() || c == ',');
    names.any(|known| known == name || known.split_once('<').is_some_and(|(family, _)| family == stem(name)))
}

/// Whether the last instruction lacks its semicolon.
pub fn is_cut_short(text: &str) -> bool {
    !without_comments(text).trim_end().ends_with([';', '{', '}', ':'])
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(start) = [text.find("//"), text.find("/*")].into_iter().flatten().min() {
        let end = if text[start..].starts_with("//") { "\n" } else { "*/" };
        code += &text[..start];
        code.push(' ');
        text = text[start + 2..].split_once(end).map_or("", |(_, rest)| rest);
    }
    code + text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Effect::*;
    use super::*;

    const EXAMPLES: [(&str, Effect); 16] = [
        ("lop3.b32 $0, $1, $2, $3, 0x96;", Arithmetic),
        ("mov.b64 {$0, ${1}}, $2; // ld.u32 $0, [$1];\n", Arithmetic),
        ("{ .reg .pred p; .reg .b32 t<2>; setp.eq.u32 p, $1, 0; @!p mov.b32 t1, $1; add.u32 $0, t1, 1; }", Arithmetic),
        ("/* bar.sync 0; */ vadd4.u32.u32.u32 $0, $1.b0123, $2, $2;", Arithmetic),
        ("mov.u32 $0, %laneid;", Thread),
        ("add.cc.u32 $0, $1, $2;", Thread),
        ("addc.u32 $0, $1, 0;", Thread),
        ("shfl.sync.idx.b32 $0, $1, $2, 31, -1;", Thread),
        ("{ .reg .u32 kept; add.u32 $0, kept1, 1; }", Thread),
        ("@elsewhere mov.u32 $0, 1;", Thread),
        ("ld.global.u32 $0, [$1];", Memory),
        ("atom.global.add.f32\t$0,[$1],$2;", Memory),
        ("bar.sync 0;", Memory),
        ("ld.shared::cta.u32 $0, [$1];", Memory),
        ("{ again: add.u32 $0, $0, 1; }", Memory),
        ("unheard.of $0;", Memory),
    ];

    #[test]
    fn only_what_is_understood_is_arithmetic() {
        for (text, effect) in EXAMPLES {
            assert_eq!(read(text), Reading { effect, leaves_names: false }, "{text}");
        }
    }

    #[test]
    fn names_outside_braces_are_noticed() {
        for text in [".reg .u32 t;", "{ .reg .u32 t;", "}", "} {", "again: bra again;", "{ } .shared .u32 s;"] {
            assert!(read(text).leaves_names && read(text).effect >= Thread, "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_sequence_has_the_widest_effect_of_its_parts(parts in prop::sample::subsequence(&EXAMPLES, 1..5)) {
            let text: String = parts.iter().map(|(text, _)| *text).collect();
            prop_assert_eq!(Some(read(&text).effect), parts.iter().map(|(_, effect)| *effect).max());
        }

        #[test]
        fn no_text_hides_a_store_before_it(text in "[a-z0-9;:{}@$%./* \n\u{e9}]{0,40}") {
            prop_assert_eq!(read(&format!("st.u32 [$0], 1;{text}")).effect, Memory);
        }
    }
}
