//! Feeds damaged input to the readers of binaries, cache entries, messages and `printf` records.
//!
//! `PROPTEST_CASES` sets the number of inputs, and `make fuzz` runs a million.

use std::borrow::Cow;
use std::fs;
use std::sync::LazyLock;

use ferrocl_abi::binary;
use ferrocl_abi::code::{Code, CpuNeeds, Facts, Headroom, Needs, Version};
use ferrocl_abi::launch::printf_descriptor;
use ferrocl_abi::message::{Built, FileUse, KernelVersion, Link, Message, Request, Response};
use ferrocl_abi::program::{Argument, ArgumentInfo, ArgumentKind, Kernel, Program, ProgramKind, Variables};
use ferrocl_abi::target::{CpuLevel, Target};
use ferrocl_abi::wire::{self, Greeting};
use ferrocl_jit::compiler::cache::{Cache, Key};
use ferrocl_printf as printf;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::Sandbox;

/// Where the checksum and the value lie in a sealed file.
const CHECKSUM_AT: usize = 12;
const VALUE_AT: usize = 44;

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn program() -> Program {
    let info = Some(ArgumentInfo { name: "data".into(), type_name: "int*".into(), ..ArgumentInfo::default() });
    let kinds = [ArgumentKind::Global, ArgumentKind::Local, ArgumentKind::Value { integer: true }];
    let arguments = (0..).zip(kinds).map(|(at, kind)| Argument { kind, offset: 8 * at, size: 8, info: info.clone() });
    let kernel = Kernel { name: "k".into(), arguments: arguments.collect(), arguments_size: 24, ..Kernel::default() };
    let variables = Variables { size: 4, alignment: 4, initializer: Some("k".into()), ..Variables::default() };
    Program {
        kind: ProgramKind::Executable,
        options: "-g".into(),
        ir: vec![7; 9],
        kernels: vec![kernel],
        variables,
        refusals: Vec::new(),
    }
}

fn built() -> Built {
    let files = vec![FileUse { path: "a.h".into(), hash: Some([1; 32]) }];
    Built { program: program(), log: "warning".into(), files, repeatable: true }
}

static MESSAGES: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let version = Version {
        facts: Facts { local_size: Some([8; 3]), values: vec![(2, vec![1; 8].into())], ..Facts::default() },
        ..Version::default()
    };
    let (kernel, target) = ("k".into(), Target::Cpu(CpuLevel::V3.into()));
    let wanted = Cow::Owned(KernelVersion { kernel, target, version });
    let generate = Message::Generate { slot: 1, program: Some(Cow::Owned(program())), wanted };
    let link = Request::Link(Link { inputs: vec![program(); 2], options: "-g".into() });
    let (needs, headroom, remarks, optimizations) =
        (Needs::Cpu(CpuNeeds::default()), Headroom::default(), Vec::new(), Vec::new());
    let code =
        Code { bytes: vec![1; 9], entry: "k".into(), needs, headroom, remarks, optimizations, sources: Vec::new() };
    let mut frames = [const { Vec::new() }; 4];
    wire::send(&mut frames[0], &generate).unwrap();
    wire::send(&mut frames[1], &Message::Request(Cow::Owned(link))).unwrap();
    wire::send(&mut frames[2], &Response::Built(built())).unwrap();
    wire::send(&mut frames[3], &Response::Generated(code)).unwrap();
    frames
});

/// Places at which some bytes are cut out and others put in.
type Edits = Vec<(Index, usize, Vec<u8>)>;

fn edits() -> impl Strategy<Value = Edits> {
    let byte = || prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    let replacement = (any::<Index>(), Just(1), prop::collection::vec(byte(), 1));
    let splice = (any::<Index>(), 0..12_usize, prop::collection::vec(byte(), 0..12));
    prop::collection::vec(prop_oneof![3 => replacement, 1 => splice], 1..4)
}

fn edited(original: &[u8], edits: Edits) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for (place, cut, inserted) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..(start + cut).min(bytes.len()), inserted);
    }
    bytes
}

/// With a right checksum, damage gets as far as the reader of the value.
fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = blake3::hash(&bytes[VALUE_AT..]);
    bytes[CHECKSUM_AT..VALUE_AT].copy_from_slice(checksum.as_bytes());
    bytes
}

#[test]
fn fuzz_cache_entries() {
    let (sandbox, key) = (Sandbox::new(), Key::of(&"key"));
    let cache = Cache { folder: sandbox.path("cache"), limit: 1 << 20 };
    cache.store(key, &built()).unwrap();
    let path = &sandbox.cache_files()[0];
    let (original, file) = (fs::read(path).unwrap(), fs::File::options().write(true).open(path).unwrap());
    let load = |bytes: &[u8]| {
        std::os::unix::fs::FileExt::write_all_at(&file, bytes, 0).unwrap();
        file.set_len(bytes.len() as u64).unwrap();
        cache.load::<Built>(key)
    };
    let outcome = TestRunner::new(config()).run(&edits(), |edits| {
        let bytes = edited(&original, edits);
        prop_assert_eq!(load(&bytes).is_some(), bytes == original);
        prop_assert!(load(&resealed(bytes.clone())).is_none_or(|built| built.program.ir.len() < bytes.len()));
        Ok(())
    });
    outcome.unwrap();
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_binaries(edits in edits()) {
        let original = binary::encode(&program());
        let bytes = edited(&original, edits);
        prop_assert_eq!(binary::decode(&bytes).is_ok(), bytes == original);
        if let Ok(program) = binary::decode(&resealed(bytes)) {
            prop_assert_eq!(binary::decode(&binary::encode(&program)), Ok(program));
        }
    }

    #[test]
    fn fuzz_messages(which: Index, edits in edits()) {
        let body = edited(&which.get(&*MESSAGES)[4..], edits);
        let frame = [&(body.len() as u32).to_le_bytes()[..], &body, b"next"].concat();
        let mut streams = [&frame[..]; 3];
        drop(wire::receive::<Message<'_>>(&mut streams[0]));
        drop(wire::receive::<Response>(&mut streams[1]));
        drop(wire::receive::<Greeting>(&mut streams[2]));
        prop_assert_eq!(streams, [b"next"; 3]);
        prop_assert!(wire::receive::<Response>(&mut &frame[..frame.len() - 5]).is_err());
    }

    #[test]
    fn fuzz_printf(
        format in prop::collection::vec(select(&b"%%%%%-+ #0123489.*vhhlldiouxXfFeEgGaAcsp"[..]), 0..14),
        arguments in prop::collection::vec(
            (any::<bool>(), select(&[1_u8, 2, 4, 8][..]), select(&[1_u8, 1, 2, 3, 16][..]), any::<u64>()),
            0..4,
        ),
    ) {
        let mut record = vec![0, 0];
        for (is_float, bytes, lanes, bits) in arguments {
            record.push(printf_descriptor(is_float, bytes, lanes));
            record.extend(std::iter::repeat_n(bits, usize::from(bytes * lanes).div_ceil(8)));
        }
        let mut text = Vec::new();
        printf::format(&record, &|_| [b"<", &format[..]].concat(), &mut text);
        prop_assert!(text.starts_with(b"<") && text.len() < 64 << 20);
    }
}
