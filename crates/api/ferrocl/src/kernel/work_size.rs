//! The shape of a launch.

use std::array;

use crate::{Error, Result};

/// How many work-items a launch has, in one to three dimensions. A `usize` or an array of them converts into one.
///
/// ```
/// use ferrocl::WorkSize;
///
/// let size = WorkSize::new([1000, 30]).with_local([16, 16]).rounded_up();
/// assert_eq!(size.global(), [1008, 32]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct WorkSize {
    global: Extent,
    local: Option<Extent>,
    offset: Option<Extent>,
}

/// One number for each of one to three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    sides: [usize; 3],
    dimensions: usize,
}

impl Extent {
    /// Any other number of dimensions is kept, for `WorkSize::check` to report.
    fn of(sides: &[usize]) -> Self {
        Self { sides: array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)), dimensions: sides.len() }
    }

    fn as_slice(&self) -> &[usize] {
        &self.sides[..self.dimensions.min(3)]
    }
}

macro_rules! conversions {
    ($($type:ty: |$sides:ident| $slice:expr,)*) => {$(
        impl From<$type> for Extent {
            #[inline]
            fn from($sides: $type) -> Self {
                Self::of($slice)
            }
        }

        impl From<$type> for WorkSize {
            #[inline]
            fn from(global: $type) -> Self {
                Self::new(global)
            }
        }
    )*};
}

conversions! {
    usize: |side| &[side],
    [usize; 1]: |sides| &sides,
    [usize; 2]: |sides| &sides,
    [usize; 3]: |sides| &sides,
    &[usize]: |sides| sides,
}

impl WorkSize {
    /// This many work-items, in groups of the driver's choice.
    pub fn new(global: impl Into<Extent>) -> Self {
        Self { global: global.into(), local: None, offset: None }
    }

    /// Sets the size of a work-group.
    pub fn with_local(self, local: impl Into<Extent>) -> Self {
        Self { local: Some(local.into()), ..self }
    }

    /// Sets the first global id.
    pub fn with_offset(self, offset: impl Into<Extent>) -> Self {
        Self { offset: Some(offset.into()), ..self }
    }

    /// Grows the global size to whole work-groups. The kernel must then ignore the extra work-items.
    pub fn rounded_up(mut self) -> Self {
        for (side, group) in self.global.sides.iter_mut().zip(self.local.map_or([1; 3], |local| local.sides)) {
            *side = side.checked_next_multiple_of(group).unwrap_or(*side);
        }
        self
    }

    /// The number of work-items in each dimension.
    pub fn global(&self) -> &[usize] {
        self.global.as_slice()
    }

    /// The size of a work-group, if it was set.
    pub fn local(&self) -> Option<&[usize]> {
        self.local.as_ref().map(Extent::as_slice)
    }

    /// The first global id, if it was set.
    pub fn offset(&self) -> Option<&[usize]> {
        self.offset.as_ref().map(Extent::as_slice)
    }

    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        let dimensions = self.global.dimensions;
        let agrees = |part: Option<Extent>| part.is_none_or(|part| part.dimensions == dimensions);
        if !(1..=3).contains(&dimensions) || !agrees(self.local) || !agrees(self.offset) {
            return Err(Error::Invalid(
                "a launch's sizes and offset must all have one, two or three dimensions".into(),
            ));
        }
        if self.local.is_some_and(|local| local.sides.contains(&0)) {
            return Err(Error::Invalid("a work-group cannot be empty".into()));
        }
        Ok(())
    }

    /// Sets groups of at most `items`, which are `multiple` wide before they grow in the other dimensions.
    pub(super) fn with_groups_up_to(self, items: usize, multiple: usize, limits: &[usize]) -> Self {
        let mut local = Extent { sides: [1; 3], ..self.global };
        let can_grow = |local: &Extent, axis: usize| {
            let doubled = local.sides[axis] * 2;
            local.sides[axis] < self.global.sides[axis] && limits.get(axis).is_some_and(|&limit| doubled <= limit)
        };
        while local.sides.iter().product::<usize>() * 2 <= items {
            let urgency = |&axis: &usize| if axis == 0 && local.sides[0] < multiple { 0 } else { local.sides[axis] };
            let Some(axis) = (0..3).filter(|&axis| can_grow(&local, axis)).min_by_key(urgency) else { break };
            local.sides[axis] *= 2;
        }
        self.with_local(local)
    }
}
