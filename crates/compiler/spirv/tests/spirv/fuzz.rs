//! Damaged modules get a translation or an error. `PROPTEST_CASES` sets how many are tried.

use std::sync::LazyLock;

use ferrocl::{Error, ProgramBuilder};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::instructions::{self, ARITHMETIC, ATOMICS, EXTENSIONS, GROUPS, STRUCTURE};
use crate::support::{QUEUE, bytes_of, compile, pieces, translate};
use crate::{compiled, modules, producers, refusals};

/// Each module as its instructions, after the header.
static SEEDS: LazyLock<Vec<Vec<Vec<u32>>>> = LazyLock::new(|| {
    let cases = [ARITHMETIC, STRUCTURE, EXTENSIONS, GROUPS, ATOMICS].concat();
    let assembled = cases.iter().map(|case| instructions::module(case.0)).chain([modules::SPECIALIZED; 8]);
    let compiled = compiled::SOURCES.map(|source| compile(source, compiled::OPTIONS[0]));
    let extended = [producers::SUB_GROUPS, producers::HINTS_AND_SLIPS, producers::NUMBERS].concat();
    let extended = extended.iter().map(|case| producers::bytes(case.0)).chain([modules::HOST_ACCESS.bytes()]);
    let extended = extended.chain(refusals::partly_supported().into_iter().map(|(bytes, _)| bytes));
    assembled
        .map(|module| module.bytes())
        .chain(extended)
        .chain(compiled.iter().cycle().take(24).cloned())
        .map(|bytes| pieces(&bytes))
        .collect()
});

/// Changes that keep the framing, so that they reach the translator.
#[derive(Clone, Debug)]
enum Damage {
    Operand(Index, u32),
    /// From the same place in another instruction.
    BorrowedOperand(Index),
    Opcode(u16),
    Shorten,
    Lengthen(u32),
    Remove,
    CopyOf,
    Swap,
}

fn damage() -> impl Strategy<Value = Damage> {
    let word = || prop_oneof![4 => 0..70_u32, 1 => 0..6500_u32, 1 => any::<u32>(), 1 => Just(u32::MAX)];
    prop_oneof![
        6 => (any::<Index>(), word()).prop_map(|(at, word)| Damage::Operand(at, word)),
        6 => any::<Index>().prop_map(Damage::BorrowedOperand),
        4 => prop_oneof![8 => 0..404_u16, 1 => 4427..4456_u16, 1 => 5571..5579_u16, 1 => 6086..6146_u16, 1 => 6401..6409_u16].prop_map(Damage::Opcode),
        1 => Just(Damage::Shorten),
        1 => word().prop_map(Damage::Lengthen),
        1 => Just(Damage::Remove),
        1 => Just(Damage::CopyOf),
        1 => Just(Damage::Swap),
    ]
}

fn damaged_module() -> impl Strategy<Value = Vec<u8>> {
    let changes = prop::collection::vec((any::<[Index; 2]>(), damage()), 1..3);
    (any::<Index>(), changes).prop_map(|(seed, changes)| {
        let mut pieces = seed.get(&SEEDS).clone();
        for (places, change) in changes {
            let [at, other] = places.map(|place| 1 + place.index(pieces.len() - 1));
            let (donor, own) = (pieces[other].clone(), &mut pieces[at]);
            let operand = |index: Index| index.index(own.len()).max(1);
            match change {
                Damage::Operand(index, word) if own.len() > 1 => {
                    let index = operand(index);
                    own[index] = word;
                }
                Damage::BorrowedOperand(index) if own.len() > 1 => {
                    let index = operand(index);
                    own[index] = donor[index.min(donor.len() - 1)];
                }
                Damage::Opcode(opcode) => own[0] = opcode.into(),
                Damage::Shorten if own.len() > 1 => _ = own.pop(),
                Damage::Lengthen(word) => own.push(word),
                Damage::CopyOf => pieces.insert(at, donor),
                Damage::Swap => pieces.swap(at, other),
                _ => _ = pieces.remove(at),
            }
        }
        pieces[1..].iter_mut().for_each(|piece| piece[0] = (piece.len() as u32) << 16 | piece[0] & 0xffff);
        bytes_of(&pieces.concat())
    })
}

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().expect("a number of cases"));
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn fuzz_instructions(bytes in damaged_module()) {
        prop_assert!(translate(&bytes).map_or_else(|error| !error.to_string().is_empty(), |ir| ir.contains("spir64")));
    }

    #[test]
    fn fuzz_bytes(seed: Index, changes in prop::collection::vec(any::<(Index, u8)>(), 1..8)) {
        let mut bytes = bytes_of(&seed.get(&SEEDS).concat());
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        prop_assert!(translate(&bytes).map_or_else(|error| !error.to_string().is_empty(), |ir| ir.contains("spir64")));
    }
}

proptest! {
    #![proptest_config(config(400))]

    /// What the translator lets through must not crash the compiler either.
    #[test]
    fn a_damaged_module_builds_or_has_a_log(bytes in damaged_module()) {
        match ProgramBuilder::spirv(bytes).build(QUEUE.context()) {
            Ok(_) | Err(Error::Call { call: "clCreateProgramWithIL", .. }) => {}
            Err(Error::Build { log, .. }) => prop_assert!(!log.is_empty() && !log.contains("stopped unexpectedly"), "{log}"),
            Err(error) => prop_assert!(false, "{error}"),
        }
    }
}
