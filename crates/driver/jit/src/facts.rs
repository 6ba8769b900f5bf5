//! What is true of a launch, in the terms of the [`Facts`] that a version of its kernel may rely on.

use ferrocl_abi::code::{Facts, NARROW_LIMIT};
use ferrocl_abi::program::{Argument, ArgumentKind};

use ferrocl_device::Launch;

use crate::policy::Sample;

/// A view that works out each fact when it is asked for, since every launch chooses its version through this.
pub struct LaunchFacts<'a> {
    pub launch: &'a Launch<'a>,
    /// The kernel's arguments.
    pub arguments: &'a [Argument],
    /// The format of the image that an argument's eight bytes stand for.
    pub image_format: &'a (dyn Fn(u64) -> u32 + Sync),
}

impl LaunchFacts<'_> {
    /// Whether the launch may use a version that relies on `facts`.
    #[inline]
    pub fn allow(&self, facts: &Facts) -> bool {
        (!facts.one_dimensional || self.launch.range.dimensions == 1)
            && facts.local_size.is_none_or(|size| self.local_size() == Some(size))
            && (0..3).all(|axis| facts.short_sides[axis].is_none_or(|size| self.short_side(axis) == Some(size)))
            && facts.values.iter().all(|(index, bytes)| self.value(*index) == Some(bytes))
            && facts.image_formats.iter().all(|&(index, format)| self.format(index) == Some(format))
            && (!facts.narrow || self.narrow())
            && (!facts.aligned || self.aligned())
            && (!facts.disjoint || self.disjoint())
    }

    /// A copy of the facts, for the policy.
    pub fn sample(&self) -> Sample {
        let items = self.launch.range.global.into_iter().fold(1, u64::saturating_mul);
        Sample { facts: self.all(), lasting: self.lasting(), items }
    }

    /// The facts that seldom change and cost much to do without: small addresses, samplers and image formats.
    fn lasting(&self) -> Facts {
        let indices = 0..self.arguments.len() as u32;
        Facts {
            narrow: self.narrow(),
            image_formats: indices.filter_map(|index| Some((index, self.format(index)?))).collect(),
            ..self.with_values(|kind| kind == ArgumentKind::Sampler)
        }
    }

    /// All the facts, with the value of every integer argument.
    fn all(&self) -> Facts {
        let fixed = |kind| matches!(kind, ArgumentKind::Sampler | ArgumentKind::Value { integer: true });
        Facts {
            local_size: self.local_size(),
            one_dimensional: self.launch.range.dimensions == 1,
            short_sides: [0, 1, 2].map(|axis| self.short_side(axis)),
            disjoint: self.disjoint(),
            values: self.with_values(fixed).values,
            ..self.lasting()
        }
    }

    /// Whether [`Facts::aligned`] holds. A [`Sample`] leaves it out, since only some devices gain from it.
    pub fn aligned(&self) -> bool {
        let is_pointer = |argument: &&Argument| matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let low_byte = |argument: &Argument| u64::from(self.launch.arguments[argument.offset as usize]);
        self.arguments.iter().filter(is_pointer).all(|argument| low_byte(argument).is_multiple_of(Facts::ALIGNMENT))
    }

    fn with_values(&self, fixed: impl Fn(ArgumentKind) -> bool) -> Facts {
        let chosen = (0..).zip(self.arguments).filter(|(_, argument)| fixed(argument.kind));
        let values = chosen.filter_map(|(index, _)| Some((index, self.value(index)?.to_vec().into())));
        Facts { values: values.collect(), ..Facts::default() }
    }

    fn value(&self, index: u32) -> Option<&[u8]> {
        let argument = self.arguments.get(index as usize)?;
        self.launch.arguments.get(argument.offset as usize..)?.get(..argument.size as usize)
    }

    fn format(&self, index: u32) -> Option<u32> {
        let ArgumentKind::Image { .. } = self.arguments.get(index as usize)?.kind else { return None };
        let image = u64::from_ne_bytes(self.value(index)?.try_into().ok()?);
        (image != 0).then(|| (self.image_format)(image))
    }

    fn local_size(&self) -> Option<[u32; 3]> {
        let range = &self.launch.range;
        let divides = (0..3).all(|axis| range.global[axis].is_multiple_of(range.local[axis]));
        divides.then(|| range.local.map(|side| side as u32))
    }

    fn short_side(&self, axis: usize) -> Option<u32> {
        let range = &self.launch.range;
        let is_one_of_several = range.dimensions > 1 && axis < range.dimensions as usize;
        (is_one_of_several && range.global[axis] < Facts::SHORT_SIDE).then_some(range.global[axis] as u32)
    }

    fn narrow(&self) -> bool {
        let range = &self.launch.range;
        (0..3).all(|axis| range.offset[axis].saturating_add(range.global[axis]) < NARROW_LIMIT)
            && self.launch.memory.iter().all(|argument| argument.size < NARROW_LIMIT)
    }

    fn disjoint(&self) -> bool {
        let memory = self.launch.memory;
        memory.iter().enumerate().all(|(index, argument)| {
            argument.resource.is_some() && memory[..index].iter().all(|earlier| earlier.is_apart_from(argument))
        })
    }
}
