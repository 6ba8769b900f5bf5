//! Compares what a launch left in memory with what it should have.

use crate::evaluate::{Expected, Mark, Memory, little_endian};
use crate::launch::Contents;
use crate::tree::{Class, Element, Kernel, Type};

/// Describes the first byte of `found` that is not as expected.
pub fn difference(kernel: &Kernel, expected: &Expected, found: &Contents) -> Option<String> {
    expected.iter().find_map(|(id, memory)| {
        let found = &found[id];
        let at = (0..found.len()).find(|&at| !is_right(memory, found, at))?;
        let element = kernel.objects[*id].element;
        let (size, unit) = match element {
            Element::Plain(ty) => (ty.bytes(), ty.component_bytes()),
            Element::Struct(_) => (kernel.size_of(element), 1),
        };
        let part = match element {
            Element::Plain(ty) if ty.is_vector() => format!(".s{:x}", at % size / unit),
            Element::Plain(_) => String::new(),
            Element::Struct(_) => format!(" at byte {}", at % size),
        };
        let [found, right] = [found, &memory.bytes].map(|bytes| little_endian(&bytes[at - at % unit..][..unit]));
        Some(format!("v{id}[{}]{part} is {found:#x} and should be {right:#x}", at / size))
    })
}

fn is_right(memory: &Memory, found: &[u8], at: usize) -> bool {
    match memory.marks[at] {
        Mark::Exact => found[at] == memory.bytes[at],
        Mark::Nan { size, position: 0 } => {
            let (ty, range) = (Type::scalar(Class::Float, 8 * u32::from(size)), at..at + usize::from(size));
            let is_whole = (0..size)
                .zip(&memory.marks[range.clone()])
                .all(|(position, &mark)| mark == Mark::Nan { size, position });
            !is_whole || ty.real(little_endian(&found[range])).is_nan()
        }
        _ => true,
    }
}

/// Expects the bytes that another version of the kernel gave, where the host only knows which of them matter.
pub fn adopt(expected: &mut Expected, other: &Contents) {
    for (id, memory) in expected {
        memory.bytes.clone_from(&other[id]);
        memory.marks.iter_mut().filter(|mark| **mark != Mark::Exact).for_each(|mark| *mark = Mark::Unspecified);
    }
}
