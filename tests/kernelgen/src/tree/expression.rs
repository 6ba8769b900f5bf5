//! Expressions, which have no effects, and the places that they read.

use super::{Element, Space, Type, ULONG};

#[derive(Clone, Debug)]
pub struct Place {
    pub object: usize,
    /// Another array that is meant when the condition holds.
    pub instead: Option<(Expression, usize)>,
    /// A pointer that takes the place of the object's name, and what it is cast to point to.
    pub through: Option<(Expression, Element)>,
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
        Self { object, instead: None, through: None, index: None, field: None, field_index: None, part: Part::Whole }
    }

    pub fn at(object: usize, index: Expression) -> Self {
        Self { index: Some(index), ..Self::of(object) }
    }

    pub fn through(object: usize, pointer: Expression, element: Element, index: Expression) -> Self {
        Self { through: Some((pointer, element)), ..Self::at(object, index) }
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
    /// A signed operation as it stands. Ferrocl lets it wrap if it feeds no address and no loop counter.
    Overflowing(Binary),
    Compare(Comparison),
    Both,
    Either,
    Select,
    /// Saturates from float to integer.
    Convert,
    /// A cast of a scalar.
    Cast,
    /// A `convert_` function.
    ConvertWith {
        saturates: bool,
        rounding: Option<Rounding>,
    },
    /// An `as_` function.
    Reinterpret,
    AddressOf(Box<Place>),
    /// Moves a pointer or an address by a number of elements.
    Step(Element),
    /// The elements from the second pointer to the first.
    Distance(Element),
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
    Rounding { Nearest "_rte", ToZero "_rtz", Up "_rtp", Down "_rtn" }
    Query {
        GlobalId "get_global_id", LocalId "get_local_id", GroupId "get_group_id", GlobalSize "get_global_size",
        LocalSize "get_local_size", Groups "get_num_groups", Offset "get_global_offset",
        GlobalLinearId "get_global_linear_id", LocalLinearId "get_local_linear_id",
        SubGroups "get_num_sub_groups", SubGroupId "get_sub_group_id", Lane "get_sub_group_local_id"
    }
    Builtin {
        Min "min", Max "max", Clamp "clamp", MulHigh "mul_hi", Rotate "rotate", AddSaturated "add_sat",
        SubSaturated "sub_sat", HalfAdd "hadd", Ones "popcount", LeadingZeros "clz",
        Magnitude "fabs", Floor "floor", Fma "fma", Root "sqrt", RealMin "fmin", RealMax "fmax"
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

    pub fn reinterpret(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::new(ty, Operation::Reinterpret, [self]) }
    }

    pub fn address_of(space: Space, place: Place) -> Self {
        Self::new(space.pointer(), Operation::AddressOf(Box::new(place)), [])
    }

    pub fn step(self, element: Element, count: Self) -> Self {
        Self::new(self.ty, Operation::Step(element), [self, count])
    }

    /// The pointer that an address stands for.
    pub fn as_pointer(self) -> Self {
        let ty = self.space().pointer();
        self.to(ty)
    }

    pub fn space(&self) -> Space {
        self.ty.space().expect("the expression is a pointer or an address")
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
