//! Shuffles between the order of memory, where a work-item's fields lie together, and one vector for each field.
//!
//! An access group of two fields loads `a0 b0 a1 b1` and `a2 b2 a3 b3`, and deinterleaves them to `a0 a1 a2 a3` and
//! `b0 b1 b2 b3`. A store interleaves.

use ferrocl_llvm::{Builder, Value};

fn length(vector: Value) -> i32 {
    vector.ty().length() as i32
}

/// Vectors of one length end to end, padded to a power of two of them.
pub fn concatenate(builder: &Builder, vectors: &[Value]) -> Value {
    if let [only] = vectors {
        return *only;
    }
    let join = |pair: &[Value]| {
        builder.shuffle(pair[0], pair.get(1).copied().unwrap_or(pair[0].ty().poison()), 0..2 * length(pair[0]))
    };
    concatenate(builder, &vectors.chunks(2).map(join).collect::<Vec<_>>())
}

/// As many fields as there are vectors. Splitting into even and odd elements needs only shuffles of two registers.
pub fn deinterleave(builder: &Builder, vectors: &[Value]) -> Vec<Value> {
    let (fields, lanes) = (vectors.len() as i32, length(vectors[0]));
    if fields == 1 {
        return vectors.to_vec();
    }
    if fields % 2 == 1 {
        let all = concatenate(builder, vectors);
        return (0..fields).map(|field| builder.permute(all, (0..lanes).map(|lane| lane * fields + field))).collect();
    }
    let [even, odd] = [0, 1].map(|parity| {
        let pick = |pair: &[Value]| builder.shuffle(pair[0], pair[1], (0..lanes).map(|lane| 2 * lane + parity));
        deinterleave(builder, &vectors.chunks(2).map(pick).collect::<Vec<_>>())
    });
    even.into_iter().zip(odd).flat_map(|(even, odd)| [even, odd]).collect()
}

pub fn interleave(builder: &Builder, fields: &[Value]) -> Vec<Value> {
    let (count, lanes) = (fields.len() as i32, length(fields[0]));
    if count == 1 {
        return fields.to_vec();
    }
    let elements = |vector: i32| (0..lanes).map(move |lane| vector * lanes + lane);
    if count % 2 == 1 {
        let all = concatenate(builder, fields);
        return (0..count)
            .map(|vector| builder.permute(all, elements(vector).map(|at| at % count * lanes + at / count)))
            .collect();
    }
    let [even, odd] =
        [0, 1].map(|parity| interleave(builder, &fields.iter().copied().skip(parity).step_by(2).collect::<Vec<_>>()));
    let zip =
        |(even, odd)| [0, 1].map(|half| builder.shuffle(even, odd, elements(half).map(|at| at % 2 * lanes + at / 2)));
    even.into_iter().zip(odd).flat_map(zip).collect()
}

pub fn reverse(builder: &Builder, vector: Value) -> Value {
    builder.permute(vector, (0..length(vector)).rev())
}
