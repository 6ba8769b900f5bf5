//! A kernel with its launch and its data. Expressions have no effects.

use serde::{Deserialize, Serialize};

pub use crate::types::{Class, INT, Type, UINT, ULONG, Value};

#[derive(Clone, Debug)]
pub struct Kernel {
    pub range: Range,
    /// The fields of each struct.
    pub structs: Vec<Vec<Field>>,
    pub objects: Vec<Object>,
    /// A function calls only those before it. The last is the kernel's own body.
    pub functions: Vec<Function>,
}

/// Unused dimensions have size one and offset zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl Range {
    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: Type,
    pub length: Option<usize>,
}

/// A variable, an array or an argument of the kernel.
#[derive(Clone, Debug)]
pub struct Object {
    pub storage: Storage,
    pub element: Element,
    pub length: Option<usize>,
    /// What the host passes. All other objects start as zeros.
    pub data: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Plain(Type),
    Struct(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Argument,
    Global,
    Constant,
    Local,
    LocalArgument,
    /// A private array of the kernel, which functions reach through a pointer.
    Lent,
    /// A parameter or variable of one function.
    Private,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub parameters: Vec<usize>,
    pub variables: Vec<usize>,
    /// The variable that it returns.
    pub result: Option<usize>,
    pub body: Block,
    pub never_inline: bool,
    /// Whether its pointer parameters leave out their address space.
    pub generic: bool,
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Place, Expression),
    /// Copies a whole struct: the target, then the source.
    Copy(Place, Place),
    If(Expression, Block, Block),
    Loop(Box<Loop>),
    Switch(Expression, Vec<Arm>),
    /// A block with a label after it.
    Labelled(usize, Block),
    Jump(Jump),
    Barrier,
    Call {
        result: usize,
        function: usize,
        arguments: Vec<Expression>,
    },
    Atomic {
        result: Option<usize>,
        operation: Atomic,
        place: Place,
        operand: Expression,
    },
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

#[derive(Clone, Debug)]
pub struct Place {
    pub object: usize,
    /// Another array that is meant when the condition holds.
    pub instead: Option<(Expression, usize)>,
    pub index: Option<Expression>,
    pub field: Option<usize>,
    pub field_index: Option<Expression>,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    Component(usize),
    /// So many scalars from here on, as a vector.
    Run(usize),
}

impl Place {
    pub fn of(object: usize) -> Self {
        Self { object, instead: None, index: None, field: None, field_index: None, part: Part::Whole }
    }

    pub fn at(object: usize, index: Expression) -> Self {
        Self { index: Some(index), ..Self::of(object) }
    }
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub ty: Type,
    pub operation: Operation,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    /// The bits of every component.
    Constant(u64),
    Load(Box<Place>),
    Query(Query, usize),
    /// Undefined if a signed result overflows.
    Binary(Binary),
    Wrapping(Binary),
    Compare(Comparison),
    Both,
    Either,
    Select,
    /// Saturates from float to integer.
    Convert,
    /// The bits of a float, with all NaNs alike.
    Bits,
    Swizzle(Vec<usize>),
    Compose,
    Builtin(Builtin),
}

macro_rules! spelled {
    ($($name:ident { $($variant:ident $text:literal),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $text),*
                })
            }
        }
    )*};
}

spelled! {
    Binary { Add "+", Sub "-", Mul "*", Div "/", Rem "%", And "&", Or "|", Xor "^", Left "<<", Right ">>" }
    Comparison { Less "<", AtMost "<=", Greater ">", AtLeast ">=", Equal "==", Unequal "!=" }
    Query {
        GlobalId "get_global_id", LocalId "get_local_id", GroupId "get_group_id", GlobalSize "get_global_size",
        LocalSize "get_local_size", Groups "get_num_groups", Offset "get_global_offset",
        GlobalLinearId "get_global_linear_id", LocalLinearId "get_local_linear_id",
        SubGroupId "get_sub_group_id", Lane "get_sub_group_local_id"
    }
    Builtin {
        Min "min", Max "max", Clamp "clamp", MulHigh "mul_hi", Rotate "rotate", AddSaturated "add_sat",
        SubSaturated "sub_sat", HalfAdd "hadd", Ones "popcount", LeadingZeros "clz",
        Magnitude "fabs", Floor "floor", Fma "fma", Root "sqrt"
    }
}

impl Expression {
    pub fn new(ty: Type, operation: Operation, operands: impl Into<Vec<Self>>) -> Self {
        Self { ty, operation, operands: operands.into() }
    }

    pub fn number(ty: Type, number: i128) -> Self {
        Self::new(ty, Operation::Constant(ty.encode(number)), [])
    }

    pub fn load(ty: Type, place: Place) -> Self {
        Self::new(ty, Operation::Load(Box::new(place)), [])
    }

    pub fn query(query: Query, axis: usize) -> Self {
        Self::new(ULONG, Operation::Query(query, axis), [])
    }

    pub fn to(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::new(ty, Operation::Convert, [self]) }
    }

    pub fn with(self, operator: Binary, right: Self) -> Self {
        Self::new(self.ty, Operation::Binary(operator), [self, right])
    }

    pub fn with_number(self, operator: Binary, right: usize) -> Self {
        let right = Self::number(self.ty, right as i128);
        self.with(operator, right)
    }

    pub fn wrapping(self, operator: Binary, right: Self) -> Self {
        Self::new(self.ty, Operation::Wrapping(operator), [self, right])
    }

    pub fn compare(self, comparison: Comparison, right: Self) -> Self {
        Self::new(self.ty.truth(), Operation::Compare(comparison), [self, right])
    }

    pub fn compare_number(self, comparison: Comparison, right: usize) -> Self {
        let right = Self::number(self.ty, right as i128);
        self.compare(comparison, right)
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        Self::new(then.ty, Operation::Select, [self, then, otherwise])
    }
}

impl Object {
    pub fn plain_type(&self) -> Type {
        match self.element {
            Element::Plain(ty) => ty,
            Element::Struct(_) => unreachable!("only private and local arrays and variables hold structs"),
        }
    }

    pub fn is_kernel_parameter(&self) -> bool {
        matches!(self.storage, Storage::Argument | Storage::Global | Storage::Constant | Storage::LocalArgument)
    }
}

impl Kernel {
    /// How many scalars or vectors make up one element.
    pub fn cells(&self, element: Element) -> usize {
        match element {
            Element::Plain(_) => 1,
            Element::Struct(index) => self.cells_before(index, self.structs[index].len()),
        }
    }

    pub fn cells_before(&self, of_struct: usize, field: usize) -> usize {
        self.structs[of_struct][..field].iter().map(|field| field.length.unwrap_or(1)).sum()
    }
}
