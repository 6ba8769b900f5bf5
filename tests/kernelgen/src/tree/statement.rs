//! Statements.

use super::{Expression, Place};

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Place, Expression),
    /// Copies a whole struct: the target, then the source.
    Copy(Place, Box<Place>),
    If(Expression, Block, Block),
    Loop(Box<Loop>),
    Switch(Expression, Vec<Arm>),
    /// A block with a label after it.
    Labelled(usize, Block),
    Jump(Jump),
    Barrier,
    /// No kernel counts on it to order memory.
    SubGroupBarrier,
    Call {
        result: usize,
        function: usize,
        arguments: Vec<Expression>,
    },
    Atomic {
        result: Option<usize>,
        operation: Atomic,
        spelling: Spelling,
        pointer: Expression,
        operand: Expression,
    },
    Fence(Order),
    /// Raises a flag, which is an `int` that starts as zero, and releases what the work-item has written.
    Signal(Signal, Expression),
    /// Spins until other sub-groups have raised `count` flags in a row, and acquires what they released.
    Wait {
        spin: Spin,
        poll: Poll,
        flags: Expression,
        count: Expression,
    },
    /// A critical section. The expression points to the lock, which is two `int`s that start as zeros.
    Locked(Lock, Expression, Block),
    /// With a guard, only the work-items that pass it take part.
    SubGroup {
        result: usize,
        operation: Collective,
        operand: Expression,
        guard: Option<Expression>,
    },
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: usize,
    pub start: Expression,
    pub condition: Expression,
    pub next: Expression,
    pub tests_first: bool,
    /// Work-items for which this holds enter between `head` and `tail`, which makes the loop irreducible.
    pub side_entry: Option<Expression>,
    pub head: Block,
    pub tail: Block,
}

#[derive(Clone, Debug)]
pub struct Arm {
    /// None for the default.
    pub case: Option<u64>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Goto(usize),
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// Adds with a loop around compare-and-swap.
    AddBySwapping,
    /// Adds a float by taking the sum out with one exchange and putting it back with another.
    AddByExchanging,
    /// A plain addition in a critical section.
    AddUnderLock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// The functions of OpenCL 1.x.
    Legacy,
    /// As those, but a loop around compare-and-swap reads the place again in each round.
    Reloading,
    C11(Order),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Store,
    Exchange,
    Add,
    /// A release fence, and then a relaxed operation.
    FenceAndAdd,
    FenceAndMax,
}

/// The loop around a [`Poll`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spin {
    While,
    DoWhile,
    Goto,
    /// One loop, which moves to the next flag in a branch.
    InTurn,
    /// One loop, which adds the poll's outcome to its pointer.
    Advancing,
    /// Goes round all flags that are still down.
    RoundRobin,
    /// Has a bound that it never reaches.
    Bounded,
    Backoff,
    /// Passes the poll's outcome through private memory.
    ThroughMemory,
}

/// How a work-item learns that a flag is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poll {
    Load,
    RelaxedLoad,
    VolatileLoad,
    AddZero,
    OrZero,
    MaxZero,
    CompareAndSwap,
    TakeByExchange,
    TakeByCompareAndSwap,
    /// Subtracts one, and adds it again if the flag was down. Only a signal that adds suits it.
    TakeByDecrement,
}

impl Poll {
    /// Whether it lowers the flag, which can then have no other waiter.
    pub fn takes(self) -> bool {
        matches!(self, Self::TakeByExchange | Self::TakeByCompareAndSwap | Self::TakeByDecrement)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    TestAndSet,
    TestAndTestAndSet,
    CompareAndSwap,
    /// `atomic_cmpxchg` and fences.
    Legacy,
    /// An odd version number means that it is held.
    Versioned,
    Ticket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Sum,
    Least,
    Most,
    InclusiveSum,
    ExclusiveSum,
    First,
    /// The value of the work-item so many lanes on, wrapping around.
    Rotate(usize),
    Any,
    All,
    Ballot,
}
