//! Groups launches by kernel and work size, and keeps what each group's arguments had in common.

use std::collections::HashMap;

use ferrocl_layer::record::{Argument, Launch, Properties, Setup, Value, WorkSize};

use super::Key;
use super::objects::Objects;
use super::programs::Programs;

#[derive(Default)]
pub struct Launches {
    pub groups: Vec<Group>,
    numbers: HashMap<(Option<usize>, String, WorkSize), usize>,
    /// For each kernel object, its last group and the memory objects that it may write.
    last: HashMap<Key, (usize, Vec<u64>)>,
}

pub struct Group {
    /// None if the layer has not seen the program's build.
    pub recipe: Option<usize>,
    pub kernel: String,
    pub size: WorkSize,
    pub arguments: Vec<Seen>,
    /// Whether no two arguments ever shared memory.
    pub is_disjoint: bool,
}

/// What an argument was in all of some launches.
#[derive(Clone, PartialEq)]
pub enum Seen {
    Bytes(Vec<u8>),
    /// The size of the largest, and the format if these are images that share one.
    Memory {
        bytes: u64,
        format: Option<[u32; 2]>,
    },
    /// Local memory, or a null buffer.
    Size(u64),
    Sampler([u32; 3]),
    /// Into memory that no call has allocated.
    Pointer,
    Varies,
}

impl Seen {
    pub fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Memory { bytes, format }, Self::Memory { bytes: other_bytes, format: other_format }) => {
                *bytes = (*bytes).max(*other_bytes);
                format.take_if(|own| Some(*own) != *other_format);
            }
            (own, other) if own == other => {}
            (own, _) => *own = Self::Varies,
        }
    }
}

fn handle_in(value: &Value) -> Option<u64> {
    let Value::Bytes(bytes) = value else { return None };
    Some(u64::from_ne_bytes(bytes[..].try_into().ok()?))
}

fn observe(process: u32, value: &Value, objects: &Objects) -> Seen {
    let object = handle_in(value).and_then(|handle| objects.alive.get(&(process, handle)));
    match (value, object.map(|object| object.properties)) {
        (_, Some(Properties::Memory(memory))) => Seen::Memory { bytes: memory.size, format: memory.format },
        (_, Some(Properties::Sampler(settings))) => Seen::Sampler(settings),
        (Value::Bytes(bytes), _) => Seen::Bytes(bytes.to_vec()),
        (&Value::Size(size), _) => Seen::Size(size),
        (&Value::Pointer(address), _) => match objects.allocation_at((process, address)) {
            Some((_, bytes)) => Seen::Memory { bytes: bytes.end, format: None },
            None => Seen::Pointer,
        },
        (Value::Unset, _) => Seen::Varies,
    }
}

fn are_disjoint(process: u32, arguments: &[Argument], objects: &Objects) -> bool {
    let home = |argument: &Argument| match argument.value {
        Value::Pointer(address) => objects.allocation_at((process, address)),
        _ => objects.home((process, handle_in(&argument.value)?)),
    };
    let mut homes: Vec<_> = arguments.iter().filter_map(home).collect();
    homes.sort_by_key(|(owner, bytes)| (*owner, bytes.start));
    homes.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1.end <= pair[1].1.start)
}

impl Launches {
    /// Gives the launch's group.
    pub(super) fn add(
        &mut self,
        process: u32,
        kernel: &str,
        launch: Launch,
        programs: &Programs,
        objects: &Objects,
    ) -> Option<usize> {
        let key = (process, launch.kernel);
        let Some(Setup { program, size, arguments }) = launch.setup else { return Some(self.last.get(&key)?.0) };
        let recipe = programs.recipe_of((process, program));
        let seen: Vec<_> = arguments.iter().map(|argument| observe(process, &argument.value, objects)).collect();
        let number = *self.numbers.entry((recipe, kernel.into(), size.clone())).or_insert_with(|| {
            self.groups.push(Group { recipe, kernel: kernel.into(), size, arguments: seen.clone(), is_disjoint: true });
            self.groups.len() - 1
        });
        let group = &mut self.groups[number];
        group.arguments.iter_mut().zip(&seen).for_each(|(known, new)| known.merge(new));
        group.is_disjoint &= are_disjoint(process, &arguments, objects) && !seen.contains(&Seen::Pointer);

        let handles = arguments.iter().filter(|argument| !argument.is_const).filter_map(|it| handle_in(&it.value));
        let is_writable = |&handle: &u64| objects.memory((process, handle)).is_some_and(|it| !it.is_read_only);
        self.last.insert(key, (number, handles.filter(is_writable).collect()));
        Some(number)
    }

    pub(super) fn written_by(&self, kernel: Key) -> &[u64] {
        self.last.get(&kernel).map_or(&[], |(_, handles)| handles)
    }
}

/// Such as `1024x1024`.
pub fn sides(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}
