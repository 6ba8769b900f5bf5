//! The generator, the evaluation on the host and the shrinker, without a driver.

use clap::ValueEnum;
use ferrocl_kernelgen::features::{Feature, Grammar};
use ferrocl_kernelgen::tree::{
    Atomic, Binary, Block, Class, Comparison, DOUBLE, Data, Element, Expression, FLOAT, Field, Function, INT, Jump,
    Kernel, Layout, Lock, Object, Operation, Place, Poll, Query, Range, Rounding, Signal, Space, Spelling, Spin,
    Statement, Storage, Struct, Type, UCHAR, UINT, ULONG,
};
use ferrocl_kernelgen::{Undefined, evaluate, generate, shrink};

use crate::{DEVICE, grammar};

#[test]
fn a_seed_names_one_kernel_and_the_seeds_cover_the_language() {
    let cases: Vec<_> = (0..300).map(|seed| generate(seed, DEVICE, Grammar::default())).collect();
    assert_eq!(generate(7, DEVICE, Grammar::default()).kernel.to_string(), cases[7].kernel.to_string());
    for &feature in Feature::value_variants() {
        assert!(cases.iter().any(|case| case.features.has(feature)), "no kernel has {feature}");
    }
    let text: String = cases.iter().map(|case| case.kernel.to_string()).collect();
    let constructs = "break; continue; return; goto switch while barrier( noinline struct atomic_ sub_group_ vload \
        clamp( double uchar long get_global_id(2) union packed as_float as_double _sat _rtp INFINITY NAN \
        atomic_xchg atom_cmpxchg atomic_fetch_max_explicit atomic_load *lock (GenericPointer)";
    for word in constructs.split(' ').chain(["goto inside", "half ", "holds the address", "starts at byte"]) {
        assert!(text.contains(word), "no kernel has `{word}`");
    }
}

/// One group, with a buffer of 32 `ulong`s as its object 0.
fn kernel(items: usize, body: Block) -> Kernel {
    let data = Data { bytes: vec![0; 256], links: vec![] };
    let (storage, element) = (Storage::Global, Element::Plain(ULONG));
    Kernel {
        range: Range { dimensions: 1, offset: [0; 3], global: [items, 1, 1], local: [items, 1, 1] },
        flushes_denormals: false,
        structs: vec![],
        objects: vec![Object { storage, element, length: Some(32), is_aligned: false, within: None, data }],
        functions: vec![Function { body, ..Function::default() }],
    }
}

fn int(number: i128) -> Expression {
    Expression::number(INT, number)
}

fn real(ty: Type, real: f64) -> Expression {
    Expression::new(ty, Operation::Constant(ty.round(real)), [])
}

fn address(index: i128) -> Expression {
    Expression::address_of(Space::Global, Place::at(0, int(index)))
}

/// Object 0 as another type, from this byte on.
fn view(ty: Type, byte: i128) -> Place {
    Place::through(0, address(0).step(Element::Plain(UCHAR), int(byte)), Element::Plain(ty), int(0))
}

fn for_item(item: usize, block: Block) -> Statement {
    Statement::If(Expression::query(Query::LocalId, 0).compare_number(Comparison::Equal, item), block, vec![])
}

fn bits_of(value: Expression) -> u64 {
    let expected = evaluate(&kernel(1, vec![Statement::Assign(view(value.ty, 0), value)]), DEVICE).unwrap();
    u64::from_le_bytes(expected[0].1.bytes[..8].try_into().unwrap())
}

#[test]
fn conversions_saturate_and_round() {
    use Rounding::*;
    let (short, half) = (Type::scalar(Class::Signed, 16), Type::scalar(Class::Float, 16));
    let cases = [
        (real(FLOAT, 300.0), UCHAR, None, 44),
        (real(FLOAT, 3e9), INT, None, 0x7fff_ffff),
        (real(FLOAT, 3e9), short, None, 0xffff),
        (real(FLOAT, -1.5), UINT, None, 0),
        (real(DOUBLE, f64::NAN), INT, None, 0),
        (real(DOUBLE, f64::NEG_INFINITY), INT, Some(Up), 0x8000_0000),
        (real(FLOAT, 2.5), INT, Some(Nearest), 2),
        (real(FLOAT, -2.5), INT, Some(Down), 0xffff_fffd),
        (real(FLOAT, 254.1), UCHAR, Some(Up), 255),
        (int(300), UCHAR, None, 44),
        (int((1 << 24) + 1), FLOAT, Some(Up), 0x4b80_0001),
        (int(-(1 << 24) - 3), FLOAT, Some(ToZero), 0xcb80_0001),
        (real(DOUBLE, 1e300), FLOAT, Some(ToZero), 0x7f7f_ffff),
        (real(DOUBLE, -1e-300), FLOAT, Some(Down), 0x8000_0001),
        (int(70_000), half, Some(Down), 0x7bff),
    ];
    for (value, ty, rounding, bits) in cases {
        let converted = Expression::new(ty, Operation::ConvertWith { saturates: false, rounding }, [value]);
        assert_eq!(bits_of(converted.clone()), bits, "{converted}");
    }
    assert_eq!(bits_of(real(FLOAT, 300.0).to(UCHAR)), 255);
}

#[test]
fn bits_are_little_endian_and_structs_have_their_layout() {
    let halves = real(DOUBLE, 7.0).reinterpret(UINT.with_lanes(2));
    assert_eq!(bits_of(Expression::new(UINT, Operation::Swizzle(vec![1]), [halves])), 0x401c_0000);
    let fields = [UCHAR, DOUBLE, INT.with_lanes(3)].map(|ty| Field { ty, length: None }).to_vec();
    for (layout, offsets, size) in
        [(Layout::Natural, [0, 8, 16], 32), (Layout::Packed(4), [0, 1, 9], 28), (Layout::Union, [0; 3], 16)]
    {
        let kernel = Kernel { structs: vec![Struct { layout, fields: fields.clone() }], ..kernel(1, vec![]) };
        assert!(kernel.fields(0).map(|(offset, _)| offset).eq(offsets));
        assert_eq!(kernel.size_of(Element::Struct(0)), size);
    }
}

#[test]
fn the_evaluation_turns_down_undefined_kernels() {
    let store = |place, ty| Statement::Assign(place, Expression::number(ty, 1));
    let store_at = |index| store(Place::at(0, index), ULONG);
    let alone = |block| vec![for_item(0, block)];
    let skip = Statement::If(Expression::query(Query::LocalId, 0), vec![Statement::Jump(Jump::Goto(1))], vec![]);
    let nan = real(FLOAT, f64::INFINITY).with(Binary::Mul, real(FLOAT, 0.0));
    let copy_int = Statement::Assign(view(INT, 8), Expression::load(INT, view(INT, 0)));
    let (operation, spelling) = (Atomic::AddUnderLock, Spelling::Legacy);
    let add = Statement::Atomic { result: None, operation, spelling, pointer: address(3), operand: int(1) };
    let locked = Statement::Locked(Lock::Ticket, address(0), vec![add.clone()]);
    let cases = [
        (vec![store_at(int(0))], Undefined::Race),
        (vec![for_item(0, vec![store_at(int(0))]), for_item(1, vec![store(view(UCHAR, 7), UCHAR)])], Undefined::Race),
        (vec![store_at(int(-1))], Undefined::OutOfBounds),
        (alone(vec![store(view(INT, 256), INT)]), Undefined::OutOfBounds),
        (alone(vec![store(view(INT, 2), INT)]), Undefined::Misaligned),
        (vec![store_at(int(i32::MAX.into()).with(Binary::Add, int(1)))], Undefined::Arithmetic),
        (vec![Statement::Labelled(1, vec![skip, Statement::Barrier])], Undefined::Divergence),
        (vec![store_at(nan.clone().reinterpret(INT))], Undefined::UnspecifiedBits),
        (alone(vec![Statement::Assign(view(FLOAT, 0), nan), copy_int.clone()]), Undefined::UnspecifiedBits),
        (alone(vec![Statement::Assign(view(address(0).ty, 0), address(0)), copy_int]), Undefined::UnspecifiedBits),
        (alone(vec![add]), Undefined::Race),
        (vec![locked], Undefined::Deadlock),
    ];
    for (body, why) in cases {
        let kernel = kernel(16, body);
        assert_eq!(evaluate(&kernel, DEVICE).err(), Some(why), "{kernel}");
    }
}

#[test]
fn a_wait_needs_a_signal_from_another_sub_group_and_orders_what_came_before() {
    let (write, signal) = (Statement::Assign(view(INT, 8), int(5)), Statement::Signal(Signal::Add, address(0)));
    let wait = Statement::Wait { spin: Spin::While, poll: Poll::Load, flags: address(0), count: int(1) };
    let receive = for_item(0, vec![wait, Statement::Assign(view(INT, 16), Expression::load(INT, view(INT, 8)))]);
    let outcome = |sender, block| {
        evaluate(&kernel(16, vec![for_item(sender, block), receive.clone()]), DEVICE).map(|all| all[0].1.bytes[16])
    };
    assert_eq!(outcome(8, vec![write.clone(), signal.clone()]), Ok(5));
    assert_eq!(outcome(8, vec![signal.clone(), write.clone()]), Err(Undefined::Race));
    assert_eq!(outcome(7, vec![write.clone(), signal]), Err(Undefined::Deadlock));
    assert_eq!(outcome(8, vec![write]), Err(Undefined::Deadlock));
}

#[test]
fn shrinking_keeps_only_what_matters() {
    for (feature, word) in [(Feature::Gotos, "continue;"), (Feature::Locks, "*lock"), (Feature::Waits, "*first")] {
        let wanted = |kernel: &Kernel| kernel.to_string().contains(word);
        // Shrinking inlines no call, so a statement in a function would keep that function's lines too.
        let grammar = grammar(&[feature], &[Feature::Long, Feature::Barriers, Feature::Calls]);
        let kernel = (0..).map(|seed| generate(seed, DEVICE, grammar).kernel).find(wanted).unwrap();
        let text = shrink(kernel.clone(), None, wanted).to_string();
        let statements = text.lines().filter(|line| line.starts_with("    ")).count();
        assert!(text.contains(word) && statements <= 8, "{kernel}\nbecame\n{text}");
    }
}
