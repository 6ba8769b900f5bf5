//! Regroups the bits of scalars, as memory would with its lowest byte first.

use ferrocl_llvm::{Builder, Type, Value};

pub fn as_integer(builder: &Builder, value: Value) -> Value {
    builder.reinterpret(value, builder.context().int(value.ty().bits()))
}

/// The lanes of a vector, or a scalar alone.
pub fn lanes(builder: &Builder, value: Value) -> Vec<Value> {
    if !value.ty().is_vector() {
        return vec![value];
    }
    (0..value.ty().length() as u32).map(|index| builder.lane(value, index)).collect()
}

pub fn lane_types(ty: Type) -> Vec<Type> {
    vec![ty.scalar(); if ty.is_vector() { ty.length() as usize } else { 1 }]
}

/// The opposite of [`lanes`].
pub fn from_lanes(builder: &Builder, lanes: &[Value], ty: Type) -> Value {
    if !ty.is_vector() {
        return lanes[0];
    }
    (0..).zip(lanes).fold(ty.poison(), |all, (index, &lane)| builder.with_lane(all, lane, index))
}

/// Scalars of `types` that hold the bits of `parts`, and zeros after them.
pub fn repack(builder: &Builder, parts: &[Value], types: &[Type]) -> Vec<Value> {
    let mut placed = Vec::new();
    let mut end = 0;
    for &part in parts {
        placed.push((i64::from(end), part));
        end += part.ty().bits();
    }
    let (mut result, mut start) = (Vec::new(), 0);
    for &ty in types {
        let first = placed.partition_point(|&(at, part)| at + i64::from(part.ty().bits()) <= start);
        let overlapping = placed[first..].iter().take_while(|&&(at, _)| at < start + i64::from(ty.bits()));
        result.push(gather(builder, &overlapping.map(|&(at, part)| (at - start, part)).collect::<Vec<_>>(), ty));
        start += i64::from(ty.bits());
    }
    result
}

/// Each piece comes with the position of its lowest bit in the result.
fn gather(builder: &Builder, pieces: &[(i64, Value)], ty: Type) -> Value {
    let whole = builder.context().int(ty.bits());
    let bits = match *pieces {
        [(0, only)] if only.ty() == ty => return only,
        // GPUs keep 64 bits in a pair of registers, and this way their compilers see that nothing moves.
        [(0, low), (32, high)] if ty.bits() == 64 && high.ty().bits() == 32 => {
            let words = [low, high].map(|word| as_integer(builder, builder.freeze(word)));
            builder.bitcast(from_lanes(builder, &words, words[0].ty().vector(2)), whole)
        }
        _ => {
            let moved = pieces.iter().map(|&(position, piece)| {
                // A lane that was never set must not spoil the others that share a word with it.
                let piece = as_integer(builder, if pieces.len() > 1 { builder.freeze(piece) } else { piece });
                match position {
                    0 => builder.resize(piece, whole, false),
                    ..0 => builder.resize(builder.lshr(piece, piece.ty().constant(-position)), whole, false),
                    _ => builder.shl(builder.resize(piece, whole, false), whole.constant(position)),
                }
            });
            moved.reduce(|all, piece| builder.or(all, piece)).unwrap_or(whole.zero())
        }
    };
    builder.reinterpret(bits, ty)
}

/// Scalars or short vectors of `types` that hold the bits of `values`, which are such too.
pub fn regroup(builder: &Builder, values: &[Value], types: &[Type]) -> Vec<Value> {
    if values.iter().map(|value| value.ty()).eq(types.iter().copied()) {
        return values.to_vec();
    }
    let parts: Vec<_> = values.iter().flat_map(|&value| lanes(builder, value)).collect();
    let scalars = repack(builder, &parts, &types.iter().copied().flat_map(lane_types).collect::<Vec<_>>());
    let mut rest = &scalars[..];
    let take =
        |&ty: &Type| from_lanes(builder, rest.split_off(..lane_types(ty).len()).expect("each has its lanes"), ty);
    types.iter().map(take).collect()
}
