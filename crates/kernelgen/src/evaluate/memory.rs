//! Cells of memory that remember who has used them, to find races.

use super::Undefined;
use crate::tree::{Atomic, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// An atomic whose result is dropped, so that its order among its like does not show.
    Combine(Atomic),
}

#[derive(Clone, Copy)]
pub struct User {
    pub group: usize,
    pub item: usize,
    /// The barriers that the group has passed.
    pub epoch: usize,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub value: Value,
    /// For each kind of use: the first group, the latest user, and whether others joined it since a barrier.
    history: Vec<(Use, usize, User, bool)>,
}

impl Cell {
    pub fn new(value: Value) -> Self {
        Self { value, history: Vec::new() }
    }

    pub fn note(&mut self, how: Use, user: User) -> Result<(), Undefined> {
        let mut known = false;
        for (earlier, first_group, latest, crowded) in &mut self.history {
            let concurrent =
                (latest.group, latest.epoch) == (user.group, user.epoch) && (*crowded || latest.item != user.item);
            if (concurrent || *first_group != user.group) && (how != *earlier || how == Use::Write) {
                return Err(Undefined::Race);
            }
            if how == *earlier {
                (*latest, *crowded, known) = (user, concurrent, true);
            }
        }
        if !known {
            self.history.push((how, user.group, user, false));
        }
        Ok(())
    }
}
